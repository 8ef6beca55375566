"""The demo's preconditions and summary. `tests/deployment` runs the whole demo."""

import pytest
from chispa import assert_df_equality

from shiftm3.pipelines.demo import count_detections, require_demo_warehouse, select_top_flags
from shiftm3.schema.tables.ingest import PLANTED, RECORDS
from tests.support.cli import run_failing_cli


@pytest.fixture
def flags(spark):
    return spark.createDataFrame(
        [
            ("a", 9.04, "swapped", "b", [("qt",), ("block",), (None,), ("afib",), ("afib",)]),
            ("c", 5.0, "mismatch", None, []),
            ("d", 1.0, "mismatch", None, None),
        ],
        "record_id string, priority double, verdict string, related_record_id string,"
        " evidence array<struct<term string>>",
    )


@pytest.fixture
def injected_errors(spark):
    return spark.createDataFrame(
        [("a", "swap"), ("b", "swap"), ("e", "splice")], "record_id string, planted string"
    )


def test_demo_reuses_its_warehouse_after_vacuum_but_not_after_another_write(warehouse):
    records = warehouse[RECORDS]
    rows = records.create_dataframe([{"record_id": "a"}])
    warehouse[PLANTED].create()
    records.overwrite(rows)
    warehouse.spark.sql(f"VACUUM {records.location.sql}").collect()
    require_demo_warehouse(warehouse)

    records.append(rows)
    assert "that the demo did not create" in run_failing_cli(warehouse, "demo")
    assert records.read().count() == 2


def test_demo_rejects_source_table(warehouse):
    stderr = run_failing_cli(warehouse, "demo", overrides=["source.table=ecg"], exit_status=2)
    assert "source.table must be unset, got 'ecg'" in stderr


def test_count_detections_counts_missed_errors_and_false_flags(spark, flags, injected_errors):
    expected = spark.createDataFrame(
        [("swap", 2, 1), ("splice", 1, 0), (None, 2, 2)],
        "error_type string, total bigint, flagged bigint",
    )
    assert_df_equality(count_detections(flags, injected_errors), expected, ignore_nullable=True)


def test_select_top_flags_orders_by_priority(spark, flags, injected_errors):
    expected = spark.createDataFrame(
        [
            ("a", 9.0, "swapped", "b", "afib; block", "swap"),
            ("c", 5.0, "mismatch", None, "", "none"),
        ],
        "record_id string, priority double, verdict string, related_record_id string,"
        " terms string, error_type string",
    )
    actual = select_top_flags(flags, injected_errors, limit=2)
    assert_df_equality(actual, expected, ignore_nullable=True)
