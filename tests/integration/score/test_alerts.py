import numpy as np

from shiftm3.schema.tables.score import SCORES
from tests.support import builders
from tests.support.cli import run_failing_cli


def list_alerts(run):
    return [alert.name for alert in run.alerts]


def test_shifted_join_alerts_after_writing_and_repeats_until_corrected(harness, records):
    added = records[500:600].sample(frac=1, random_state=0)
    harness.write_source(added.assign(report=np.roll(added.report, 1)))
    source = f"source.table={harness.source_path}"

    message = run_failing_cli(harness.warehouse, "score", overrides=[source], exit_status=3)
    assert "alert: shifted join" in message
    assert harness.read(SCORES).count() == 600
    assert list_alerts(harness.run_scoring()) == ["shifted join"]
    harness.write_source(records[:600], "overwrite")
    assert list_alerts(harness.run_scoring()) == []

    runs = harness.list_runs()
    assert [run.status for run in runs] == ["ok", "alert", "alert", "ok"]
    assert runs[1].flag_rate > 0.6
    assert sum(site.records for site in runs[1].sites) == 100


def test_silent_source_alert_follows_current_setting(harness):
    assert list_alerts(harness.run_scoring("screen.max_silent_days=1e-7")) == ["silent source"]
    assert list_alerts(harness.run_scoring()) == []


def test_shrunken_source_removes_nothing_until_allowed(harness, records):
    harness.write_source(records[:200], "overwrite")
    assert list_alerts(harness.run_scoring()) == ["shrunken source"]
    assert harness.read(SCORES).count() == 500
    run = harness.run_scoring("screen.allow_shrink=true")
    assert (run.status, run.source_row_count, harness.read(SCORES).count()) == ("ok", 200, 200)


def test_new_template_alerts_until_model_is_trained_on_it(
    unscored, records, paper_model, training_records
):
    changed = records[:200].assign(report=records.report[:200] + " qq ww zz xx vv kk jj")
    unscored.write_source(changed)
    for baseline_records in (training_records, changed):
        assert list_alerts(unscored.run_scoring()) == ["new template"]
        builders.register_model(unscored.warehouse, paper_model, baseline_records)
    assert list_alerts(unscored.run_scoring()) == []
    assert list_alerts(unscored.run_scoring("screen.model_version=1")) == ["new template"]


def test_ids_set_to_null_in_place_alert(harness, records):
    harness.run_sql(
        f"UPDATE $source SET record_id = NULL WHERE record_id < '{records.record_id[30]}'"
    )
    (alert,) = harness.run_scoring().alerts
    assert str(alert).startswith("missing ids: 30 more rows have no record_id")
