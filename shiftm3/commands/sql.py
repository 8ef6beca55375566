"""`shiftm3 sql`: run one statement and print its result."""

from shiftm3.config.settings import Settings
from shiftm3.errors import UsageError
from shiftm3.sql.execution import execute_statement
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message, print_table

MAX_ROWS = 10_000


def run_sql(warehouse: Warehouse, settings: Settings, query: str, limit: int = 100) -> None:
    if not 1 <= limit <= MAX_ROWS:
        raise UsageError(f"--limit must be in [1, {MAX_ROWS:,}], got {limit}.")
    result = execute_statement(warehouse, query, limit, show_errors=settings.spark.show_errors)
    if result.inserted_count is not None:
        print_message(
            f"Rows added to reviews: {result.inserted_count:,}."
            " They reach `flags` with the next `score`."
        )
        return
    print_table("", result.columns, result.rows)
    if result.is_truncated:
        print_message(
            f"Only the first {limit:,} rows are shown. --limit allows up to {MAX_ROWS:,}."
        )
