"""Reading a warehouse's format, and migrating it to the current one.

Every table records the format in a property, and the first existing table in `_list_tables` speaks
for the warehouse. That table is marked last, so a migration that is killed runs again from its
start. Each step must therefore be idempotent.
"""

import logging
from collections.abc import Callable, Iterator, Sequence

from shiftm3.config.settings import Settings
from shiftm3.schema.registry import TABLES
from shiftm3.schema.tables.models import MODELS
from shiftm3.schema.warehouse_format import (
    FORMAT_PROPERTY,
    TARGET_FORMAT_PROPERTY,
    WAREHOUSE_FORMAT,
    parse_format,
)
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.migrations import format_2
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

logger = logging.getLogger(__name__)

# The steps that lead to each format. Columns that a format adds need no step.
MIGRATIONS: dict[int, Sequence[Callable[[Warehouse, Settings], None]]] = {2: format_2.STEPS}


def migrate_warehouse(warehouse: Warehouse, settings: Settings) -> None:
    """Migrate an older warehouse in place, and refuse a newer one."""
    primary = next(_list_tables(warehouse), None)
    if primary is None:
        return
    stored_format = parse_format(primary.get_properties(), warehouse.location)
    if stored_format == WAREHOUSE_FORMAT:
        return
    logger.info(
        "Migrating %s from format %d to format %d. This needs write access, once.",
        *(warehouse.location, stored_format, WAREHOUSE_FORMAT),
    )
    with acquire_lock(warehouse, "score"), log_duration("Migration"):
        primary.set_properties({TARGET_FORMAT_PROPERTY: str(WAREHOUSE_FORMAT)})
        for table in _list_tables(warehouse):
            table.add_missing_columns()
        for target_format in range(stored_format + 1, WAREHOUSE_FORMAT + 1):
            for step in MIGRATIONS[target_format]:
                step(warehouse, settings)
            for table in reversed([*_list_tables(warehouse)]):
                table.set_properties({FORMAT_PROPERTY: str(target_format)})


def _list_tables(warehouse: Warehouse) -> Iterator[Table]:
    """Yield the existing tables, starting with `models`, which nearly every job reads anyway."""
    schemas = [MODELS, *(schema for schema in TABLES.values() if schema != MODELS)]
    return filter(Table.exists, (warehouse[schema] for schema in schemas))
