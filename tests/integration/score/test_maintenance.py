"""The job's own weekly maintenance, and other jobs' maintenance of its tables."""

import json
import os

from shiftm3.pipelines.score import maintenance, scores_table
from shiftm3.schema.registry import TABLES
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.runs import read_previous_flags
from tests.support.delta_log import backdate_commits
from tests.support.frames import assert_rows

SCORES_SQL = "delta.`$warehouse/scores`"


def test_first_run_of_week_compacts_and_vacuums_and_retries_after_failure(harness, monkeypatch):
    scores = harness.warehouse[SCORES]
    scores.overwrite(scores.read().repartition(6))
    orphan_file = scores.location.local_directory / "part-orphan.parquet"
    orphan_file.touch()
    os.utime(orphan_file, (0, 0))
    harness.start_new_week()
    with monkeypatch.context() as patch:
        patch.setattr(maintenance, "_optimize_and_vacuum", lambda _: 1 / 0)
        run = harness.run_scoring()
    assert str(run.alerts[0]).startswith("failed upkeep: `scores`")
    assert run.checkpoint is not None
    assert scores.get_detail().numFiles > 8

    assert harness.run_scoring().status == "ok"
    assert (scores.get_detail().numFiles, scores.read().count()) == (2, 500)
    assert not orphan_file.exists()
    version = scores.get_version()
    assert (harness.run_scoring().method, scores.get_version()) == ("unchanged", version)


def test_maintenance_purges_deleted_record_from_derived_tables(harness, records, monkeypatch):
    deleted, kept = (row.record_id for row in harness.read(FLAGS).head(2))
    harness.run_sql(
        "CREATE OR REPLACE TEMP VIEW cohort AS"
        " SELECT 'other' AS record_id, 1700000000 AS event_time FROM $source"
    )
    origins = {
        name: json.dumps({"table": table, "columns": {"record_id": "record_id"}})
        for name, table in {"fit": str(harness.source_path), "study": "cohort"}.items()
    }
    stored_rows = {
        "splits": [{"record_id": id, "source": origins["fit"]} for id in (deleted, kept)],
        "stressors": [{"record_id": kept, "donor_id": id} for id in (deleted, kept)],
        "study_splits": [{"record_id": id, "source": origins["study"]} for id in (kept, "other")],
    }
    for name, rows in stored_rows.items():
        table = harness.warehouse[TABLES[name]]
        table.append(table.create_dataframe(rows))
    harness.run_sql(f"DELETE FROM $source WHERE record_id = '{deleted}'")
    harness.start_new_week()
    monkeypatch.setattr(maintenance, "_optimize_and_vacuum", lambda _: None)

    assert harness.run_scoring().status == "ok"

    assert_rows(harness.read(TABLES["splits"]), "record_id string", (kept,))
    assert_rows(harness.read(TABLES["stressors"]), "donor_id string", (kept,))
    assert_rows(harness.read(TABLES["study_splits"]), "record_id string", ("other",))
    previous_ids = {row.record_id for row in read_previous_flags(harness.warehouse).collect()}
    assert previous_ids & {kept, deleted} == {kept}


def test_checkpoint_holds_across_other_jobs_maintenance(harness, records, monkeypatch):
    harness.run_sql(f"ALTER TABLE {SCORES_SQL} SET TBLPROPERTIES (owner_team = 'platform')")
    harness.write_source(records[500:510])
    assert harness.run_scoring().method == "feed"
    harness.write_source(records[510:520])
    merge_changes = scores_table.merge_changes

    def optimize_then_merge(*arguments):
        harness.run_sql(f"OPTIMIZE {SCORES_SQL}")
        merge_changes(*arguments)

    monkeypatch.setattr(scores_table, "merge_changes", optimize_then_merge)
    run = harness.run_scoring()
    assert (run.method, run.scored_count) == ("feed", 10)

    harness.run_sql(f"VACUUM {SCORES_SQL}", "OPTIMIZE $source")
    flags_version = harness.warehouse[FLAGS].get_version()
    assert harness.run_scoring().method == "unchanged"
    assert harness.warehouse[FLAGS].get_version() == flags_version


def test_previous_flags_are_readable_after_any_pause(harness, records):
    def read_ids(rows):
        return {row.record_id for row in rows.collect()}

    before = read_ids(harness.read(FLAGS))
    assert read_previous_flags(harness.warehouse).isEmpty()
    harness.write_source(records[500:800])
    backdate_commits(
        harness.directory / "warehouse/flags", days=1
    )  # as a copy of the warehouse does
    harness.run_scoring()
    backdate_commits(harness.directory / "warehouse/flags", days=30)
    assert (
        read_ids(read_previous_flags(harness.warehouse)) == before < read_ids(harness.read(FLAGS))
    )
