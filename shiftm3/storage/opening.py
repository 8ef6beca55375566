"""Opening the warehouse at the start of a job."""

from pyspark.sql import SparkSession

from shiftm3.config.settings import Settings
from shiftm3.storage.catalog import require_persistent_catalog
from shiftm3.storage.migrations.runner import migrate_warehouse
from shiftm3.storage.staging import remove_stale_staging
from shiftm3.storage.warehouse import Warehouse


def open_warehouse(
    spark: SparkSession, settings: Settings, *, is_shared_session: bool
) -> Warehouse:
    """Return the configured warehouse, migrated to the current format.

    `is_shared_session` is true if `spark` outlives the job.
    """
    warehouse = Warehouse(spark, settings.warehouse)
    require_persistent_catalog(spark, warehouse.location, is_shared_session=is_shared_session)
    migrate_warehouse(warehouse, settings)
    remove_stale_staging(warehouse)
    return warehouse
