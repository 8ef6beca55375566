"""Listing and fetching of files behind a URI, through Spark and with its credentials."""

import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.readers.base import InputFile
from shiftm3.readers.file_systems import ListedFileSystem
from shiftm3.readers.registry import DATASET_FORMATS
from shiftm3.readers.selection import (
    ReadTask,
    build_delta_table_error,
    build_no_match_error,
    select_files,
)
from shiftm3.storage.staging import STRICT_READ_OPTIONS

_SCHEME_AND_AUTHORITY = re.compile(r"\w[\w+.-]+:(//[^/]*)?")
_DELTA_FORMAT_CHECK = "DELTA_INVALID_FORMAT"  # Databricks refuses to list a Delta table's files


def list_remote_input(
    spark: SparkSession, uri: str, columns: ColumnMapping
) -> tuple[list[ReadTask], dict[str, int]]:
    """Return the tasks for `uri`, and the size of each listed file."""
    try:
        files = _load_if_exists(spark, uri.partition("/**")[0])  # Hadoop's globs have no `**`
        # Spark returns no row for an empty file, but does list it.
        sizes = dict.fromkeys(map(unquote, files.inputFiles()), 0) if files else {}
        if not files or not sizes:
            raise build_no_match_error(uri)
        sizes |= {row.path: row.length for row in files.select("path", "length").collect()}
        file_system = ListedFileSystem(sizes, partial(_has_delta_log, spark))
        return select_files(file_system, _qualify_uri(uri, next(iter(sizes))), columns), sizes
    except (PySparkException, Py4JJavaError) as error:  # a missing connector or credential
        if _DELTA_FORMAT_CHECK in str(error):
            raise build_delta_table_error(uri) from None
        cause = " ".join(str(error).splitlines()[:2])  # no record has been read yet
        raise InputError(f"Spark cannot list {uri}: {cause}") from None


def fetch_contents(spark: SparkSession, paths: Iterable[str]) -> DataFrame:
    """Return the `path` and `content` of each file. One that cannot be read fails the job."""
    return _load_files(spark, *map(_escape_glob, sorted(paths))).select("path", "content")


def fetch_siblings(spark: SparkSession, tasks: Iterable[ReadTask]) -> dict[str, bytes]:
    """Return the content, by path, of the small files that accompany each dataset's main file."""
    contents: dict[str, bytes] = {}
    for file in (InputFile(task.path) for task in tasks if task.kind == "dataset"):
        for name in DATASET_FORMATS[file.name].dataset_files[1:]:
            if sibling := _load_if_exists(spark, _escape_glob(file.get_sibling(name).path)):
                contents |= {row.path: bytes(row.content) for row in sibling.collect()}
    return contents


def _load_files(spark: SparkSession, *patterns: str) -> DataFrame:
    reader = spark.read.format("binaryFile").options(**STRICT_READ_OPTIONS)
    return reader.option("recursiveFileLookup", "true").load(list(patterns))


def _load_if_exists(spark: SparkSession, pattern: str) -> DataFrame | None:
    try:
        files = _load_files(spark, pattern)
        return files if files.columns else None  # Spark Connect resolves the path only now
    except AnalysisException as error:
        if "PATH_NOT_FOUND" in str(error):
            return None
        raise


def _has_delta_log(spark: SparkSession, directory: str) -> bool:
    return _load_if_exists(spark, f"{_escape_glob(directory)}/_delta_log") is not None


def _qualify_uri(uri: str, listed_path: str) -> str:
    """Return `uri` with the scheme and authority spelled as in Spark's listing."""
    path = _SCHEME_AND_AUTHORITY.sub("", uri, count=1)
    listed_prefix = _SCHEME_AND_AUTHORITY.match(listed_path)
    return (listed_prefix[0] if listed_prefix else "") + re.sub("/+", "/", path)


def _escape_glob(path: str) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)
