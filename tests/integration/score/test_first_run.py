from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable, QueryBuilder

from shiftm3.errors import InputError, ModelError
from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.pipelines.score.scores import ROWS_DIFFER
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.run_summary import RowTotals, RunSummary
from shiftm3.storage.runs import append_run
from tests.support.frames import assert_rows


def test_every_source_row_is_accounted_for(unscored, records, capfd):
    text, report = "MARKER " + records.interpretation[0], records.report[0]
    rows = [
        (9007199254740992, text, report),
        (9007199254740993, text, report),
        (None, text, report),
        (1, text, report),
        (1, text, report),
        (2, text, report),
        (2, text, "MARKER Sinus tachycardia"),
        (3, text, None),
        (4, text, "MARKER"),
        (5, "MARKER word " * 2_000_000, report),
    ]
    ddl = "id bigint, `note.text` string, `Report Text` string"
    writer = unscored.spark.createDataFrame(rows, ddl).write.format("delta")
    writer.option("delta.columnMapping.mode", "name").save(str(unscored.source_path))
    columns = {"record_id": "id", "interpretation": "note.text", "report": "Report Text"}

    run = unscored.run_scoring(*(f"source.columns.{k}={name}" for k, name in columns.items()))

    assert_rows(
        unscored.read(SCORES).selectExpr("*", "p_value IS NOT NULL AS has_p_value"),
        "record_id string, status string, reason string, has_p_value boolean",
        ("9007199254740992", "passed", None, True),
        ("9007199254740993", "passed", None, True),
        ("1", "passed", None, True),
        ("2", "unscorable", ROWS_DIFFER, False),
        ("3", "unscorable", "report is empty", False),
        ("4", "unscorable", "report has no known word", False),
        ("5", "unscorable", "interpretation is over 250,000 bytes", False),
    )
    assert (run.source_row_count, run.totals) == (10, RowTotals(3, 0, 4, duplicate=2, without_id=1))
    logs = (unscored.directory / "warehouse").rglob("_delta_log/*.json")
    output = "".join([*(log.read_text() for log in logs), *capfd.readouterr()])
    assert "MARKER" not in output
    assert "9007199254740993" not in output


def test_injected_errors_are_flagged_and_readable_by_other_engines(unscored, records):
    unscored.write_source(records)
    default = "spark.databricks.delta.properties.defaults.enableDeletionVectors"
    unscored.spark.conf.set(default, "true")
    try:
        run = unscored.run_scoring()
    finally:
        unscored.spark.conf.unset(default)

    table = DeltaTable(str(unscored.warehouse[FLAGS].location))
    assert table.protocol().min_reader_version == 1
    duckdb_rows = duckdb.read_parquet(table.file_uris()).select("record_id", "evidence").fetchall()
    assert len(duckdb_rows) == run.totals.flagged
    assert min(len(evidence) for _, evidence in duckdb_rows) > 0
    query = "SELECT record_id, verdict, related_record_id, priority FROM flags"
    result = QueryBuilder().register("flags", table).execute(query).read_all()
    flags = pa.table(result).to_pandas().merge(records, on="record_id")
    swaps = flags[flags.planted == "swap"]
    assert len(swaps) > 0.7 * (records.planted == "swap").sum()
    pairs = swaps[swaps.partner_id.isin(swaps.record_id)]
    is_matched = (pairs.verdict == "swapped") & (pairs.related_record_id == pairs.partner_id)
    assert is_matched.mean() > 0.75
    assert (flags.verdict[flags.planted == "splice"] == "partial").any()
    assert swaps.priority.median() > flags.priority[flags.planted.isna()].median()
    assert run.swap_recall > 0.7


def test_refused_first_run_writes_nothing(unscored, records):
    unscored.write_source(records[:0])
    with pytest.raises(InputError, match="is empty"):
        unscored.run_scoring()
    unscored.write_source(records[:10])
    with pytest.raises(ModelError, match=r"screen\.false_flag_rate"):
        unscored.run_scoring("screen.false_flag_rate=0.00001")
    assert [path.name for path in (unscored.directory / "warehouse").glob("[a-z]*")] == ["models"]


@pytest.mark.parametrize("policy", ["CORRECTED", "LEGACY"])
def test_append_run_keeps_microseconds_and_special_characters(warehouse, policy):
    start = datetime(2024, 1, 31, 8, 44, tzinfo=UTC)
    end = start.replace(microsecond=123456)
    alert = Alert(AlertName.NEW_TEMPLATE, '"é\\', site="icu")
    warehouse.spark.conf.set("spark.sql.legacy.timeParserPolicy", policy)
    try:
        append_run(warehouse, RunSummary("id", start, end, alerts=(alert,)))
    finally:
        warehouse.spark.conf.unset("spark.sql.legacy.timeParserPolicy")

    (run,) = warehouse[RUNS].read().collect()
    assert [t.astimezone(UTC) for t in (run.started_at, run.finished_at)] == [start, end]
    assert run.alerts == ['new template: "é\\ (site icu)']
    assert run.alert_details == [("new template", "icu", '"é\\')]
