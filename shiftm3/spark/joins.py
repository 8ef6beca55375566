"""Joins that broadcast a side whose row count is already known."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

MAX_BROADCAST_KEYS = 1_000_000


def broadcast_if_small(rows: DataFrame, count: int) -> DataFrame:
    """Add a broadcast hint if `count`, an upper bound on the number of rows, is small.

    Without the hint, Spark shuffles both sides of the join before it learns their sizes.
    """
    return F.broadcast(rows) if count <= MAX_BROADCAST_KEYS else rows


def semi_join(rows: DataFrame, keys: DataFrame, count: int) -> DataFrame:
    """Keep the rows whose key is in `keys`, which has at most `count` rows."""
    return rows.join(broadcast_if_small(keys, count), keys.columns, "left_semi")
