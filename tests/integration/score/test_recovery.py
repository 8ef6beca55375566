"""Killed and overlapping runs."""

import contextlib

import pytest
from pyspark.sql import functions as F

from shiftm3.errors import ConcurrentRunError
from shiftm3.pipelines.score import job, scores_table
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.runs import read_previous_flags
from tests.support import builders
from tests.support.delta_log import SimulatedKill, kill_before_commit
from tests.support.scoring import assert_same_results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "expected_writes"),
    [
        ("full", ["scores", "flags", "runs"]),
        ("feed", ["scores", "flags_snapshot", "flags", "runs"]),
        ("comparison", ["pending", "scores", "flags_snapshot", "flags", "runs"]),
    ],
)
def test_score_recovers_after_kill_before_commit(
    unscored, demo_model, training_records, records, tmp_path, method, expected_writes
):
    # Recall is asserted, so this uses the unmodified recipe, not the abbreviated test model.
    harness = unscored
    builders.register_model(harness.warehouse, demo_model, training_records)
    if method != "full":
        harness.write_source(records[:500])
        harness.run_scoring()
    harness.write_source(records[{"full": 0, "feed": 500, "comparison": 495}[method] : 600])
    harness.run_sql(f"DELETE FROM $source WHERE record_id < '{records.record_id[20]}'")
    expected = harness.copy(tmp_path / "expected")
    with kill_before_commit(None) as writes:
        expected_run = expected.run_scoring()
    assert (expected_run.method, writes) == (method, expected_writes)

    for commit_index in range(len(writes)):
        killed = harness.copy(tmp_path / f"killed-{commit_index}")
        with pytest.raises(SimulatedKill), kill_before_commit(commit_index):
            killed.run_scoring()
        run = killed.run_scoring()

        assert_same_results(killed.warehouse, expected.warehouse)
        previous_ids = [
            sorted(read_previous_flags(side.warehouse).select("record_id").collect())
            for side in (killed, expected)
        ]
        assert previous_ids[0] == previous_ids[1]
        # The killed run's records still go through the drift checks.
        assert sum(site.record_count for site in run.sites.values()) >= 100
        assert run.swap_recall > 0.8


def test_second_run_on_local_disk_is_refused(harness):
    with acquire_lock(harness.warehouse, "score"), pytest.raises(ConcurrentRunError):
        harness.run_scoring()


def test_overtaken_run_fails_without_lock_and_next_run_repairs(harness, records, monkeypatch):
    harness.write_source(records[500:600])
    merge_changes = scores_table.merge_changes

    def run_other_job_then_merge(*arguments):
        monkeypatch.setattr(scores_table, "merge_changes", merge_changes)
        harness.run_sql(f"DELETE FROM $source WHERE record_id = '{records.record_id[550]}'")
        harness.run_scoring()
        merge_changes(*arguments)

    monkeypatch.setattr(job, "acquire_lock", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(scores_table, "merge_changes", run_other_job_then_merge)
    with pytest.raises(ConcurrentRunError):
        harness.run_scoring()
    assert harness.read(SCORES).groupBy("record_id").count().where(F.col("count") > 1).isEmpty()

    # An overtaken run can also leave rows that an older model scored.
    late_id = harness.read(SCORES).where("status = 'passed'").agg(F.max("record_id")).first()[0]
    harness.run_sql(
        f"UPDATE delta.`$warehouse/scores` SET basis = 'old' WHERE record_id = '{late_id}'"
    )
    harness.run_scoring()
    assert [run.status for run in harness.list_runs()] == ["ok", "failed", "ok", "ok"]
    harness.assert_equals_full_rescore()


def test_flags_that_another_run_wrote_before_checkpoint_are_rebuilt(harness, monkeypatch):
    flags, run_drift_checks = harness.warehouse[FLAGS], job.run_drift_checks

    def empty_flags_then_check(*arguments):
        flags.overwrite(flags.create_dataframe([]))
        return run_drift_checks(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(job, "run_drift_checks", empty_flags_then_check)
        harness.run_scoring("screen.partner_window_hours=1")
    run = harness.run_scoring("screen.partner_window_hours=1")
    assert flags.read().count() == run.totals.flagged > 0


def test_unexpected_failure_is_recorded_without_its_message(harness, monkeypatch):
    def fail(*_, **__):
        raise ValueError("MARKER")

    monkeypatch.setattr(job, "run_drift_checks", fail)
    with pytest.raises(ValueError, match="MARKER"):
        harness.run_scoring()
    run = harness.list_runs()[-1]
    assert (run.status, run.alerts, run.bookmark) == ("failed", ["ValueError"], None)
