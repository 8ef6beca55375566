"""The DataFrame transformations of the nightly job, on literal tables."""

from datetime import UTC, datetime

import pytest
from pyspark.sql import functions as F

from shiftm3.config.settings import ScreenSettings
from shiftm3.pipelines.score.change_feed import ChangeFeedUnusableError, reduce_change_feed
from shiftm3.pipelines.score.comparison import compare_hashes
from shiftm3.pipelines.score.flags import add_first_flagged_at, build_flags
from shiftm3.pipelines.score.purge import find_deleted_ids
from shiftm3.pipelines.score.relations import find_relations
from shiftm3.pipelines.score.scores import score_records
from shiftm3.pipelines.score.scores_table import keep_first_scored_at
from shiftm3.pipelines.score.statistics import aggregate_by_site
from shiftm3.storage.identity import add_hashes, mark_records_unique
from tests.support import builders
from tests.support.frames import assert_rows

MONDAY, TUESDAY = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, tzinfo=UTC)


def test_compare_hashes_finds_new_changed_deleted_and_outdated_ids(spark):
    source = spark.createDataFrame(
        [
            ("same", 1),
            ("new", 2),
            ("edited", 3),
            ("twin", 4),
            ("twin", 4),
            ("old model", 5),
            ("new rate", 6),
            ("unscorable", 7),
        ],
        "record_id string, row_hash bigint",
    )
    scores = spark.createDataFrame(
        [
            ("same", 1, 1, "passed", 0.5, "current"),
            ("edited", 0, 1, "passed", 0.5, "current"),
            ("twin", 4, 1, "passed", 0.5, "current"),
            ("old model", 5, 1, "passed", 0.5, "earlier"),
            ("new rate", 6, 1, "passed", 0.05, "current"),
            ("unscorable", 7, 1, "unscorable", None, "current"),
            ("deleted", 8, 1, "flagged", 0.01, "current"),
        ],
        "record_id string, row_hash long, source_rows long, status string, p_value double, basis string",
    )
    assert_rows(
        compare_hashes(source, scores, rate=0.1, model_key="current"),
        "record_id string, row_hash bigint, source_rows bigint",
        *[("new", 2, 1), ("edited", 3, 1), ("twin", 4, 2), ("old model", 5, 1), ("new rate", 6, 1)],
        ("deleted", None, None),
    )


def build_feed(spark, *rows):
    feed = spark.createDataFrame(list(rows), "record_id string, report string, sign int")
    nulls = dict.fromkeys(["subject_id", "event_time", "site", "interpretation"], F.lit(None))
    return add_hashes(feed.withColumns({name: null.cast("string") for name, null in nulls.items()}))


def test_reduce_change_feed_keeps_net_effect(spark):
    feed = build_feed(
        spark,
        ("inserted", None, 1),
        *[("updated", "a", -1), ("updated", "b", 1), ("updated", "b", -1), ("updated", "c", 1)],
        *[("rewritten", "a", -1), ("rewritten", "a", 1)],
        *[("transient", "a", 1), ("transient", "a", -1)],
        ("deleted", "a", -1),
    )
    stored = [("updated", 1), ("rewritten", 1), ("deleted", 1)]
    scores = spark.createDataFrame(stored, "record_id string, source_rows bigint")

    changes = reduce_change_feed(feed, scores, row_count_increase=0)

    assert_rows(
        changes.records, "record_id string, report string", ("inserted", None), ("updated", "c")
    )
    assert_rows(changes.removed_ids, "record_id string", ("deleted",))
    assert changes.id_count == 3


@pytest.mark.parametrize(("increase", "reason"), [(2, "row count"), (1, "other rows")])
def test_reduce_change_feed_refuses_incomplete_feed(spark, increase, reason):
    scores = spark.createDataFrame([("a", 1)], "record_id string, source_rows bigint")
    with pytest.raises(ChangeFeedUnusableError, match=reason):
        reduce_change_feed(build_feed(spark, ("a", "text", 1)), scores, increase)


def test_build_flags_adds_verdict_priority_and_decision(spark):
    scores = spark.createDataFrame(
        [
            ("swap", "flagged", 0.2, False),
            ("visit", "flagged", 0.2, False),
            ("half", "flagged", 0.2, True),
            ("edited", "flagged", 0.2, False),
            ("missed", "unscorable", None, None),
            ("clean", "passed", 0.1, False),
        ],
        "record_id string, status string, mismatch_probability double, is_partial boolean",
    ).withColumns({"content_hash": F.lit("now"), "evidence": F.lit("[]")})
    relations = spark.createDataFrame(
        [("swap", "swapped", "x"), ("visit", "other_visit", "y")],
        "record_id string, verdict string, related_record_id string",
    )
    reviews = spark.createDataFrame(
        [
            ("half", "now", "dismissed", MONDAY),
            ("edited", "before", "dismissed", MONDAY),
            ("missed", "now", "confirmed", None),
            ("clean", "now", "dismissed", MONDAY),
        ],
        "record_id string, content_hash string, decision string, decided_at timestamp",
    )
    assert_rows(
        build_flags(scores, relations, reviews).withColumn("priority", F.round("priority", 1)),
        "record_id string, verdict string, related_record_id string, priority double, decision string",
        ("swap", "swapped", "x", 71.4, None),
        ("visit", "other_visit", "y", 1.2, None),
        ("half", "partial", None, 20.0, "dismissed"),
        ("edited", "mismatch", None, 20.0, None),
        ("missed", "mismatch", None, 0.0, "confirmed"),
    )


def test_first_flagged_at_is_kept_until_texts_change(spark):
    keys = "record_id string, content_hash string"
    flags = spark.createDataFrame([("same", "a"), ("edited", "b"), ("new", "a")], keys)
    ddl = f"{keys}, first_flagged_at timestamp"
    stored = spark.createDataFrame([("same", "a", MONDAY), ("edited", "a", MONDAY)], ddl)
    expected = [("same", "a", MONDAY), ("edited", "b", TUESDAY), ("new", "a", TUESDAY)]
    assert_rows(add_first_flagged_at(flags, stored, TUESDAY), ddl, *expected)


def test_first_scored_at_is_kept_until_record_changes(spark):
    ddl = "record_id string, row_hash bigint, first_scored_at timestamp"
    scored = spark.createDataFrame([("same", 1, TUESDAY), ("edited", 2, TUESDAY)], ddl)
    stored = spark.createDataFrame([("same", 1, MONDAY), ("edited", 1, MONDAY)], ddl)
    assert_rows(
        keep_first_scored_at(scored, stored), ddl, ("same", 1, MONDAY), ("edited", 2, TUESDAY)
    )


def test_aggregate_by_site_separates_new_records(spark):
    scores = spark.createDataFrame(
        [
            ("icu", True, "flagged", 0.25, 1, "this"),
            ("icu", True, "unscorable", None, 1, "killed"),
            (None, True, "unscorable", None, 2, "this"),
            ("icu", False, "passed", 0.5, 1, "earlier"),
        ],
        "site string, is_new boolean, status string, report_unknown_share float, source_rows bigint,"
        " run_id string",
    ).withColumn("interpretation_unknown_share", F.lit(0.0))
    assert_rows(
        aggregate_by_site(scores, "this", F.col("is_new")),
        "site string, records long, flagged long, unscorable long, report_empty long,"
        " report_unknown double, source_rows long, scored long",
        ("icu", 2, 1, 1, 1, 0.25, 2, 1),
        ("", 1, 0, 1, 0, 0.0, 2, 1),
        (None, 1, 0, 0, 0, 0.5, 1, 0),
    )


def test_find_deleted_ids_returns_each_id_once(spark):
    rows = spark.createDataFrame([("kept",), ("gone",), ("gone",), (None,)], "donor_id string")
    current_ids = spark.createDataFrame([("kept",)], "record_id string")
    assert_rows(find_deleted_ids(rows, "donor_id", current_ids), "record_id string", ("gone",))


def score_frame(spark, model, records, rate):
    rows = mark_records_unique(add_hashes(builders.to_spark_records(spark, records)))
    constants = {"run_id": "run", "basis": "model", "first_scored_at": MONDAY}
    return score_records(rows, model, rate, 0.001, **constants).localCheckpoint()


def test_swaps_under_an_oversized_subject_id_are_not_other_visits(spark, default_model, records):
    scores = score_frame(spark, default_model, records.assign(subject_id="CART-1"), rate=0.01)
    planted = set(records.record_id[records.planted == "swap"])

    def list_verdicts(settings):
        relations = find_relations(scores, 2000, default_model.matcher, settings).collect()
        return [row.verdict for row in relations if row.record_id in planted]

    assert set(list_verdicts(ScreenSettings(max_subject_records=None))) == {"other_visit"}
    verdicts = list_verdicts(ScreenSettings())
    assert set(verdicts) == {"swapped"}
    assert len(verdicts) > len(planted) / 2


def test_relations_span_arrow_batches_without_times_or_sites(spark, default_model, records):
    """pandas 3 concatenates string columns into chunked arrays, which mapInPandas rejects."""
    partners = records.index.to_numpy() ^ 1
    swapped = records.assign(
        report=records.report[partners].to_numpy(), subject_id=None, event_time=None, site=None
    )
    scores = score_frame(spark, default_model, swapped, rate=0.3)
    assert scores.where("status = 'flagged'").count() > 1500

    relations = find_relations(scores, 2000, default_model.matcher, ScreenSettings()).collect()

    partner_ids = {row.record_id: row.related_record_id for row in relations}
    assert len(partner_ids) > 100
    assert all(partner_ids[partner] == own for own, partner in partner_ids.items())
