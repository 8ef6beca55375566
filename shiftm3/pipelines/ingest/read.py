"""An input as a DataFrame of parse results. The driver selects the files and executors parse them."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from shiftm3.pipelines.ingest.remote_files import fetch_contents, fetch_siblings, list_remote_input
from shiftm3.readers.base import MAX_REMOTE_BYTES, ReadOptions, build_size_error
from shiftm3.readers.results import ParseResult
from shiftm3.readers.selection import ReadTask, plan_local_tasks, run_task
from shiftm3.schema.table import TableSchema
from shiftm3.spark.capabilities import get_capabilities

PARSE_RESULTS = TableSchema(
    "parse_results",
    "The rows that a running ingest has parsed. Contains patient text, and is deleted when it ends.",
    [
        ("status", "string", "record, rejected, damaged, no_rows, skipped or refused"),
        ("file", "string", "The file that was read"),
        ("line", "bigint", "Its line or row; 0 for the whole file"),
        ("reason", "string", "Why this is not a record"),
        ("line_count", "bigint", "The number of lines that a rejected row consumed"),
        ("is_first_in_file", "boolean", "True for one row of each file"),
        ("is_time_unreadable", "boolean", "Whether the row had a time that could not be parsed"),
        ("record_id", "array<string>", "The parts of the id"),
        ("subject_id", "array<string>", "The parts of the subject's id"),
        ("event_time", "string", "The time, in ISO 8601"),
        ("site", "string", "The site"),
        ("interpretation", "array<string>", "The parts of the first view"),
        ("report", "array<string>", "The parts of the second view"),
        ("absent_fields", "array<string>", "The optional fields for which the row has no column"),
    ],
)
_ARROW_TYPES = {
    "string": pa.string(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "array<string>": pa.list_(pa.string()),
}
_REMOTE_URI = re.compile(r"(?!file:)\w[\w+.-]+:/")
_MAX_BATCH_ROWS = 2000
_MAX_BATCH_CHARACTERS = 8_000_000
_CLUSTER_PARTITION_COUNT = 256

_RowParser = Callable[..., Iterable[ParseResult]]


def is_remote(path: str) -> bool:
    return _REMOTE_URI.match(path) is not None


def normalize_input_path(path: str) -> str:
    """Return `path` as an absolute path or a URI, which executors can also open."""
    if is_remote(path):
        return path.rstrip("/")
    return str(Path(re.sub(r"^file:(//)?", "", path)).expanduser().absolute())


def read_input(spark: SparkSession, path: str, options: ReadOptions) -> DataFrame:
    """Return the rows of PARSE_RESULTS for `path`, a result of `normalize_input_path`."""
    if is_remote(path):
        return _read_remote_input(spark, path, options)
    tasks = _distribute_tasks(spark, plan_local_tasks(path, options.columns))
    return _parse_rows(tasks, lambda *task: run_task(ReadTask(*task), options))


def _read_remote_input(spark: SparkSession, uri: str, options: ReadOptions) -> DataFrame:
    tasks, sizes = list_remote_input(spark, uri, options.columns)
    siblings = fetch_siblings(spark, tasks)
    oversized = {path for path, size in sizes.items() if size > MAX_REMOTE_BYTES}
    dataset_paths = {task.path for task in tasks if task.kind == "dataset"}

    def parse_content(path: str, content: bytes) -> Iterable[ParseResult]:
        task = ReadTask("dataset" if path in dataset_paths else "file", path)
        return run_task(task, options, content, siblings)

    def parse_without_content(*fields: Any) -> Iterable[ParseResult]:
        task = ReadTask(*fields)
        if task.kind == "skipped" or task.path not in oversized:
            return run_task(task, options, b"", siblings)
        reason = str(build_size_error(MAX_REMOTE_BYTES))
        return [ParseResult("damaged", task.path, reason=reason, is_first_in_file=True)]

    selected_paths = {task.path for task in tasks if task.kind != "skipped"}
    fetched_paths = {path for path in selected_paths - oversized if sizes[path]}
    remaining = _distribute_tasks(spark, [task for task in tasks if task.path not in fetched_paths])
    results = _parse_rows(remaining, parse_without_content)
    if not fetched_paths:
        return results
    return results.union(_parse_rows(fetch_contents(spark, fetched_paths), parse_content))


def _distribute_tasks(spark: SparkSession, tasks: list[ReadTask]) -> DataFrame:
    """Return `tasks` in one partition per core on one machine, where more only add overhead."""
    partition_count = get_capabilities(spark).local_cores or _CLUSTER_PARTITION_COUNT
    rows = spark.createDataFrame(tasks, "kind string, path string, chunk string")
    return rows.repartition(max(1, min(len(tasks), partition_count)))


def _parse_rows(rows: DataFrame, parse_row: _RowParser) -> DataFrame:
    """Call `parse_row` on the executors, with the values of each of `rows` as its arguments."""

    def parse_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scalars = (row for batch in batches for row in zip(*batch.columns, strict=True))
        results = (result for row in scalars for result in parse_row(*(v.as_py() for v in row)))
        return map(_convert_to_arrow, _batch_results(results))

    return rows.mapInArrow(parse_batches, PARSE_RESULTS.ddl)


def _batch_results(results: Iterable[ParseResult]) -> Iterator[list[ParseResult]]:
    batch: list[ParseResult] = []
    character_count = 0
    for result in results:
        batch.append(result)
        texts = (*(result.interpretation or ()), *(result.report or ()))
        character_count += sum(map(len, filter(None, texts)))
        if len(batch) >= _MAX_BATCH_ROWS or character_count >= _MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
        if result.status == "refused":  # the job will stop, so the remaining files are not read
            break
    if batch:
        yield batch


def _convert_to_arrow(results: list[ParseResult]) -> pa.RecordBatch:
    columns = zip(PARSE_RESULTS.columns, zip(*results, strict=True), strict=True)
    return pa.RecordBatch.from_pydict(
        {name: pa.array(values, _ARROW_TYPES[sql_type]) for (name, sql_type, _), values in columns}
    )
