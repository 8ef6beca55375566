"""The source table or view, pinned to one version for the duration of a job."""

import functools
import logging
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.source import ProjectionSettings, SourceSettings
from shiftm3.errors import InputError
from shiftm3.schema.checkpoint import CommitId
from shiftm3.schema.fields import OPTIONAL_FIELDS
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.spark.joins import MAX_BROADCAST_KEYS, semi_join
from shiftm3.storage.identity import add_hashes, deduplicate_records, mark_records_unique
from shiftm3.storage.location import Location
from shiftm3.storage.projection import (
    find_mapped_fields,
    is_time_unreadable,
    project_records,
    require_readable_times,
)
from shiftm3.storage.readable_table import ReadableTable
from shiftm3.storage.warehouse import Warehouse

logger = logging.getLogger(__name__)


class RowCounts(NamedTuple):
    with_id: int
    without_id: int
    unreadable_time: int  # rows whose time string could not be parsed

    @property
    def total(self) -> int:
        return self.with_id + self.without_id


@dataclass(frozen=True)
class Source:
    table: ReadableTable
    projection_settings: ProjectionSettings
    table_id: str | None  # None, like `commit`, if the source has no versions
    commit: CommitId | None
    raw: DataFrame

    @classmethod
    def open(cls, warehouse: Warehouse, settings: SourceSettings) -> "Source":
        if settings.table is None:
            table: ReadableTable = warehouse[RECORDS]
            advice = "Run `shiftm3 ingest`, or name one in source.table."
        else:
            table = ReadableTable(warehouse.spark, Location.parse(settings.table, min_parts=1))
            advice = "Check source.table."
        if not table.exists():
            raise InputError(f"There is no Delta table or view {table.location}. {advice}")
        table_id, commit, raw = _pin_version(table)
        projection_settings = settings.projection_settings
        project_records(raw, projection_settings)  # reports a missing column before any write
        require_readable_times(raw, projection_settings)
        return cls(table, projection_settings, table_id, commit, raw)

    @property
    def version(self) -> int | None:
        return self.commit.version if self.commit else None

    @property
    def mapped_fields(self) -> set[str]:
        """The record fields for which the source has a column."""
        return find_mapped_fields(self.raw, self.projection_settings.columns)

    def find_populated_fields(self) -> set[str]:
        """Return `mapped_fields` without the optional fields that are null in every row."""
        counts = self.rows.agg(*(F.count(name).alias(name) for name in OPTIONAL_FIELDS)).collect()[
            0
        ]
        return self.mapped_fields - {name for name in OPTIONAL_FIELDS if not counts[name]}

    @functools.cached_property
    def rows(self) -> DataFrame:
        """The rows that have an id, with the columns of `records` and their hashes."""
        return _select_identified(project_records(self.raw, self.projection_settings))

    def count_rows(self) -> RowCounts:
        settings, marker = self.projection_settings, "_shiftm3_is_time_unreadable"
        marked = self.raw.withColumn(marker, is_time_unreadable(self.raw, settings))
        rows = project_records(marked, settings, keep=(marker,))
        counts = rows.agg(F.count("*"), F.count("record_id"), F.count_if(marker))
        total, with_id, unreadable_time = counts.collect()[0]
        return RowCounts(with_id, total - with_id, unreadable_time)

    def records(self) -> DataFrame:
        """Return one row per id. If the source is versioned, only repeated ids are shuffled."""
        if self.commit is None:
            return deduplicate_records(self.rows)  # a second read of a view may see other rows
        # Most sources repeat no id, and grouping by hash confirms that faster than by string.
        id_hashes = self.rows.select(F.xxhash64("record_id").alias("id")).repartition("id")
        repeated_count = id_hashes.groupBy("id").count().where("count > 1").count()
        if repeated_count > MAX_BROADCAST_KEYS:
            return deduplicate_records(self.rows)
        unique = mark_records_unique(self.rows)
        if repeated_count == 0:
            return unique
        repeated_ids = self.rows.groupBy("record_id").count().where("count > 1").select("record_id")
        duplicates = deduplicate_records(semi_join(self.rows, repeated_ids, repeated_count))
        unique = unique.join(F.broadcast(repeated_ids), "record_id", "left_anti")
        return unique.unionByName(duplicates)

    def read_change_feed(self, after_version: int) -> DataFrame:
        """Read the changes since `after_version`; `sign` is 1 for an added row, -1 for a removed."""
        feed = self.table.read(
            readChangeFeed="true",
            startingVersion=after_version + 1,
            endingVersion=self.version or 0,
        )
        is_added = F.col("_change_type").isin("insert", "update_postimage")
        rows = _select_identified(
            project_records(feed, self.projection_settings, keep=("_change_type",))
        )
        return rows.withColumn("sign", F.when(is_added, 1).otherwise(-1)).drop("_change_type")


def _pin_version(table: ReadableTable) -> tuple[str | None, CommitId | None, DataFrame]:
    """Read the latest version by number, or read without one where time travel is refused.

    It is refused for a view, and for a table with a row filter or a column mask.
    """
    try:
        table_id, commit = table.get_detail().id, table.get_last_commit().id
        rows = table.read(commit.version)
        rows.schema  # noqa: B018  (Spark Connect defers analysis until the schema is requested)
    except PySparkException as error:
        logger.info("Reading %s as a view (%s).", table.location, error.getCondition())
        return None, None, table.read()
    return table_id, commit, rows


def _select_identified(rows: DataFrame) -> DataFrame:
    return add_hashes(rows.where(F.col("record_id").isNotNull()))
