"""Write access to a warehouse table, through calls that Spark Connect and serverless allow."""

import logging
import re
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.errors import ConcurrentRunError, WarehouseError
from shiftm3.schema.checkpoint import CommitId
from shiftm3.schema.table import TableSchema
from shiftm3.storage import ddl
from shiftm3.storage.catalog import create_schema_if_missing, explain_unity_catalog_errors
from shiftm3.storage.readable_table import ReadableTable

logger = logging.getLogger(__name__)

_CONFLICT_ERRORS = re.compile(r"DELTA_(CONCURRENT_|METADATA_CHANGED|PROTOCOL_CHANGED)")
_MAX_WRITE_ATTEMPTS = 4
_MAX_RESTORE_POINT_AGE_SECONDS = 86_400


def conform_to_schema(rows: DataFrame, schema: TableSchema) -> DataFrame:
    """Select exactly the columns of `schema`, in its order and with its types."""
    types = {name: sql_type.removesuffix(" NOT NULL") for name, sql_type, _ in schema.columns}
    return rows.select(*(F.col(name).cast(t).alias(name) for name, t in types.items()))


@dataclass(frozen=True)
class Table(ReadableTable):
    """A warehouse table. The first write creates it, and each write is one commit."""

    schema: TableSchema

    def read_or_empty(self) -> DataFrame:
        return self.read() if self.exists() else self.create_dataframe([])

    def read_required(self, job: str) -> DataFrame:
        """Read the table, or raise an error that names the `job` that creates it."""
        if not self.exists():
            raise WarehouseError(f"There is no table {self.location}. Run `shiftm3 {job}` first.")
        return self.read()

    def create_dataframe(self, rows: Iterable[Mapping[str, object]]) -> DataFrame:
        """Build a DataFrame with this table's schema from a few rows. A missing key is null."""
        values = [[row.get(name) for name in self.schema.names] for row in rows]
        return self.spark.createDataFrame(values, self.schema.ddl).coalesce(1)

    def get_commit_id(self) -> CommitId | None:
        """Return the id of the latest commit, or None if the table does not exist."""
        return self.get_last_commit().id if self.exists() else None

    def create(self) -> None:
        """Create the table unless it exists."""
        if not self.exists():
            with explain_unity_catalog_errors(self.spark, self.location):
                create_schema_if_missing(self.spark, self.location)
                self.spark.sql(ddl.build_create_statement(self.location, self.schema))

    def ensure_exists(self) -> "Table":
        self.create()
        return self

    def add_missing_columns(self) -> None:
        """Add the columns of `schema` that the stored table lacks. Existing rows get nulls."""
        stored_names = self.read().columns
        if missing := [column for column in self.schema.columns if column[0] not in stored_names]:
            self.execute(ddl.build_add_columns_statement(self.location, missing))

    def set_properties(self, properties: Mapping[str, str]) -> None:
        self.execute(ddl.build_set_properties_statement(self.location, properties))

    def execute(self, statement: str) -> list[Row]:
        """Run a SQL statement that writes to this table."""
        return self._retry_on_conflict(lambda: self.spark.sql(statement).collect())

    def append(self, rows: DataFrame) -> None:
        self._write(rows, "append")

    def overwrite(self, rows: DataFrame) -> None:
        self._write(rows, "overwrite")

    def merge(self, rows: DataFrame, on: str, clauses: str) -> Row:
        """Run MERGE with the table as `t` and `rows` as `s`, and return Delta's row counts."""
        self.create()
        view = f"shiftm3_{uuid.uuid4().hex}"
        rows.createTempView(view)
        try:
            statement = f"MERGE INTO {self.location.sql} t USING {view} s ON {on} {clauses}"
            return self.execute(statement)[0]
        finally:
            self.spark.catalog.dropTempView(view)

    def write_exclusively(self, write: Callable[[], object], base: CommitId | None) -> CommitId:
        """Call `write`, and raise ConcurrentRunError if another job has written since `base`.

        `base` is None if the caller found no table. Return the id of the latest commit.
        """
        if base is None:
            base = self.ensure_exists().get_last_commit().id
            if base.version > 0:
                raise self._build_conflict_error()
        write()
        return self.require_no_other_writes(base, own_write_count=1)

    def require_no_other_writes(self, base: CommitId, own_write_count: int = 0) -> CommitId:
        """Raise ConcurrentRunError if another job has written since `base`; return the latest id."""
        latest = self.get_last_commit().id
        if latest.version > base.version + own_write_count:
            writes = self.list_writes(base, latest)
            if writes is None or len(writes) > own_write_count:
                raise self._build_conflict_error()
        return latest

    def create_restore_point(self, latest: CommitId) -> int:
        """Return a version with the rows of `latest` that RESTORE accepts.

        Delta refuses to restore a commit that is older than the file retention period, even if all
        its files still exist, so an old commit is followed by an empty one.
        """
        if time.time() - latest.timestamp_micros / 1e6 < _MAX_RESTORE_POINT_AGE_SECONDS:
            return latest.version
        self.set_properties({"shiftm3.restorePoint": str(latest.version)})
        return self.require_no_other_writes(latest).version

    def restore(self, version: int, own_commit: CommitId) -> None:
        """Restore `version`, unless another job has written since the caller's `own_commit`."""
        self.require_no_other_writes(own_commit)
        self.execute(f"RESTORE TABLE {self.location.sql} TO VERSION AS OF {version:d}")

    def _write(self, rows: DataFrame, mode: str) -> None:
        self.create()
        rows = conform_to_schema(rows, self.schema)
        if not self.location.path:  # insertInto matches by position, and added columns come last
            rows = rows.select(*self.read().columns)
        writer = rows.write.format("delta").mode(mode).option("partitionOverwriteMode", "static")
        path, name = self.location.path, self.location.sql
        self._retry_on_conflict(lambda: writer.save(path) if path else writer.insertInto(name))

    def _retry_on_conflict[Result](self, write: Callable[[], Result]) -> Result:
        """Call `write` again if it conflicted with maintenance, such as another job's OPTIMIZE."""
        for _ in range(_MAX_WRITE_ATTEMPTS):
            try:
                return write()
            except Exception as error:  # classic Spark and Spark Connect raise unrelated classes
                if not _CONFLICT_ERRORS.search(str(error)):
                    raise
            last_commit = self.get_last_commit()
            if not last_commit.is_maintenance:
                break
            logger.info("Retrying a write to %s after %s.", self.location, last_commit.operation)
        raise self._build_conflict_error()

    def _build_conflict_error(self) -> ConcurrentRunError:
        return ConcurrentRunError(f"Another run wrote to {self.location} meanwhile. Run again.")
