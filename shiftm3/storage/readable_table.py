"""Read access to a Delta table or view, through calls that Spark Connect and serverless allow."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession

from shiftm3.schema.checkpoint import CommitId
from shiftm3.storage.history import Commit, drop_maintenance, read_history
from shiftm3.storage.location import Location

_MISSING_TABLE_ERRORS = re.compile(
    "PATH_NOT_FOUND"
    "|DELTA_(PATH_DOES_NOT_EXIST|MISSING_DELTA_TABLE|MISSING_TRANSACTION_LOG|TABLE_NOT_FOUND)"
)


@dataclass(frozen=True)
class ReadableTable:
    """A table or view, by path or by name, that shiftm3 does not necessarily own."""

    spark: SparkSession
    location: Location

    def exists(self) -> bool:
        if not self.location.path:
            return self.spark.catalog.tableExists(self.location.sql)
        try:
            return bool(self.read().columns)
        except AnalysisException as error:
            if not _MISSING_TABLE_ERRORS.search(str(error)):
                raise
        if directory := self.location.local_directory:
            # Spark also reports a local table as missing if permission to list it is denied.
            with suppress(FileNotFoundError, NotADirectoryError):
                os.scandir(directory / "_delta_log").close()
        return False

    def read(self, version: int | None = None, **options: str | int) -> DataFrame:
        reader = self.spark.read.options(**options)
        if version is not None:
            reader = reader.option("versionAsOf", version)
        if self.location.path:
            return reader.format("delta").load(self.location.path)
        return reader.table(self.location.sql)

    def get_detail(self) -> Row:
        return self.spark.sql(f"DESCRIBE DETAIL {self.location.sql}").collect()[0]

    def get_properties(self) -> dict[str, str]:
        rows = self.spark.sql(f"SHOW TBLPROPERTIES {self.location.sql}").collect()
        return {row.key: row.value for row in rows}

    def get_last_commit(self) -> Commit:
        return read_history(self.spark, self.location, 1)[0]

    def get_version(self) -> int:
        return self.get_last_commit().id.version

    def get_last_write(self) -> Commit | None:
        """Return the latest commit that is not maintenance, if the log still holds one."""
        return next(iter(drop_maintenance(read_history(self.spark, self.location, None))), None)

    def list_writes(self, after: CommitId | None, until: CommitId | None) -> list[Commit] | None:
        """List the commits in (`after`, `until`] that are not maintenance, newest first.

        Return None if `after` is not an ancestor of `until`: the log has expired, or the table was
        recreated or restored from a backup.
        """
        if after is None or until is None:
            return None
        if after.version >= until.version:
            return [] if after == until else None
        limit = until.version - after.version + 1
        commits = read_history(self.spark, self.location, limit)
        while len(commits) == limit and commits[-1].id.version > after.version:
            limit *= 2  # others have committed since `until`
            commits = read_history(self.spark, self.location, limit)
        if all(commit.id != after for commit in commits):
            return None
        return drop_maintenance(c for c in commits if after.version < c.id.version <= until.version)
