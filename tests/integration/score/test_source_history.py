"""Sources whose history, schema or files changed in ways that the change feed does not show."""

import logging
import shutil

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

from shiftm3.config.settings import SparkSettings, load_settings
from shiftm3.errors import InputError
from shiftm3.pipelines.score.changes import detect_changes
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.schema.tables.score import SCORES
from shiftm3.spark.session import open_session
from shiftm3.storage.readable_table import ReadableTable
from shiftm3.storage.run_summary import RunSummary
from shiftm3.storage.source import Source
from tests.support import builders
from tests.support.delta_log import backdate_commits
from tests.support.frames import assert_rows

SET_FEED = "ALTER TABLE $source SET TBLPROPERTIES (delta.enableChangeDataFeed = {})"


def open_context(harness, *overrides):
    settings = load_settings(overrides=[f"source.table={harness.source_path}", *overrides])
    return ScoringContext.open(harness.warehouse, settings, RunSummary.start())


def detect(harness):
    context = open_context(harness)
    return detect_changes(context, context.source.count_rows())


def edit_record(harness, record_id):
    harness.run_sql(f"UPDATE $source SET site = 'moved' WHERE record_id = '{record_id}'")


def interrupt_feed(harness, record_id):
    harness.run_sql(SET_FEED.format("false"))
    edit_record(harness, record_id)
    harness.run_sql(SET_FEED.format("true"))


def vacuum_feed(harness, record_id):
    edit_record(harness, record_id)
    shutil.rmtree(harness.source_path / "_change_data")


def recreate_source(harness, record_id):
    records = harness.spark.read.format("delta").load(str(harness.source_path)).toPandas()
    records.loc[records.record_id == record_id, "site"] = "moved"
    shutil.rmtree(harness.source_path)
    harness.write_source(records.assign(event_time=records.event_time.dt.tz_localize("UTC")))


@pytest.mark.parametrize(
    ("change_source", "reason"),
    [(interrupt_feed, "not enabled"), (vacuum_feed, "vacuumed"), (recreate_source, "changed")],
)
def test_unusable_feed_falls_back_to_comparison_and_logs_why(
    harness, records, caplog, change_source, reason
):
    change_source(harness, records.record_id[0])
    with caplog.at_level(logging.INFO, "shiftm3"):
        changes = detect(harness)
    assert changes.method == "comparison"
    assert_rows(
        changes.change_set.records, "record_id string, site string", (records.record_id[0], "moved")
    )
    assert any("feed is not used" in line and reason in line for line in caplog.messages)


def test_feed_older_than_retention_falls_back_to_comparison(unscored, records, caplog):
    unscored.write_source(records[:50])
    backdate_commits(unscored.source_path, days=30)
    unscored.run_scoring()
    edit_record(unscored, records.record_id[0])
    backdate_commits(unscored.source_path, days=20, pattern="*1.json")
    edit_record(unscored, records.record_id[1])
    with caplog.at_level(logging.INFO, "shiftm3"):
        changes = detect(unscored)
    assert (changes.method, changes.change_set.id_count) == ("comparison", 2)
    assert "retention period" in caplog.text


def test_unknown_feed_error_fails_instead_of_falling_back(harness, records, monkeypatch):
    edit_record(harness, records.record_id[0])
    monkeypatch.setattr(Source, "read_change_feed", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        detect(harness)


def test_restored_source_at_same_or_later_version_is_compared(harness, records, tmp_path):
    backup = shutil.copytree(harness.source_path, tmp_path / "backup")
    edit_record(harness, records.record_id[0])
    harness.run_scoring()
    shutil.rmtree(harness.source_path)
    shutil.copytree(backup, harness.source_path)

    edit_record(harness, records.record_id[1])
    assert open_context(harness).source_writes is None
    edit_record(harness, records.record_id[2])
    run = harness.run_scoring()
    assert (run.method, run.scored_count) == ("comparison", 3)
    harness.assert_equals_full_rescore()


def test_column_dropped_and_added_again_is_compared(unscored, records):
    rows = builders.to_spark_records(unscored.spark, records[:50]).coalesce(1)
    writer = rows.write.format("delta").option("delta.columnMapping.mode", "name")
    writer.save(str(unscored.source_path))
    unscored.run_sql(SET_FEED.format("true"))
    unscored.run_scoring()

    unscored.run_sql(
        "ALTER TABLE $source DROP COLUMN report", "ALTER TABLE $source ADD COLUMN report string"
    )
    run = unscored.run_scoring()

    assert (run.status, run.totals.unscorable) == ("alert", 50)
    assert unscored.read(SCORES).where(F.col("reason") == "report is empty").count() == 50


def test_lost_field_stops_run_until_it_is_mapped(harness, records):
    rows = builders.to_spark_records(harness.spark, records[:500])
    writer = rows.withColumnRenamed("subject_id", "mrn").write.format("delta").mode("overwrite")
    writer.option("overwriteSchema", "true").save(str(harness.source_path))

    with pytest.raises(InputError, match=r"no column for subject_id.*source\.columns\.subject_id"):
        harness.run_scoring()
    assert harness.read(SCORES).where("subject_id IS NULL").isEmpty()
    for mapping in ("mrn", "null"):
        open_context(harness, f"source.columns.subject_id={mapping}").require_expected_fields()


def test_field_that_only_the_model_had_stops_first_run(unscored, records):
    unscored.run_sql("""UPDATE delta.`$warehouse/models` SET source = '{"fields": ["site"]}'""")
    rows = builders.to_spark_records(unscored.spark, records[:10]).drop("site")
    rows.write.format("delta").save(str(unscored.source_path))
    with pytest.raises(InputError, match="no column for site"):
        unscored.run_scoring()


def test_source_that_refuses_time_travel_is_read_as_view(harness, records, monkeypatch):
    read = ReadableTable.read

    def read_with_row_filter(table, version=None, **options):
        if table.location.path == str(harness.source_path) and (version is not None or options):
            raise AnalysisException("[ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.TIME_TRAVEL]")
        return read(table, version, **options)

    monkeypatch.setattr(ReadableTable, "read", read_with_row_filter)
    harness.write_source(records[500:510])
    run = harness.run_scoring()
    assert (run.method, run.source_version, run.scored_count) == ("comparison", None, 10)


def test_corrupt_source_file_fails_run_although_cluster_ignores_it(harness, records):
    first_files = set(harness.source_path.glob("*.parquet"))
    harness.write_source(records[500:510])
    (added_file,) = set(harness.source_path.glob("*.parquet")) - first_files
    added_file.write_bytes(b"x" * added_file.stat().st_size)
    added_file.with_name(f".{added_file.name}.crc").unlink()
    before = harness.spark.conf.get("spark.sql.files.ignoreCorruptFiles")
    harness.spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    try:
        with pytest.raises(Exception, match="FAILED_READ_FILE"), open_session(SparkSettings()):
            harness.run_scoring()
    finally:
        harness.spark.conf.set("spark.sql.files.ignoreCorruptFiles", before)
    assert harness.list_runs()[-1].status == "failed"
