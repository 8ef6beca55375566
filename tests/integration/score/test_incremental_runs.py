"""Later runs score only what changed, and end with the tables of a full rescore."""

import numpy as np
from pyspark.sql import functions as F

from shiftm3.config.settings import load_settings
from shiftm3.pipelines.score import scores as scores_module
from shiftm3.pipelines.score.job import run_scoring
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.warehouse import Warehouse
from tests.support import builders


def test_random_changes_end_equal_to_full_rescore(harness, records):
    rng, initial = np.random.default_rng(0), records[:500]

    def choose_rows(count):
        return f"record_id IN {tuple(map(str, rng.choice(initial.record_id, count)))}"

    def insert_records():
        added = records[500:].sample(150, random_state=rng)
        harness.write_source(added.assign(record_id=added.record_id + f"-{rng.integers(1e9)}"))

    write, run_sql = harness.write_source, harness.run_sql
    changes = {
        "insert": insert_records,
        "duplicate": lambda: write(initial.sample(3, random_state=rng)),
        "conflict": lambda: write(
            initial.sample(3, random_state=rng).assign(report="Sinus rhythm")
        ),
        "no id": lambda: write(records[:2].assign(record_id=None)),
        "update": lambda: run_sql(
            f"UPDATE $source SET report = 'Atrial flutter' WHERE {choose_rows(4)}"
        ),
        "refile": lambda: run_sql(
            f"UPDATE $source SET subject_id = 'p1', site = NULL WHERE {choose_rows(40)}"
        ),
        "delete": lambda: run_sql(f"DELETE FROM $source WHERE {choose_rows(60)}"),
        "overwrite": lambda: write(records.sample(1100, random_state=rng), "overwrite"),
    }
    nights = [
        (["insert", "update", "delete", "no id"], "feed"),
        (["duplicate", "conflict", "refile"], "comparison"),
        (["insert", "overwrite"], "comparison"),  # it keeps one row of a duplicated id
        (["update", "delete", "insert", "refile"], "feed"),
    ]
    for index, (names, expected_method) in enumerate(nights):
        for name in names:
            changes[name]()
        run = harness.run_scoring()
        assert run.method == expected_method
        source = harness.spark.read.format("delta").load(str(harness.source_path))
        assert run.source_row_count == run.totals.with_id + run.totals.without_id == source.count()
        if index % 2:
            harness.assert_equals_full_rescore()
    assert {"swapped", "mismatch"} <= {row.verdict for row in harness.read(FLAGS).collect()}


def test_unchanged_rows_are_not_scored_again(harness, records):
    flags = harness.read(FLAGS).orderBy("record_id").collect()
    run = harness.run_scoring()
    assert (run.method, run.scored_count) == ("unchanged", 0)
    harness.write_source(records[:500], "overwrite")
    run = harness.run_scoring()
    assert (run.method, run.scored_count) == ("feed", 0)
    assert harness.read(FLAGS).orderBy("record_id").collect() == flags


def test_new_rate_scores_only_records_whose_status_changes(harness):
    def read_first_flagged_times():
        return set(harness.read(FLAGS).select("record_id", "first_flagged_at").collect())

    before = read_first_flagged_times()
    run = harness.run_scoring("screen.false_flag_rate=0.1")
    assert run.scored_count == run.totals.flagged - len(before) > 20
    assert before < read_first_flagged_times()


def test_new_model_scores_all_records_and_keeps_confirmed_errors(
    harness, records, paper_model, training_records
):
    first_run, reviews = harness.list_runs()[0], harness.warehouse[REVIEWS]
    passed = harness.read(SCORES).orderBy(F.desc("p_value")).first()
    reviews.append(reviews.create_dataframe([passed.asDict() | {"decision": "confirmed"}]))

    def read_confirmed_flags():
        confirmed = harness.read(FLAGS).where("decision = 'confirmed'")
        return confirmed.select("record_id", "model_version").collect()

    assert harness.run_scoring().scored_count == 0
    assert read_confirmed_flags() == [(passed.record_id, 1)]

    builders.register_model(harness.warehouse, paper_model, training_records)
    harness.write_source(records[500:520])
    run = harness.run_scoring()
    assert (run.model_version, run.scored_count, run.false_flag_rate) == (2, 520, 0.05)
    assert sum(site.record_count for site in run.sites.values()) == 20
    assert read_confirmed_flags() == [(passed.record_id, 2)]
    expected = paper_model.screen_pairs(records.interpretation[:1], records.report[:1], 0)
    stored = harness.read(SCORES).where(F.col("record_id") == records.record_id[0]).first()
    assert stored.conflict_score == expected.conflict_score[0]

    harness.write_source(records[:500], "overwrite")
    run = harness.run_scoring("screen.model_version=1")
    assert (run.model_version, run.totals.flagged) == (1, first_run.records_flagged)


def test_catalog_warehouse_uses_feed_and_scores_each_record_once(
    spark, tmp_path, records, default_model, training_records, monkeypatch
):
    scored_count, build_scorer = (
        spark.sparkContext.accumulator(0),
        scores_module._build_batch_scorer,
    )

    def build_counting_scorer(*arguments):
        score_batch = build_scorer(*arguments)
        return lambda *texts: scored_count.add(len(texts[0])) or score_batch(*texts)

    monkeypatch.setattr(scores_module, "_build_batch_scorer", build_counting_scorer)
    spark.sql(f"CREATE SCHEMA nightly LOCATION '{tmp_path}'")
    warehouse = Warehouse(spark, "spark_catalog.nightly")
    builders.register_model(warehouse, default_model, training_records)
    methods = []
    for batch in (records[:100], records[100:150]):
        warehouse[RECORDS].append(builders.to_spark_records(spark, batch))
        methods.append(run_scoring(warehouse, load_settings()).method)
    assert methods == ["full", "feed"]
    assert scored_count.value == warehouse[SCORES].read().count() == 150
