"""The demo's synthetic records, and the comparison of its flags with the injected errors."""

import logging

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.errors import UsageError, WarehouseError
from shiftm3.pipelines.generate import generate_records_dataframe
from shiftm3.schema.tables.ingest import PLANTED, RECORDS
from shiftm3.schema.tables.models import MODELS
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

logger = logging.getLogger(__name__)

_ERROR_RATE = 0.01


def build_demo_settings(settings: Settings) -> Settings:
    """Return `settings` without the alerts that a repeated or smaller demo would raise."""
    if settings.source.table is not None:
        raise UsageError(
            "The demo generates its own records, so source.table must be unset, got"
            f" {settings.source.table!r}."
        )
    screen = settings.screen.model_copy(update={"allow_shrink": True, "max_silent_days": None})
    return settings.model_copy(update={"screen": screen})


@log_duration("generate")
def write_demo_records(warehouse: Warehouse, record_count: int) -> None:
    """Overwrite `records` with synthetic records, and `planted` with their injected errors."""
    require_demo_warehouse(warehouse)
    logger.info(f"Generating {record_count:,} synthetic records, {_ERROR_RATE:.0%} with errors...")
    rows = generate_records_dataframe(warehouse.spark, record_count, seed=0, error_rate=_ERROR_RATE)
    warehouse[PLANTED].overwrite(rows.where(F.col("planted").isNotNull()))
    warehouse[RECORDS].overwrite(rows)


def require_demo_warehouse(warehouse: Warehouse) -> None:
    """Raise `WarehouseError` if the warehouse has records or models that are not the demo's."""
    is_in_use = warehouse[RECORDS].exists() or warehouse[MODELS].exists()
    if is_in_use and not _has_demo_records(warehouse):
        raise WarehouseError(
            f"{warehouse.location} contains records or models that the demo did not create."
            " Pass a different --warehouse."
        )


def _has_demo_records(warehouse: Warehouse) -> bool:
    """Return whether the demo last wrote `records`: it overwrites, whereas `ingest` merges."""
    records = warehouse[RECORDS]
    if not (warehouse[PLANTED].exists() and records.exists()):
        return False
    last_write = records.get_last_write()
    return last_write is not None and last_write.operationParameters.get("mode") == "Overwrite"


def count_detections(flags: DataFrame, injected_errors: DataFrame) -> DataFrame:
    """Count the records of each injected error type, and how many of them are flagged.

    The last row, whose `error_type` is null, counts the clean records that are flagged.
    """
    return (
        flags.join(injected_errors, "record_id", "full")
        .groupBy(F.col("planted").alias("error_type"))
        .agg(F.count("*").alias("total"), F.count("verdict").alias("flagged"))
        .orderBy(F.desc_nulls_last("error_type"))
    )


def select_top_flags(flags: DataFrame, injected_errors: DataFrame, limit: int) -> DataFrame:
    """Select the `limit` flags of highest priority, each with two evidence terms and its error."""
    terms = F.array_distinct(F.array_compact(F.col("evidence.term")))
    return (
        flags.join(injected_errors, "record_id", "left")
        .orderBy(F.desc("priority"), "record_id")
        .limit(limit)
        .select(
            "record_id",
            F.round("priority", 1).alias("priority"),
            "verdict",
            "related_record_id",
            F.array_join(F.slice(F.reverse(terms), 1, 2), "; ").alias("terms"),
            F.coalesce("planted", F.lit("none")).alias("error_type"),
        )
    )
