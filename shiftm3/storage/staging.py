"""Temporary storage for the rows that `ingest` has parsed, which include patient text.

Staging lets each file be parsed once on platforms that have no `cache`.
"""

import logging
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame

from shiftm3.errors import ConcurrentRunError
from shiftm3.schema.table import TableSchema
from shiftm3.spark.capabilities import get_capabilities
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.warehouse import Warehouse

logger = logging.getLogger(__name__)

INGEST_LOCK = "ingest"
# Without a lock, only age shows that the ingest that staged the rows is no longer running.
MAX_STAGING_SECONDS = 6 * 3600
# Whatever the cluster's settings, a file that cannot be read must fail the job.
STRICT_READ_OPTIONS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}

_PREFIX = "_ingest_"
_NAME = re.compile(rf"{_PREFIX}(?:(?P<created_at>\d+)_)?[0-9a-z]+")  # format 1 had no time
# Spark does not list `_temporary`, which holds the output of an interrupted write.
_FILE_GLOB = _PREFIX + "*{,/_temporary/*,/_temporary/*/_temporary}"


@contextmanager
def stage_rows(warehouse: Warehouse, rows: DataFrame, schema: TableSchema) -> Iterator[DataFrame]:
    """Write `rows` to the warehouse, yield the stored copy, and delete it. Hold INGEST_LOCK."""
    name = f"{_PREFIX}{int(time.time())}_{uuid.uuid4().hex}"
    table = warehouse[replace(schema, name=name)]
    reader = warehouse.spark.read.options(**STRICT_READ_OPTIONS)
    try:
        if (path := table.location.path) is None:
            table.append(rows)
            yield reader.table(table.location.sql)
        else:  # plain Parquet has no log to write, and an overwrite deletes its files
            rows.write.parquet(path)
            yield reader.schema(schema.ddl).parquet(path)
    finally:
        _delete_staging(warehouse, name)


def remove_stale_staging(warehouse: Warehouse) -> None:
    """Delete the rows that a killed ingest left behind, but never those of a running one."""
    try:
        names = _list_staging(warehouse)
        directory = warehouse.location.local_directory
        if names and directory and directory.is_dir():
            with suppress(ConcurrentRunError), acquire_lock(warehouse, INGEST_LOCK):
                for name in _list_staging(warehouse):
                    _delete_staging(warehouse, name)
        else:
            for name in filter(_is_expired, names):
                _delete_staging(warehouse, name)
    except (OSError, PySparkException, Py4JJavaError) as error:  # a read-only user can still query
        logger.warning(
            "Cannot check for or delete %s* in %s (%s). It can contain patient text.",
            _PREFIX,
            warehouse.location,
            type(error).__name__,
        )


def _is_expired(name: str) -> bool:
    match = _NAME.fullmatch(name)
    return match is not None and time.time() - int(match["created_at"] or 0) > MAX_STAGING_SECONDS


def _list_staging(warehouse: Warehouse) -> list[str]:
    spark, location = warehouse.spark, warehouse.location
    if (directory := location.local_directory) and directory.is_dir():
        names = {path.name for path in directory.glob(f"{_PREFIX}*") if path.is_dir()}
    elif location.path:
        reader = spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        try:
            files = reader.load(f"{location.path}/{_FILE_GLOB}").inputFiles()
        except AnalysisException:  # the glob matches nothing
            return []
        names = {name for file in files for name in file.split("/")}
    elif spark.catalog.databaseExists(location.sql):
        tables = spark.sql(f"SHOW TABLES IN {location.sql} LIKE '{_PREFIX}*'").collect()
        names = {table.tableName for table in tables}
    else:
        return []
    return sorted(filter(_NAME.fullmatch, names))


def _delete_staging(warehouse: Warehouse, name: str) -> None:
    spark, location = warehouse.spark, warehouse.location / name
    if location.path is None:
        spark.sql(f"DROP TABLE IF EXISTS {location.sql}")
    elif (directory := location.local_directory) and directory.is_dir():
        shutil.rmtree(directory)
    elif get_capabilities(spark).has_spark_context:
        path = spark._jvm.org.apache.hadoop.fs.Path(location.path)  # type: ignore[union-attr]
        configuration = spark._jsparkSession.sessionState().newHadoopConf()
        path.getFileSystem(configuration).delete(path, True)
    else:  # Spark Connect cannot delete a directory, but an empty partitioned write empties it
        writer = spark.range(0).selectExpr("id", "id AS value").write.partitionBy("id")
        writer.option("partitionOverwriteMode", "static").mode("overwrite").parquet(location.path)
