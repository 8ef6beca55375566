"""A view has no versions, so it can change between two reads of one run."""

import pytest

from shiftm3.errors import SourceChangedError
from shiftm3.pipelines.score import changes as changes_module
from shiftm3.schema.tables.score import FLAGS, SCORES
from tests.support.cli import run_failing_cli
from tests.support.delta_log import backdate_commits

VIEW = "source.table=ecg_view"


@pytest.fixture(autouse=True)
def create_view(harness):
    harness.run_sql("CREATE OR REPLACE TEMP VIEW ecg_view AS SELECT * FROM $source")


def test_view_changed_after_comparison_fails_and_next_run_succeeds(harness, records, monkeypatch):
    harness.write_source(records[10:520], "overwrite")
    detect_changes = changes_module.detect_changes_by_hash

    def detect_then_change_view(*arguments):
        changes = detect_changes(*arguments)
        harness.write_source(records[10:515], "overwrite")
        return changes

    with monkeypatch.context() as patch:
        patch.setattr(changes_module, "detect_changes_by_hash", detect_then_change_view)
        with pytest.raises(SourceChangedError):
            harness.run_scoring(VIEW)
    assert harness.read(SCORES).count() == 500

    run = harness.run_scoring(VIEW)
    assert (run.source_version, run.scored_count, run.source_row_count) == (None, 15, 505)


def test_view_emptied_after_count_restores_scores_even_after_a_month(harness, monkeypatch):
    flag_count, detect_changes = harness.read(FLAGS).count(), changes_module.detect_changes_by_hash
    backdate_commits(harness.directory / "warehouse", days=30)

    def empty_view_then_detect(*arguments):
        harness.run_sql("DELETE FROM $source")
        return detect_changes(*arguments)

    monkeypatch.setattr(changes_module, "detect_changes_by_hash", empty_view_then_detect)
    with pytest.raises(SourceChangedError):
        harness.run_scoring(VIEW)
    assert harness.read(FLAGS).count() == flag_count > 0
    assert harness.read(SCORES).count() == 500


def test_failed_cast_in_view_does_not_print_or_store_value(harness, capfd):
    harness.run_sql(
        "CREATE OR REPLACE TEMP VIEW ecg_view AS SELECT * EXCEPT (site),"
        " cast(concat('MARKER', site) AS int) AS site FROM $source"
    )
    message = run_failing_cli(harness.warehouse, "score", overrides=[VIEW])
    assert "CAST_INVALID_INPUT" in message
    failed_run = harness.list_runs()[-1]
    assert failed_run.status == "failed"
    assert "MARKER" not in "".join([message, *capfd.readouterr(), *failed_run.alerts])
