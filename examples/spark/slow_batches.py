"""A streaming query of four batches. After the shuffle, the task with one key is slow in each."""

import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession, functions

BATCHES = 4
KEYS = 8


def main(log_folder: str) -> None:
    """Run the query, and leave its event log in `log_folder`."""
    spark = (
        SparkSession.Builder()
        .master("local[4]")
        .appName("slow batches")
        .config("spark.eventLog.enabled", "true")
        .config("spark.eventLog.dir", log_folder)
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .getOrCreate()
    )
    with spark, tempfile.TemporaryDirectory() as folder:
        for batch in range(BATCHES):
            Path(folder, f"{batch}.csv").write_text("".join(f"{key}\n" for key in range(KEYS)))
        keys = spark.readStream.schema("key long").option("maxFilesPerTrigger", 1).csv(folder)
        pause = "reflect('java.lang.Thread', 'sleep', if(key = 5, 2000L, 0L))"
        slow = keys.repartition(4, "key").select(functions.expr(pause))
        slow.writeStream.format("noop").trigger(availableNow=True).start().awaitTermination()


if __name__ == "__main__":
    main(sys.argv[1])
