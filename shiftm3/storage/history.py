"""Reading and classifying the commits of a Delta table."""

from collections.abc import Iterable
from typing import NamedTuple

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from shiftm3.schema.checkpoint import CommitId
from shiftm3.storage.location import Location

# Operations that change neither rows nor columns. Databricks runs the first four by default.
_MAINTENANCE_OPERATIONS = frozenset(
    {
        "OPTIMIZE",
        "VACUUM START",
        "VACUUM END",
        "COMPUTE STATS",
        "REORG",
        "CLUSTER BY",
        "SET TBLPROPERTIES",
        "UNSET TBLPROPERTIES",
        "UPGRADE PROTOCOL",
    }
)


class Commit(NamedTuple):
    id: CommitId
    operation: str | None
    operationParameters: dict[str, str]

    @property
    def is_maintenance(self) -> bool:
        return self.operation in _MAINTENANCE_OPERATIONS


def read_history(spark: SparkSession, location: Location, limit: int | None) -> list[Commit]:
    """Return the latest `limit` commits that the log still holds, newest first."""
    history = spark.sql(f"DESCRIBE HISTORY {location.sql}" + (f" LIMIT {limit}" if limit else ""))
    columns = ("version", F.unix_micros("timestamp"), "operation", "operationParameters")
    return [
        Commit(CommitId(version=version, timestamp_micros=micros), operation, parameters or {})
        for version, micros, operation, parameters in history.select(*columns).collect()
    ]


def drop_maintenance(commits: Iterable[Commit]) -> list[Commit]:
    return [commit for commit in commits if not commit.is_maintenance]
