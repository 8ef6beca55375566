"""The value of `_file` in an id: the file's name, with a number if another file has that name."""

import os
from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from shiftm3.config.source import ColumnMapping, ProjectionSettings
from shiftm3.errors import ConcurrentRunError
from shiftm3.pipelines.ingest.read import is_remote
from shiftm3.pipelines.ingest.upsert import compute_record_digest
from shiftm3.readers.base import InputFile
from shiftm3.readers.cells import FILE_COLUMN
from shiftm3.readers.file_numbers import FileIdentity, assign_file_numbers, format_file_label
from shiftm3.schema.column_matching import get_column_names, match_columns
from shiftm3.schema.tables.ingest import INGESTED_FILES, RECORDS
from shiftm3.storage.projection import project_records
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse

_ID_FIELDS = ("record_id", "subject_id")


def has_file_in_ids(columns: ColumnMapping) -> bool:
    names = get_column_names(columns)
    return any(match_columns(FILE_COLUMN, names[field]) for field in _ID_FIELDS)


def apply_file_labels(
    warehouse: Warehouse, parsed: DataFrame, settings: ProjectionSettings
) -> tuple[DataFrame, int]:
    """Fill in `_file` in the ids of `parsed`, and also return the count of newly numbered files.

    New files are registered before their records are written, so a rerun gives the same labels.
    """
    table, files = warehouse[INGESTED_FILES], _identify_files(parsed)
    names = {file.name for file in files.values()}
    name_rows = warehouse.spark.createDataFrame([(name,) for name in names], "name string")
    registered = {
        FileIdentity(row.name, row.path, row.fingerprint): row.number
        for row in table.read_or_empty().join(name_rows, "name", "left_semi").collect()
    }
    unregistered_names: dict[str, set[str]] = {}
    has_unowned_name = names - {file.name for file, number in registered.items() if number == 1}
    if has_unowned_name and warehouse[RECORDS].exists():
        stored = project_records(warehouse[RECORDS].read(), settings)
        unregistered_names = {name: set() for name in _find_names_in_ids(stored, name_rows)}
        comparisons = _compare_with_stored(parsed, stored, settings)
        for path in comparisons.keys() & files:
            matching_paths = unregistered_names.setdefault(files[path].name, set())
            matching_paths.update([files[path].path] if comparisons[path] else [])
    numbers, entries = assign_file_numbers(set(files.values()), registered, unregistered_names)
    _register_files(table, entries)

    labels = [(path, format_file_label(file.name, numbers[file])) for path, file in files.items()]
    label_rows = warehouse.spark.createDataFrame(labels, "file string, label string")
    labeled = _fill_ids(parsed.join(F.broadcast(label_rows), "file", "left"), F.col("label"))
    known_paths = {file.path for file in registered}
    return labeled, sum(n > 1 and file.path not in known_paths for file, n in entries.items())


def _identify_files(parsed: DataFrame) -> dict[str, FileIdentity]:
    """Return the identity of each file that has `_file` in an id, by its path in `parsed`."""
    has_label = F.expr(" OR ".join(f"exists({field}, p -> p IS NULL)" for field in _ID_FIELDS))
    row_hash = F.xxhash64(F.to_json(F.struct(*RECORDS.names))).cast("decimal(20)")
    totals = parsed.where(has_label).groupBy("file").agg(F.sum(row_hash).cast("string"))
    return {
        # A link such as `latest/` leads to a different file each day.
        path: FileIdentity(
            InputFile(path).name, path if is_remote(path) else os.path.realpath(path), fingerprint
        )
        for path, fingerprint in totals.collect()
    }


def _fill_ids(parsed: DataFrame, label: Column) -> DataFrame:
    return parsed.withColumns(
        {field: F.transform(field, lambda part: F.coalesce(part, label)) for field in _ID_FIELDS}
    )


def _find_names_in_ids(stored: DataFrame, names: DataFrame) -> list[str]:
    parts = F.explode(F.split(F.concat_ws("|", *_ID_FIELDS), r"\|"))
    used = stored.select(parts.alias("name")).join(F.broadcast(names), "name", "left_semi")
    return [row.name for row in used.distinct().collect()]


def _compare_with_stored(
    parsed: DataFrame, stored: DataFrame, settings: ProjectionSettings
) -> dict[str, bool]:
    """For each file whose plain name gives stored ids, return whether it has those same records."""
    unnumbered = _fill_ids(parsed, F.substring_index("file", "/", -1))
    incoming = project_records(unnumbered, settings, keep=["file"]).groupBy("file", "record_id")
    digests = incoming.agg(F.collect_set(compute_record_digest()).alias("digests"))
    stored_digests = stored.select("record_id", compute_record_digest().alias("digest"))
    is_same = F.bool_and(F.array_contains("digests", F.col("digest")))
    files = (
        digests.join(stored_digests, "record_id", "inner")
        .groupBy("file")
        .agg(is_same.alias("is_same"))
    )
    return {row.file: row.is_same for row in files.collect()}


def _register_files(table: Table, entries: Mapping[FileIdentity, int]) -> None:
    if not entries:
        return
    result = table.merge(
        table.create_dataframe(file._asdict() | {"number": n} for file, n in entries.items()),
        "t.name = s.name AND t.number = s.number",
        "WHEN MATCHED AND t.path = s.path THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    )
    if result.num_affected_rows != len(entries):
        raise ConcurrentRunError(
            f"Another ingest wrote to {table.location} at the same time. Run this ingest again."
        )
