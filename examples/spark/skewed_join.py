"""A SQL job that joins orders to customers, where one customer has placed most of the orders."""

import argparse
import tempfile

from pyspark.sql import SparkSession

ORDERS = 4000
CUSTOMERS = 2000

# The pause stands for a lookup in another service, so slots need no processor of their own.
REPORT = """
SELECT region, count(*) AS orders, count(looked_up) AS lookups
FROM (
    SELECT region, java_method('java.lang.Thread', 'sleep', pause) AS looked_up
    FROM orders JOIN customers USING (customer)
)
GROUP BY region
"""


def options() -> argparse.Namespace:
    """Read the command line. Each flag makes a change whose gain Tautline can predict."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log_folder", help="where to leave the event log")
    parser.add_argument("--slots", type=int, default=4)
    parser.add_argument("--hot-percent", type=int, default=70, help="one customer's orders")
    parser.add_argument("--lookup-ms", type=int, default=6)
    return parser.parse_args()


def main(args: argparse.Namespace, warehouse: str) -> None:
    """Run the job."""
    settings = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": args.log_folder,
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.warehouse.dir": warehouse,
        "spark.sql.shuffle.partitions": "16",
        # Spark would otherwise handle tables this small in a single task.
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
    }
    builder = SparkSession.builder.master(f"local[{args.slots}]").appName("skewed join")
    with builder.config(map=settings).getOrCreate() as spark:
        spark.range(ORDERS, numPartitions=4).selectExpr(
            f"if(id % 100 < {args.hot_percent}, 0, id % {CUSTOMERS}) AS customer",
            f"{args.lookup_ms} + id div {ORDERS} AS pause",
        ).createTempView("orders")
        spark.range(CUSTOMERS, numPartitions=4).selectExpr(
            "id AS customer", "id % 5 AS region"
        ).createTempView("customers")
        spark.sparkContext.setJobDescription("report")
        print(sorted(spark.sql(REPORT).collect()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(options(), folder)
