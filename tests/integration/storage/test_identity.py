from pyspark.sql import functions as F

from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.storage.identity import (
    add_hashes,
    clear_oversized_subjects,
    compute_content_hash,
    deduplicate_records,
)
from tests.support.frames import assert_rows


def test_deduplicate_records_collapses_equal_rows_and_nulls_differing_ones(spark):
    rows = [
        ("equal", "p", None, None, "a", "b"),
        ("equal", "p", None, None, "a", "b"),
        ("moved", None, None, None, "a", None),
        ("moved", None, None, None, None, "a"),
        ("refiled", "p", None, None, "a", "b"),
        ("refiled", "q", None, None, "a", "b"),
        ("single", None, None, None, None, "b"),
    ]
    assert_rows(
        deduplicate_records(add_hashes(spark.createDataFrame(rows, RECORDS.ddl))),
        "record_id string, subject_id string, report string, source_rows bigint, rows_differ boolean",
        ("equal", "p", "b", 2, False),
        ("moved", None, None, 2, True),
        ("refiled", None, None, 2, True),
        ("single", None, "b", 1, False),
    )


def test_clear_oversized_subjects_keeps_subjects_at_the_limit(spark):
    ddl = "record_id int, subject_id string"
    rows = spark.createDataFrame(list(enumerate(["cart", "cart", "cart", "p", "p", None])), ddl)
    expected = enumerate([None, None, None, "p", "p", None])
    assert_rows(clear_oversized_subjects(rows, 2), ddl, *expected)


def test_content_hash_of_stored_decisions_is_stable(spark):
    content_hash = compute_content_hash(F.lit("Sinus rhythm"), F.lit("Normal ECG"))
    assert spark.range(1).select(content_hash).first()[0] == "a075c455fa3bf472"
