"""Detection of an input that has lost an optional column, usually because it was renamed."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.errors import InputError
from shiftm3.schema.fields import OPTIONAL_FIELDS
from shiftm3.storage.table import Table


def require_stored_fields(records: Table, parsed: DataFrame, settings: Settings) -> None:
    """Refuse an input that has no column for a field that most stored records have."""
    # ingest.mimic_csv supplies the times and the sites.
    candidates = ["subject_id"] if settings.ingest.mimic_csv else OPTIONAL_FIELDS
    fields = [name for name in candidates if getattr(settings.source.columns, name)]
    if not fields or not records.exists():
        return
    conditions = (F.bool_and(F.array_contains("absent_fields", name)) for name in fields)
    is_absent = parsed.agg(*conditions).collect()[0]
    absent = [name for name, value in zip(fields, is_absent, strict=True) if value]
    if not absent:
        return
    total, *counts = records.read().agg(F.count("*"), *map(F.count, absent)).collect()[0]
    if lost := [name for name, count in zip(absent, counts, strict=True) if 2 * count > total]:
        remedies = " and ".join(f"source.columns.{name}" for name in lost)
        raise InputError(
            f"No record was written: the input has no column for {', '.join(lost)}, which most"
            f" stored records have. Set {remedies} to the new column name, or to null."
        )
