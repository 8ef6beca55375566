"""Removing records that have left the source from the tables that were derived from it."""

import json

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.source import ProjectionSettings
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.schema.registry import TABLES
from shiftm3.schema.table import TableSchema
from shiftm3.schema.tables.fit import FEATURES, SPLITS, STRESSORS
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.score import FLAGS_SNAPSHOT, PENDING, SCORES
from shiftm3.schema.tables.study import AUDITS, SPLIT_TABLES
from shiftm3.storage.location import Location
from shiftm3.storage.projection import project_records
from shiftm3.storage.readable_table import ReadableTable
from shiftm3.storage.table import Table

_ID_COLUMNS = ("record_id", "donor_id", "report_record_id")
# For each derived table, the table whose `source` column names its source. None is `score`'s source.
_ORIGINS: dict[str, TableSchema | None] = {
    **{table.name: None for table in (FLAGS_SNAPSHOT, PENDING)},
    **{table.name: SPLITS for table in (SPLITS, FEATURES, STRESSORS)},
    **{table.name: TABLES["study_splits"] for table in (*SPLIT_TABLES, *AUDITS)},
}


def purge_deleted_records(context: ScoringContext, table: Table) -> None:
    """Delete the rows of a derived `table` that refer to a record that its source no longer has."""
    if table.schema.name not in _ORIGINS:
        return
    current_ids = _read_current_ids(context, _ORIGINS[table.schema.name])
    for column in (name for name in _ID_COLUMNS if name in table.schema.names):
        deleted_ids = find_deleted_ids(table.read(), column, current_ids)
        if not deleted_ids.isEmpty():
            table.merge(deleted_ids, f"t.{column} = s.record_id", "WHEN MATCHED THEN DELETE")


def find_deleted_ids(rows: DataFrame, column: str, current_ids: DataFrame) -> DataFrame:
    """Return, as `record_id`, the distinct values of `column` that are not in `current_ids`."""
    ids = rows.select(F.col(column).alias("record_id")).dropna()
    return ids.join(current_ids, "record_id", "left_anti").distinct()


def _read_current_ids(context: ScoringContext, splits: TableSchema | None) -> DataFrame:
    """Read the ids in `scores`, or in the source of `splits` if that is another existing table."""
    warehouse = context.warehouse
    rows = warehouse[splits].read_or_empty().select("source").head(1) if splits else []
    for origin in (json.loads(row.source) for row in rows):
        location = Location.parse(origin["table"], min_parts=1)
        is_other_table = str(location) != str(context.source.table.location)
        if is_other_table and (table := ReadableTable(warehouse.spark, location)).exists():
            # Only the id is mapped, so the settings of the other fields do not matter.
            columns: dict[str, object] = dict.fromkeys(RECORDS.names)
            is_ingested = str(location) == str(warehouse[RECORDS].location)
            columns["record_id"] = "record_id" if is_ingested else origin["columns"]["record_id"]
            settings = ProjectionSettings.model_validate({"columns": columns})
            return project_records(table.read(), settings).select("record_id")
    return warehouse[SCORES].read().select("record_id")
