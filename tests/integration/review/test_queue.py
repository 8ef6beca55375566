"""The DataFrame transformations of `review` and `status`."""

from datetime import UTC, date, datetime

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

from shiftm3.review.context import select_nearest_visits
from shiftm3.review.precision import count_decisions_by_band
from shiftm3.review.queue import (
    QueueFilter,
    sample_passed_records,
    select_open_cases,
    select_top_cases,
)
from shiftm3.schema.tables.review import CASES, REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES


def make_time(day):
    return datetime(2024, 1, day, 12, tzinfo=UTC)


@pytest.fixture
def build_table(warehouse):
    def build_table(schema, names, *rows):
        values = (dict(zip(names.split(), row, strict=True)) for row in rows)
        return warehouse[schema].create_dataframe({"content_hash": "h"} | row for row in values)

    return build_table


@pytest.fixture
def assert_rows(spark):
    def assert_rows(actual, schema, *rows):
        expected = spark.createDataFrame(rows, schema)
        assert_df_equality(actual, expected, ignore_row_order=True, ignore_nullable=True)

    return assert_rows


def test_swap_is_one_case_until_one_record_is_decided(build_table, assert_rows):
    flags = build_table(
        FLAGS,
        "record_id priority verdict related_record_id site event_time first_flagged_at",
        ("a", 10.0, "swapped", "b", "icu", make_time(5), make_time(9)),
        ("b", 90.0, "swapped", "a", "icu", make_time(4), make_time(9)),
        ("c", 80.0, "swapped", "d", "icu", make_time(4), make_time(9)),
        ("d", 70.0, "swapped", "c", "icu", make_time(4), make_time(9)),
        ("e", 5.0, "other_visit", "a", None, make_time(6), make_time(9)),
        ("f", 1.0, "mismatch", None, "icu", None, make_time(9)),
    )
    reviews = build_table(
        REVIEWS,
        "record_id content_hash decision",
        ("c", "h", " Dismissed"),
        ("e", "earlier text", "dismissed"),
        ("f", "h", "unsure"),
    )
    cases = select_open_cases(flags, reviews, QueueFilter("icu", date(2024, 1, 5)))
    assert_rows(
        cases.select(F.col("records.record_id").alias("ids"), "priority", "matches_filter"),
        "ids array<string>, priority double, matches_filter boolean",
        (["b", "a"], 90.0, True),
        (["d"], 70.0, False),
        (["e"], 5.0, False),
        (["f"], 1.0, True),
    )
    assert [case.case_id for case in select_top_cases(cases, 2).collect()] == ["a", "f"]


def test_sample_draws_passed_undecided_records_with_skipped_ones_first(build_table):
    passed = [(f"p{number}", "passed") for number in range(200)]
    scores = build_table(SCORES, "record_id status", *passed, ("f", "flagged"), ("u", "unscorable"))
    reviews = build_table(REVIEWS, "record_id decision", ("p0", "dismissed"))
    cases = build_table(
        CASES, "record_id sampled listed_at", ("p0", True, make_time(1)), ("p7", True, make_time(1))
    )

    first, second = (
        [row.record_id for row in sample_passed_records(scores, reviews, cases, 500).collect()]
        for _ in range(2)
    )
    assert first[0] == second[0] == "p7"
    assert sorted(first) == sorted(record_id for record_id, _ in passed[1:])
    assert first != second


def test_band_counts_include_corrected_errors_and_separate_the_sample(build_table, assert_rows):
    cases = build_table(
        CASES,
        "record_id sampled priority",
        ("corrected", False, 90.0),
        ("false_flag", False, 80.0),
        ("missed", True, None),
        ("clean", True, None),
        ("skipped", True, None),
    )
    flags = build_table(FLAGS, "record_id priority", ("false_flag", 3.0), ("inserted", 20.0))
    confirmed = [(name, "confirmed") for name in ("corrected", "missed", "inserted", "reported")]
    dismissed = [(name, "dismissed") for name in ("false_flag", "clean")]
    assert_rows(
        count_decisions_by_band(
            cases, flags, build_table(REVIEWS, "record_id decision", *confirmed, *dismissed)
        ),
        "band string, confirmed bigint, decided bigint, listed bigint",
        ("80 to 100", 1, 2, 2),
        ("10 to 50", 1, 1, 1),
        ("sample", 1, 2, 3),
    )


def test_nearest_visits_belong_to_the_same_subject(build_table, assert_rows):
    visits = [(f"v{number}", "s", make_time(number)) for number in (1, 8, 9, 10, 11, 12, 20)]
    others = [("undated", "s", None), ("x", None, make_time(10)), ("y", None, make_time(10))]
    scores = build_table(SCORES, "record_id subject_id event_time", *visits, *others)
    assert_rows(
        select_nearest_visits(scores, {"v10", "x"}),
        "record_id string, other_visit_count bigint, nearest_ids array<string>",
        ("v10", 7, ["v11", "v12", "v8", "v9"]),
    )
    assert select_nearest_visits(scores, {"v10"}, max_subject_records=7).isEmpty()
