"""Execute one user statement, with bounded output and errors that contain no record values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.errors import ShiftM3Error, UsageError
from shiftm3.review.context import truncate_text
from shiftm3.review.recording import insert_reviews
from shiftm3.spark.redaction import build_redacted_error, disable_error_logging
from shiftm3.sql.statements import parse_review_insert, run_read_only, strip_statement
from shiftm3.sql.views import bind_table_names, build_missing_table_error
from shiftm3.storage.warehouse import Warehouse

_TABLE_NOT_FOUND = re.compile(
    r"\[TABLE_OR_VIEW_NOT_FOUND\] The table or view (.+?) cannot be found"
)


class StatementResult(NamedTuple):
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()  # every value is a string or None
    is_truncated: bool = False
    inserted_count: int | None = None  # set only by INSERT INTO reviews


def execute_statement(
    warehouse: Warehouse, text: str, row_limit: int, *, show_errors: bool = False
) -> StatementResult:
    """Execute `text` on the warehouse's tables, and collect at most `row_limit` result rows."""
    statement = strip_statement(text)
    with _translate_errors(warehouse, show_errors), bind_table_names(warehouse, statement):
        if (new_reviews := parse_review_insert(warehouse.spark, statement)) is not None:
            return StatementResult(inserted_count=insert_reviews(warehouse, new_reviews))
        result = run_read_only(warehouse.spark, statement)
        rows = _format_cells(result.limit(row_limit + 1)).collect()
        return StatementResult(result.columns, rows[:row_limit], len(rows) > row_limit)


def _format_cells(rows: DataFrame) -> DataFrame:
    """Cast every cell to a string of bounded length, with times in the session's time zone."""

    def format_cell(column: Column, data_type: str) -> Column:
        if data_type == "binary":
            return F.concat(F.length(column).cast("string"), F.lit(" bytes"))
        return truncate_text(column.cast("string"))

    # Rename by position, because a result's column names can be duplicates.
    renamed = rows.toDF(*(f"_{index}" for index in range(len(rows.columns))))
    return renamed.select(*(format_cell(F.col(name), dtype) for name, dtype in renamed.dtypes))


@contextmanager
def _translate_errors(warehouse: Warehouse, show_errors: bool) -> Iterator[None]:
    """Convert Spark's errors to `ShiftM3Error`, unless `show_errors` is true."""
    with disable_error_logging():
        try:
            yield
        except Exception as error:  # each platform has its own exception classes for a failed task
            if show_errors or isinstance(error, ShiftM3Error):
                raise
            if not isinstance(error, AnalysisException | ParseException):
                raise build_redacted_error(error, "The query") from None
            if match := _TABLE_NOT_FOUND.search(str(error)):
                raise build_missing_table_error(warehouse, match[1]) from None
            first_line = str(error).strip().splitlines()[0]
            raise UsageError(first_line.partition(" SQLSTATE")[0]) from None
