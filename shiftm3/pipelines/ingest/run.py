"""The `ingest` job: parse the files, stage the results, and merge the records into `records`."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.config.source import ProjectionSettings
from shiftm3.errors import ConcurrentRunError, InputError
from shiftm3.pipelines.ingest.counts import IngestCounts, count_results, save_rejects
from shiftm3.pipelines.ingest.file_labels import apply_file_labels, has_file_in_ids
from shiftm3.pipelines.ingest.lost_fields import require_stored_fields
from shiftm3.pipelines.ingest.read import PARSE_RESULTS, normalize_input_path, read_input
from shiftm3.pipelines.ingest.upsert import UpsertCounts, upsert_records
from shiftm3.readers.base import ReadOptions
from shiftm3.readers.meeti import MIMIC_COLUMNS
from shiftm3.schema.tables.ingest import RECORDS, REJECTS
from shiftm3.spark.capabilities import get_capabilities
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.projection import project_records
from shiftm3.storage.staging import INGEST_LOCK, stage_rows
from shiftm3.storage.table import conform_to_schema
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

_WRITE_CONFLICT = re.compile(
    r"Concurrent\w+Exception|DELTA_(CONCURRENT_\w+|PROTOCOL_CHANGED|METADATA_CHANGED)"
)


@dataclass(frozen=True)
class IngestSummary:
    input_counts: dict[str, IngestCounts]  # by path: the input, and ingest.mimic_csv if it is set
    upsert_counts: UpsertCounts
    numbered_file_count: int  # new files whose name another file already had
    missing_mimic_time_count: int


def ingest_files(warehouse: Warehouse, settings: Settings, path: str) -> IngestSummary:
    """Read the file, directory or glob `path` into `records`."""
    time_format = settings.ingest.time_format or settings.source.time_format
    options = ReadOptions(
        settings.source.columns, settings.ingest.model_copy(update={"time_format": time_format})
    )
    projection = ProjectionSettings(subject_placeholders=settings.source.subject_placeholders)
    input_counts, numbered_file_count, missing_time_count = {}, 0, 0

    with ExitStack() as stack:
        is_locked = stack.enter_context(_acquire_ingest_lock(warehouse))
        parsed, input_counts[path] = _parse_input(warehouse, path, options, stack)
        require_stored_fields(warehouse[RECORDS], parsed, settings)
        if has_file_in_ids(options.columns):
            parsed, numbered_file_count = apply_file_labels(warehouse, parsed, projection)
        records = project_records(parsed, projection)
        if mimic_path := settings.ingest.mimic_csv:
            mimic_options = options._replace(columns=MIMIC_COLUMNS)
            studies, input_counts[mimic_path] = _parse_input(
                warehouse, mimic_path, mimic_options, stack
            )
            records, missing_time_count = _fill_from_mimic(
                records, project_records(studies, projection)
            )
        with log_duration("Writing the records"):
            upsert_counts = upsert_records(warehouse[RECORDS], records, is_locked)
    return IngestSummary(input_counts, upsert_counts, numbered_file_count, missing_time_count)


@contextmanager
def _acquire_ingest_lock(warehouse: Warehouse) -> Iterator[bool]:
    """Lock a local warehouse, and yield whether it is locked. Elsewhere, Delta detects overlaps."""
    directory, capabilities = warehouse.location.local_directory, get_capabilities(warehouse.spark)
    # On a cluster or through Spark Connect, a plain path can be on another file system.
    if directory and capabilities.local_cores and not capabilities.is_databricks:
        directory.mkdir(parents=True, exist_ok=True)
    try:
        with acquire_lock(warehouse, INGEST_LOCK):
            yield directory is not None and directory.is_dir()
    except (PySparkException, Py4JJavaError) as error:
        if not _WRITE_CONFLICT.search(str(error)):
            raise
        raise ConcurrentRunError(
            f"Another job wrote to {warehouse.location} at the same time, so this ingest wrote no"
            " record. Run it again."
        ) from None


def _parse_input(
    warehouse: Warehouse, path: str, options: ReadOptions, stack: ExitStack
) -> tuple[DataFrame, IngestCounts]:
    """Return the records of `path`, staged until `stack` closes, after saving its rejects."""
    input_path, rejects = normalize_input_path(path), warehouse[REJECTS]
    with log_duration("Parsing the files"):
        results = read_input(warehouse.spark, input_path, options)
        results = stack.enter_context(stage_rows(warehouse, results, PARSE_RESULTS))
        counts = count_results(results, input_path)
    save_rejects(rejects, results, input_path, counts.rejects)
    max_share = options.settings.max_reject_share
    if counts.reject_share > max_share or not counts.records:
        raise InputError(
            f"No record was written: {counts.reject_share:.1%} of {path} is unreadable, and"
            f" ingest.max_reject_share allows {max_share:.1%}. The first reject is"
            f" {counts.first_reject}. All {counts.rejects:,} are listed in {rejects.location}."
        )
    return results.where(F.col("status") == "record"), counts


def _fill_from_mimic(records: DataFrame, studies: DataFrame) -> tuple[DataFrame, int]:
    """Fill null times and sites from `studies`, and count the records that have no time there."""
    by_study = studies.groupBy("record_id").agg(
        F.min("event_time").alias("study_time"), F.min("site").alias("cart_id")
    )
    joined = records.join(by_study, "record_id", "left")
    filled = joined.withColumns(
        {
            "event_time": F.coalesce("event_time", "study_time"),
            "site": F.coalesce("site", "cart_id"),
        }
    )
    return conform_to_schema(filled, RECORDS), joined.where("study_time IS NULL").count()
