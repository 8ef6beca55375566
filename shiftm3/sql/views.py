"""Bind the plain table names to this warehouse while one statement runs.

Spark resolves a plain name to a temporary view first, and then to a table of the current schema.
So each name that the statement may use gets a temporary view: of the warehouse's table if that
exists, and otherwise a placeholder that fails analysis. A caller's view with the same name is
renamed until the statement ends, which preserves its definition and its cache.
"""

import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from shiftm3.errors import UsageError, WarehouseError
from shiftm3.schema.registry import TABLES
from shiftm3.schema.table import quote_identifier
from shiftm3.schema.tables.score import FLAGS
from shiftm3.sql.statements import is_table_listing, is_table_metadata_statement
from shiftm3.storage.runs import read_previous_flags
from shiftm3.storage.warehouse import Warehouse

PREVIOUS_FLAGS = "previous_flags"
_NAME_PART = r"(?:`[^`]*`|\w+)"
_QUALIFIED_NAME = re.compile(rf"{_NAME_PART}(?:\.{_NAME_PART})*")
_PLACEHOLDER_TARGET = re.compile(r"shiftm3_missing_[0-9a-f]{32}_(\w+)")


@contextmanager
def bind_table_names(warehouse: Warehouse, statement: str) -> Iterator[None]:
    """Create the views that `statement` may use, and restore the caller's views on exit."""
    spark, all_names = warehouse.spark, {*TABLES, PREVIOUS_FLAGS}
    is_listing, is_metadata = is_table_listing(statement), is_table_metadata_statement(statement)
    words = set(re.findall(r"\w+", statement.lower()))
    # The argument of IDENTIFIER(...) can compute any name.
    names = all_names if is_listing or "identifier" in words else all_names & words
    plain_names = {name.strip("`") for name in _QUALIFIED_NAME.findall(statement.lower())}
    with ExitStack() as cleanup:
        renamed_views = [name for name in names if _create_placeholder(spark, name, cleanup)]
        if renamed_views and not is_metadata:
            _reject_dependent_views(spark, plain_names & words - all_names)
        for name in names:
            rows = _read_table(warehouse, name, needs_rows=not is_metadata)
            if rows is not None or is_listing:
                spark.catalog.dropTempView(name)
            if rows is not None:
                # Dropping a view uncaches equal plans; the filter keeps it unequal to the caller's.
                rows.where(F.lit(True)).createTempView(name)
            elif is_metadata and not is_listing and name in plain_names:
                raise build_missing_table_error(warehouse, f"`{name}`")  # would not fail analysis
        yield


def build_missing_table_error(warehouse: Warehouse, quoted_name: str) -> WarehouseError:
    """Build an error that names the missing table and lists the warehouse's tables."""
    quoted_name = _PLACEHOLDER_TARGET.sub(r"\1", quoted_name)
    existing = [name for name, schema in TABLES.items() if warehouse[schema].exists()]
    listing = f"the tables {', '.join(existing)}" if existing else "no tables"
    return WarehouseError(
        f"The table or view {quoted_name} cannot be found. {warehouse.location} has {listing}."
    )


def _read_table(warehouse: Warehouse, name: str, *, needs_rows: bool) -> DataFrame | None:
    """Read the warehouse's table `name`, or return None if it does not exist."""
    table = warehouse[FLAGS if name == PREVIOUS_FLAGS else TABLES[name]]
    if not table.exists():
        return None
    # SHOW and DESCRIBE need only the columns of `previous_flags`, which are those of `flags`.
    return read_previous_flags(warehouse) if name == PREVIOUS_FLAGS and needs_rows else table.read()


def _create_placeholder(spark: SparkSession, name: str, cleanup: ExitStack) -> bool:
    """Create a view `name` that fails analysis. Return whether a caller's view had to be renamed.

    Spark resolves a view's SQL text on each use, and this view selects from a dropped view.
    """
    suffix = f"{uuid.uuid4().hex}_{name}"
    target, backup = f"shiftm3_missing_{suffix}", f"shiftm3_renamed_{suffix}"
    create_view = f"CREATE TEMPORARY VIEW {name} AS SELECT * FROM {target}"
    is_renamed = False
    spark.range(0).createTempView(target)
    try:
        spark.sql(create_view)
    except AnalysisException as error:
        if error.getCondition() != "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS":
            raise
        spark.sql(f"ALTER VIEW {name} RENAME TO {backup}")
        cleanup.callback(spark.sql, f"ALTER VIEW {backup} RENAME TO {name}")
        is_renamed = True
        spark.sql(create_view)
    finally:
        spark.catalog.dropTempView(target)
    cleanup.callback(spark.catalog.dropTempView, name)
    return is_renamed


def _reject_dependent_views(spark: SparkSession, names: set[str]) -> None:
    """Raise if one of `names` is a view over a renamed view: it would read the warehouse instead."""
    for name in names:
        try:
            _ = spark.table(quote_identifier(name)).schema
        except AnalysisException as error:  # most of `names` are keywords and columns
            if match := _PLACEHOLDER_TARGET.search(str(error)):
                raise UsageError(
                    f"The view `{name}` reads the session's temporary view `{match[1]}`, which has"
                    " the name of a warehouse table. Rename that view."
                ) from None
