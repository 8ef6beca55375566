"""Rewrite the ids that format 1 stored to their canonical spelling.

The new id is a function of the stored string alone, and applying it twice changes nothing. Each
column is therefore migrated independently, and a rerun completes an interrupted migration.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.schema.registry import TABLES
from shiftm3.storage.id_expressions import build_normalized_id
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse

logger = logging.getLogger(__name__)

_ID_COLUMNS = (
    *("record_id", "related_record_id", "report_record_id", "donor_id", "partner_id"),
    *("subject_id", "site"),
)
# In every other table, record_id is a key, and the next `score` or `fit` rebuilds the rows.
_TABLES_WITH_REPEATED_IDS = ("records", "reviews", "cases")
_APPEND_ONLY = "delta.appendOnly"


def canonicalize_stored_ids(warehouse: Warehouse, settings: Settings) -> None:
    """Migrate the id columns of every table. No row is deleted, and `settings` is not read."""
    for schema in TABLES.values():
        columns = [name for name in schema.names if name in _ID_COLUMNS]
        if columns and (table := warehouse[schema]).exists():
            _canonicalize_table(table, columns)


def _canonicalize_table(table: Table, columns: list[str]) -> None:
    rows = table.read()
    columns = [name for name in columns if name in rows.columns]
    counts = rows.agg(*(F.count_if(_normalize_column(name) != F.col(name)) for name in columns))
    renames = {
        name: _select_renames(table, name)
        for name, count in zip(columns, counts.collect()[0], strict=True)
        if count
    }
    renames = {name: pairs for name, pairs in renames.items() if not pairs.isEmpty()}
    with _allow_updates(table, is_needed=bool(renames)):
        for name, pairs in renames.items():
            update = f"WHEN MATCHED THEN UPDATE SET {name} = s.new_id"
            row_count = table.merge(pairs, f"t.{name} = s.old_id", update).num_affected_rows
            logger.info("Normalized %s.%s in %d row(s).", table.schema.name, name, row_count)


def _normalize_column(name: str) -> Column:
    """Return the canonical id. A stored value that now means "missing" is kept."""
    return F.coalesce(F.expr(build_normalized_id(name)), name)


def _select_renames(table: Table, column: str) -> DataFrame:
    """Return `old_id` and `new_id` for each value of `column` that changes."""
    ids = table.read().select(column).distinct()
    pairs = ids.select(F.col(column).alias("old_id"), _normalize_column(column).alias("new_id"))
    if column == "record_id" and table.schema.name not in _TABLES_WITH_REPEATED_IDS:
        # Two spellings of one id keep their own rows, so that the key stays unique.
        spelling_count = F.count("*").over(Window.partitionBy("new_id"))
        pairs = pairs.withColumn("spelling_count", spelling_count).where("spelling_count = 1")
    return pairs.where("old_id != new_id").select("old_id", "new_id")


@contextmanager
def _allow_updates(table: Table, is_needed: bool) -> Iterator[None]:
    """Suspend an append-only table's protection, and restore it, also for an interrupted run."""
    if table.schema.properties.get(_APPEND_ONLY) != "true":
        yield
        return
    is_suspended = table.get_properties().get(_APPEND_ONLY) == "false"
    if is_needed and not is_suspended:
        table.set_properties({_APPEND_ONLY: "false"})
    yield
    if is_needed or is_suspended:
        table.set_properties({_APPEND_ONLY: "true"})
