"""Open a Spark session with Delta: attach to the platform's or the caller's, or create one."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import SparkSession

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import PlatformError
from shiftm3.spark.capabilities import get_capabilities, is_databricks
from shiftm3.spark.delta_jars import describe_required_jars
from shiftm3.spark.driver import PANDAS_WARNING, create_session
from shiftm3.spark.launch import Properties
from shiftm3.spark.packaging import build_package_zip
from shiftm3.spark.redaction import translate_storage_errors

_SKIP_FILE_KEYS = ("spark.sql.files.ignoreCorruptFiles", "spark.sql.files.ignoreMissingFiles")
_TIME_ZONE_KEY = "spark.sql.session.timeZone"
# Results depend on these, so they override the user's properties.
_REQUIRED_PROPERTIES = {
    _TIME_ZONE_KEY: "UTC",
    # With `dynamic`, a full rescore would keep the rows of a status that no longer occurs.
    "spark.sql.sources.partitionOverwriteMode": "static",
    # Otherwise the records of an unreadable file would be treated as deleted.
    **dict.fromkeys(_SKIP_FILE_KEYS, "false"),
}
_TUNING_PROPERTIES = {
    # 8,000 texts of the maximum size fit in an Arrow column, which is limited to 2 GiB.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "8000",
    "spark.sql.execution.arrow.maxBytesPerBatch": "1m",  # fits in the CPU cache
    # With the default of 4,096 rows, the longest texts take gigabytes of heap per task.
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    # Otherwise MERGE rewrites each partition in one task, and `scores` has only three partitions.
    "spark.databricks.delta.merge.repartitionBeforeWrite.enabled": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # faster than INT96
}
_MISSING_DELTA_PATTERN = re.compile(
    "PARSE_SYNTAX_ERROR|plugin class|NoClassDefFound|ClassNotFound"
    "|NoSuch(Method|Field)Error|AbstractMethodError|IncompatibleClassChange|VerifyError"
)


@contextmanager
def open_session(settings: SparkSettings) -> Iterator[SparkSession]:
    """Yield a configured session with Delta. On exit, restore its properties but do not stop it."""
    warnings.filterwarnings("ignore", PANDAS_WARNING, FutureWarning)
    if is_databricks():
        spark = SparkSession.builder.getOrCreate()
    else:
        with translate_storage_errors():
            spark = _attach_session() if has_shared_session() else create_session(settings)
        _require_delta(spark)
    with _override_properties(spark, _build_tuning_properties(spark) | _REQUIRED_PROPERTIES):
        _require_strict_reads(spark)
        yield spark


def disable_codegen(spark: SparkSession) -> AbstractContextManager[None]:
    """Interpret queries. Small ones, such as Delta's on its log, compile slower than they run."""
    return _override_properties(
        spark,
        {"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"},
    )


def has_shared_session() -> bool:
    """Return whether a Spark Connect server or the caller has a session, which outlives the job."""
    return "SPARK_REMOTE" in os.environ or _find_session() is not None


def _find_session() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def _attach_session() -> SparkSession:
    spark = _find_session()
    if spark is None:
        spark = SparkSession.builder.getOrCreate()
        spark.addArtifacts(str(build_package_zip()), pyfile=True)
    return spark


def _require_delta(spark: SparkSession) -> None:
    """Raise PlatformError unless `spark` can analyze a statement that only Delta parses."""
    try:
        spark.sql("EXPLAIN DESCRIBE HISTORY shiftm3_probe")
    except (PySparkException, Py4JError) as error:
        if _MISSING_DELTA_PATTERN.search(str(error)):
            raise PlatformError(
                "Delta Lake is missing or does not match Spark."
                f" {describe_required_jars(spark.version)}"
            ) from None
        if "shiftm3_probe" not in str(error):  # the table is not expected to exist
            raise


def _require_strict_reads(spark: SparkSession) -> None:
    """Refuse a cluster that skips unreadable files and has rejected the override."""
    for key in _SKIP_FILE_KEYS if get_capabilities(spark).can_read_conf else ():
        with suppress(PySparkException):  # a shared Databricks cluster hides some keys
            if str(spark.conf.get(key)).lower() == "true":
                raise PlatformError(
                    f"The cluster enforces {key}=true, so records could disappear without an error."
                    " Remove that property."
                )


def _build_tuning_properties(spark: SparkSession) -> Properties:
    """Return the performance settings, except those that the user's properties already have."""
    capabilities = get_capabilities(spark)
    properties = dict(_TUNING_PROPERTIES)
    if capabilities.local_cores:
        # The defaults of 200, 10,000 (for VACUUM) and 50 tasks are sized for a cluster.
        properties |= {
            "spark.sql.shuffle.partitions": str(4 * capabilities.local_cores),
            "spark.sql.sources.parallelPartitionDiscovery.parallelism": "4",
            "spark.databricks.delta.snapshotPartitions": "1",
            "spark.sql.files.maxPartitionBytes": "384m",  # each task has a fixed cost in Python
        }
    if not capabilities.has_spark_context:
        return properties
    user_conf = spark.sparkContext.getConf()
    return {key: value for key, value in properties.items() if not user_conf.contains(key)}


@contextmanager
def _override_properties(spark: SparkSession, properties: Properties) -> Iterator[None]:
    """Set `properties` for the duration of the block, as far as the platform allows."""
    capabilities = get_capabilities(spark)
    if not capabilities.can_set_conf:  # serverless compute, whose defaults are safe
        properties = {key: value for key, value in properties.items() if key == _TIME_ZONE_KEY}
    # A shared Databricks cluster, which has no context, rejects some keys and accepts the others.
    rejection_errors = () if capabilities.has_spark_context else (PySparkException,)
    previous_values: dict[str, str | None] = {}
    try:
        for key, value in properties.items():
            with suppress(*rejection_errors):
                previous_value = spark.conf.get(key, None)
                spark.conf.set(key, value)
                previous_values[key] = previous_value
        yield
    finally:
        # If Spark has stopped, the error that says why must not be replaced.
        with suppress(PySparkException, Py4JError, ConnectionError):
            for key, previous_value in previous_values.items():
                if previous_value is None:
                    spark.conf.unset(key)
                else:
                    spark.conf.set(key, previous_value)
