"""A job in which one key holds most of the rows, so one task of the second stage straggles."""

import sys
import time
from collections.abc import Iterable

from pyspark import SparkConf, SparkContext

ROWS = 4000
KEYS = 8
HOT_KEY = 5


def key_of(row: int) -> tuple[int, int]:
    """Give four rows in five the hot key."""
    return (row % KEYS if row % 5 == 0 else HOT_KEY, row)


def score(rows: Iterable[int]) -> int:
    """Take two milliseconds for each row."""
    count = sum(1 for _ in rows)
    time.sleep(count * 0.002)
    return count


def main(log_folder: str) -> None:
    """Run the job, and leave its event log in `log_folder`."""
    conf = SparkConf().setMaster("local[4]").setAppName("skewed key")
    conf.set("spark.eventLog.enabled", "true").set("spark.eventLog.dir", log_folder)
    conf.set("spark.ui.enabled", "false").set("spark.driver.host", "127.0.0.1")
    with SparkContext(conf=conf) as spark:
        groups = spark.parallelize(range(ROWS), 4).map(key_of).groupByKey(KEYS)
        print(sorted(groups.mapValues(score).collect()))


if __name__ == "__main__":
    main(sys.argv[1])
