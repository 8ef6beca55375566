"""Classify a user's SQL statement. Only reads and `INSERT INTO reviews` are allowed."""

import re

from pyspark.errors import ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from shiftm3.errors import UsageError
from shiftm3.schema.tables.review import DECISION_KEY, REVIEWS

_SPACE = r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+"  # whitespace and comments, without backtracking
_FLAGS = re.IGNORECASE | re.DOTALL
_QUERY_START = r"(?:\(|(?:SELECT|WITH|VALUES|TABLE|FROM)\b)"
_QUERY = re.compile(_QUERY_START, _FLAGS)
_METADATA_STATEMENT = re.compile(r"(?:DESC|DESCRIBE|SHOW|EXPLAIN)\b", _FLAGS)
# The prefix of an EXPLAIN or DESCRIBE whose operand is a query. `DESCRIBE TABLE x` is not one.
_QUERY_INSPECTION = re.compile(
    rf"(?:EXPLAIN\b{_SPACE}(?:EXTENDED|CODEGEN|COST|FORMATTED|LOGICAL)?"
    rf"|DESC(?:RIBE)?\b{_SPACE}(?:QUERY|(?!TABLE\b))){_SPACE}(?={_QUERY_START})",
    _FLAGS,
)
_TABLE_LISTING = re.compile(rf"SHOW{_SPACE}(?:TABLES|VIEWS|TABLE{_SPACE}EXTENDED)\b", _FLAGS)
_INSERT = re.compile(
    r"INSERT\s+INTO\s+(?:TABLE\s+)?(?:reviews\b|`reviews`)\s*"
    r"(?:\((?P<names>\s*`?\w+`?\s*(?:,\s*`?\w+`?\s*)*)\)|(?P<by_name>BY\s+NAME\b))?(?P<query>.*)",
    _FLAGS,
)
_REQUIRED_COLUMNS = [*DECISION_KEY, "decision"]
_ALLOWED_STATEMENTS = "`shiftm3 sql` runs one query, DESCRIBE, SHOW, EXPLAIN or INSERT INTO reviews"


def strip_statement(text: str) -> str:
    """Remove leading whitespace and comments, and a trailing semicolon."""
    text = re.sub(rf"\A{_SPACE}", "", text, flags=re.DOTALL)
    return re.sub(r";\s*(--[^\n']*\s*)?\Z", "", text)


def is_table_listing(statement: str) -> bool:
    return bool(_TABLE_LISTING.match(statement))


def is_table_metadata_statement(statement: str) -> bool:
    """Return whether `statement` is a DESCRIBE, SHOW or EXPLAIN that contains no query."""
    return bool(_METADATA_STATEMENT.match(statement)) and not _QUERY_INSPECTION.match(statement)


def run_read_only(spark: SparkSession, statement: str) -> DataFrame:
    """Run a query, DESCRIBE, SHOW or EXPLAIN. Raise `UsageError` for any other statement."""
    if not _METADATA_STATEMENT.match(statement):
        return _run_query(spark, statement)
    if prefix := _QUERY_INSPECTION.match(statement):
        # EXPLAIN returns an analysis error as its result, so analyze the query to raise it.
        _ = _run_query(spark, statement[prefix.end() :]).schema
    return spark.sql(statement)


def parse_review_insert(spark: SparkSession, statement: str) -> DataFrame | None:
    """Return the unevaluated rows of an `INSERT INTO reviews`, or None for any other statement."""
    if not (insert := _INSERT.fullmatch(statement)):
        return None
    rows = _run_query(spark, strip_statement(insert["query"]))
    column_list = " ".join(rows.columns) if insert["by_name"] else insert["names"]
    names = re.findall(r"\w+", column_list.lower()) if column_list else REVIEWS.names
    has_valid_names = set(_REQUIRED_COLUMNS) <= set(names) <= set(REVIEWS.names)
    if not has_valid_names or not len(rows.columns) == len(names) == len(set(names)):
        raise UsageError(
            f"INSERT INTO reviews needs one value for each of {', '.join(REVIEWS.names)}, or a column"
            f" list that includes {', '.join(_REQUIRED_COLUMNS)}."
        )
    null_columns = (F.lit(None).alias(name) for name in REVIEWS.names if name not in names)
    return rows.toDF(*names).select("*", *null_columns)


def _run_query(spark: SparkSession, query: str) -> DataFrame:
    if not _QUERY.match(query):
        raise UsageError(f"{_ALLOWED_STATEMENTS}. Other statements could modify a table.")
    # Only a query is valid in parentheses, so Spark's parser rejects `WITH ... INSERT`.
    try:
        return spark.sql(f"({query}\n)")
    except ParseException as error:
        cause = str(error).strip().splitlines()[0].partition(" SQLSTATE")[0].rstrip(".")
        raise UsageError(f"{cause}. {_ALLOWED_STATEMENTS}.") from None
