"""`INSERT INTO reviews` through the `sql` command."""

from datetime import UTC, datetime

import pytest

from shiftm3.commands.sql import run_sql
from shiftm3.errors import InputError, UsageError
from shiftm3.review import recording
from shiftm3.review.decisions import select_latest_decisions
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.score import FLAGS

SELECT_KEYS = "BY NAME SELECT record_id, content_hash"
CONFIRM = f"{SELECT_KEYS}, 'confirmed' AS decision"
IN_ONE_MINUTE = "current_timestamp() + INTERVAL 1 MINUTE"


@pytest.mark.parametrize(
    ("clause", "error_type", "message"),
    [
        ("VALUES ('a', 'b', 'confirmed')", UsageError, "one value for each"),
        ("VALUES ('a', 'b', 'confirmed', NULL, NULL, NULL)", InputError, "1 of 1 rows, decision"),
        (
            f"{SELECT_KEYS}, 'yes' AS decision FROM flags LIMIT 2",
            InputError,
            "2 of 2 rows, decision",
        ),
        (
            f"{CONFIRM}, {IN_ONE_MINUTE} AS decided_at FROM flags LIMIT 3",
            InputError,
            "3 of 3.*future",
        ),
        (
            f"{CONFIRM}, 1800000000000 AS decided_at FROM flags LIMIT 1",
            InputError,
            "1 of 1.*future",
        ),
        (f"{CONFIRM} FROM flags LIMIT 4", InputError, "limit of 3 rows"),
    ],
)
def test_invalid_insert_writes_nothing(
    writable_warehouse, settings, monkeypatch, clause, error_type, message
):
    monkeypatch.setattr(recording, "MAX_DECISION_ROWS", 3)
    with pytest.raises(error_type, match=message):
        run_sql(writable_warehouse, settings, f"insert into reviews {clause};")
    assert writable_warehouse[REVIEWS].read_or_empty().isEmpty()


def test_insert_without_rows_succeeds(scored_warehouse, settings, capsys):
    run_sql(scored_warehouse, settings, f"INSERT INTO reviews {CONFIRM} FROM flags WHERE false")
    assert "Rows added to reviews: 0." in capsys.readouterr().out


def test_insert_evaluates_query_once_without_cache(
    writable_warehouse, settings, capsys, monkeypatch
):
    """Unlike rand(), whose seed is fixed by analysis, Math.random differs on each evaluation."""
    for method in ("cache", "persist", "checkpoint", "localCheckpoint"):  # as on serverless compute
        monkeypatch.setattr(type(writable_warehouse.spark.range(0)), method, None)
    condition = "double(reflect('java.lang.Math', 'random')) < 0.5"
    accumulator = writable_warehouse.spark.sparkContext.accumulator(0)
    writable_warehouse.spark.udf.register("count_call", lambda note: accumulator.add(1) or note)
    query = f"{CONFIRM}, count_call(status) AS note FROM scores WHERE {condition}"
    run_sql(writable_warehouse, settings, f"INSERT INTO reviews {query}")

    row_count = writable_warehouse[REVIEWS].read().count()
    assert 800 < row_count < 1200
    assert accumulator.value == row_count
    assert f"Rows added to reviews: {row_count:,}." in capsys.readouterr().out


def test_insert_keeps_explicit_times_and_supersedes_stored_future_time(
    writable_warehouse, settings
):
    first, second = writable_warehouse[FLAGS].read().head(2)
    reviews = writable_warehouse[REVIEWS]
    future_review = {"decision": "confirmed", "decided_at": datetime(2200, 1, 1, tzinfo=UTC)}
    reviews.append(reviews.create_dataframe([first.asDict() | future_review]))
    run_sql(
        writable_warehouse,
        settings,
        "INSERT INTO reviews (record_id, content_hash, decision, decided_at) VALUES"
        f" ('{first.record_id}', '{first.content_hash}', 'dismissed', NULL),"
        f" ('{second.record_id}', '{second.content_hash}', ' Confirmed', '2024-01-02 03:04:05.678901')",
    )

    latest = dict(select_latest_decisions(reviews.read()).select("record_id", "decision").collect())
    assert latest == {first.record_id: "dismissed", second.record_id: "confirmed"}
    times = (
        reviews.read().where(f"record_id = '{second.record_id}'").selectExpr("string(decided_at)")
    )
    assert times.collect() == [("2024-01-02 03:04:05.678901",)]
