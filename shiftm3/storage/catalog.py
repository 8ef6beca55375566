"""Checks on a warehouse that is a `catalog.schema` rather than a directory."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from shiftm3.errors import PlatformError, UsageError
from shiftm3.spark.capabilities import get_capabilities
from shiftm3.storage.location import Location

logger = logging.getLogger(__name__)

_SESSION_CATALOG = "spark_catalog"
_OPEN_SOURCE_UNITY_CATALOG = "io.unitycatalog."


def require_persistent_catalog(
    spark: SparkSession, location: Location, *, is_shared_session: bool
) -> None:
    """Refuse an undefined catalog, and an in-memory one unless the session outlives the job."""
    plugin = _get_catalog_plugin(spark, location)
    if plugin is None:
        return
    catalog = location.parts[0]
    if catalog.lower() != _SESSION_CATALOG:
        if not plugin:
            raise UsageError(
                f"Spark has no catalog {catalog!r}. Define spark.sql.catalog.{catalog} in"
                f" spark-defaults.conf, or write ./{location} if you mean a directory."
            )
        return
    is_in_memory = spark.conf.get("spark.sql.catalogImplementation") == "in-memory"
    if is_in_memory and not plugin.startswith(_OPEN_SOURCE_UNITY_CATALOG):
        message = (
            f"{location} is in Spark's in-memory catalog, which is lost when Spark stops. Use a"
            " directory as the warehouse, or a metastore: spark.sql.catalogImplementation=hive."
        )
        if not is_shared_session:
            raise UsageError(message)
        logger.warning(message)


def create_schema_if_missing(spark: SparkSession, table: Location) -> None:
    schema = Location(parts=table.parts[:-1]).sql
    if not table.path and not spark.catalog.databaseExists(schema):
        spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")


@contextmanager
def explain_unity_catalog_errors(spark: SparkSession, table: Location) -> Iterator[None]:
    """Explain a failure to create `table` in open-source Unity Catalog."""
    try:
        yield
    except Exception as error:  # the catalog's client raises its own Java exceptions
        if not (_get_catalog_plugin(spark, table) or "").startswith(_OPEN_SOURCE_UNITY_CATALOG):
            raise
        raise PlatformError(
            f"Open-source Unity Catalog refused to create {table}. Its managed tables require"
            " deletion vectors and block VACUUM, which would keep deleted patient data on disk."
            " Use a directory or a URI as the warehouse; source.table can stay in the catalog."
        ) from error


def _get_catalog_plugin(spark: SparkSession, location: Location) -> str | None:
    """Return the catalog's class name, "" if it has none, or None if the platform manages it."""
    if location.path:
        return None
    capabilities = get_capabilities(spark)
    if capabilities.is_databricks or not capabilities.can_read_conf:
        return None
    return spark.conf.get(f"spark.sql.catalog.{location.parts[0]}", None) or ""
