"""Validate new decisions and append them to `reviews`, from a CSV file or from a query.

`reviews` is append-only, so every row is validated before it is written. No decision may be dated
in the future, because it would take precedence over the decisions made until then.
"""

import time

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.errors import InputError
from shiftm3.review.cases import append_decided_flags
from shiftm3.review.decisions import select_valid_reviews
from shiftm3.review.decisions_file import MAX_DECISION_ROWS, read_decisions
from shiftm3.review.reconcile import ImportResult, ReviewRow, list_candidate_ids, reconcile_entries
from shiftm3.schema.tables.review import DECISION_KEY, DECISIONS, REVIEWS
from shiftm3.schema.tables.score import SCORES
from shiftm3.storage.table import conform_to_schema
from shiftm3.storage.warehouse import Warehouse

_REVIEW_ROW_DDL = (
    "record_id string, content_hash string, decision string, reviewer string, note string,"
    " decided_at_micros bigint"
)


def import_decisions_file(warehouse: Warehouse, path: str, encoding: str) -> ImportResult:
    """Append the file's new, valid decisions in one commit, and report on its other rows.

    Only the scores and reviews of the records in the file are collected to the driver.
    """
    entries, parse_errors = read_decisions(path, encoding)
    scores = warehouse[SCORES].read_required("score")
    id_rows = list({(record_id,) for entry in entries for record_id in list_candidate_ids(entry)})
    ids = F.broadcast(warehouse.spark.createDataFrame(id_rows, "record_id string"))
    scored_keys = scores.join(ids, "record_id", "left_semi").select(*DECISION_KEY).collect()
    history = (
        select_valid_reviews(warehouse[REVIEWS].read_or_empty())
        .join(ids, "record_id", "left_semi")
        .withColumn("decided_at_micros", F.coalesce(F.unix_micros("decided_at"), F.lit(0)))
        .select(*ReviewRow._fields)
        .collect()
    )
    result = reconcile_entries(
        entries,
        {row.record_id: row.content_hash for row in scored_keys},
        [ReviewRow(*row) for row in history],
        now_micros=time.time_ns() // 1000,
    )
    result.errors += parse_errors
    if result.new_rows:
        new_rows = warehouse.spark.createDataFrame(result.new_rows, _REVIEW_ROW_DDL)
        _append_reviews(warehouse, new_rows)
    return result


def insert_reviews(warehouse: Warehouse, query_rows: DataFrame) -> int:
    """Append all of `query_rows`, or none if any is invalid, and return the row count.

    `query_rows` has the columns of `reviews`. A null `decided_at` makes a row the latest decision.
    """
    scores = warehouse[SCORES].read_required("score")
    collected = _collect_reviews(conform_to_schema(query_rows, REVIEWS))
    if not (row_count := collected.num_rows):
        return 0
    valid_rows = select_valid_reviews(warehouse.spark.createDataFrame(collected))
    now_micros = F.unix_micros(F.current_timestamp())
    valid_count, future_count = (
        valid_rows.join(scores, DECISION_KEY, "left_semi")
        .agg(F.count("*"), F.count_if(F.col("decided_at_micros") > now_micros))
        .head(1)[0]
    )
    if valid_count < row_count:
        raise InputError(
            f"Nothing was inserted: in {row_count - valid_count:,} of {row_count:,} rows, decision is"
            f" not {' or '.join(DECISIONS)}, or record_id and content_hash are not in `scores`."
        )
    if future_count:
        raise InputError(
            f"Nothing was inserted: in {future_count:,} of {row_count:,} rows, decided_at is in the"
            " future. Times without an offset are UTC. Omit decided_at to use the current time."
        )
    # Another SQL client may have stored a future time, which the new decision must supersede.
    latest_times = (
        warehouse[REVIEWS]
        .read_or_empty()
        .groupBy(*DECISION_KEY)
        .agg(F.max(F.unix_micros("decided_at")).alias("latest_micros"))
    )
    default_micros = F.greatest(now_micros, F.col("latest_micros") + 1)
    dated_rows = valid_rows.join(latest_times, DECISION_KEY, "left").withColumn(
        "decided_at_micros", F.coalesce("decided_at_micros", default_micros)
    )
    _append_reviews(warehouse, dated_rows)
    return row_count


def _collect_reviews(reviews: DataFrame) -> pa.Table:
    """Evaluate `reviews` once, and return its rows with the fields of `ReviewRow`.

    A non-deterministic query would otherwise give different rows to the validation and the write.
    The rows pass through the driver because serverless compute has no cache or checkpoint.
    """
    rows = reviews.withColumn("decided_at_micros", F.unix_micros("decided_at"))
    table = rows.select(*ReviewRow._fields).limit(MAX_DECISION_ROWS + 1).toArrow()
    if table.num_rows > MAX_DECISION_ROWS:
        raise InputError(
            f"Nothing was inserted: the query exceeds the limit of {MAX_DECISION_ROWS:,} rows."
        )
    return table


def _append_reviews(warehouse: Warehouse, rows: DataFrame) -> None:
    """Append rows with the fields of `ReviewRow`, and store the decided flags' priorities."""
    decided_at = F.timestamp_micros("decided_at_micros")
    warehouse[REVIEWS].append(rows.withColumn("decided_at", decided_at).coalesce(1))
    append_decided_flags(warehouse)
