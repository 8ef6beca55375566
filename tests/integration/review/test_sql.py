"""The `sql` command: the recipes of docs/sql.md, the statement guard, the output and the errors."""

import re

import pytest
from pyspark.errors import PySparkException

from shiftm3.commands.score import run_score
from shiftm3.commands.sql import run_sql
from shiftm3.config.settings import load_settings
from shiftm3.errors import ShiftM3Error, UsageError, WarehouseError
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS
from shiftm3.sql.statements import run_read_only
from shiftm3.sql.views import bind_table_names
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/sql.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?```sql\n(.*?)```", MANUAL, re.M | re.S))


def test_documented_recipes_return_expected_rows(writable_warehouse, settings, source_records):
    assert len(RECIPES) == MANUAL.count("```sql")
    warehouse, untested = writable_warehouse, dict(RECIPES)

    def run_recipe(title):
        query = untested.pop(title)
        with bind_table_names(warehouse, query):
            return run_read_only(warehouse.spark, query).collect()

    old_flags = warehouse[FLAGS].read().orderBy("priority").collect()
    old_flag_ids = [flag.record_id for flag in old_flags]
    dismissed_id, corrected_id, *open_ids, confirmed_id = old_flag_ids
    unscorable_id, *scorable_ids = source_records.record_id
    missed_id = next(record_id for record_id in scorable_ids if record_id not in old_flag_ids)
    insert = untested.pop("Recording a decision")
    run_sql(warehouse, settings, insert.replace("r000000042", dismissed_id))
    insert_two = insert.replace("= 'r000000042'", f"IN ('{confirmed_id}', '{missed_id}')")
    run_sql(warehouse, settings, insert_two.replace("dismissed", "confirmed"))
    records = warehouse[RECORDS].location.sql
    warehouse.spark.sql(f"UPDATE {records} SET report = '' WHERE record_id = '{corrected_id}'")
    run_score(warehouse, settings)
    failed_run = {"run_id": "0", "status": "failed", "alerts": ["broken"]}
    failed_run["started_at"] = old_flags[0].first_flagged_at
    warehouse[RUNS].append(warehouse[RUNS].create_dataframe([failed_run]))

    flag_count = len(old_flags) - 1
    queue = run_recipe("Tonight's queue")
    assert {row.record_id for row in queue} == set(open_ids)
    assert [row.priority for row in queue] == [round(flag.priority) for flag in old_flags[-2:1:-1]]
    changes = dict(run_recipe("New, persisting and cleared flags"))
    assert changes == {"new": 1, "persisting": flag_count, "cleared": 1}
    rates = run_recipe("Rates by site and week")
    totals = [sum(row[name] for row in rates) for name in ("records", "flagged", "unscorable")]
    assert totals == [2000, flag_count, 2]
    swaps = source_records.query("planted == 'swap'")
    pairs = {(row.first_id, row.second_id) for row in run_recipe("Swapped pairs")}
    assert all(first_id < second_id for first_id, second_id in pairs)
    assert pairs & set(zip(swaps.record_id, swaps.partner_id, strict=True))
    lowest, default, highest = (row.flagged for row in run_recipe("Another false-flag rate"))
    assert lowest < default == flag_count < highest
    cohort = {row.record_id for row in run_recipe("A research cohort without suspect records")}
    excluded_ids = {*old_flag_ids[1:], missed_id, unscorable_id}
    assert cohort == set(source_records.record_id) - excluded_ids
    assert run_recipe("Why records are unscorable") == [("report is empty", 2)]
    evidence = warehouse[FLAGS].read().select("evidence").dropna().collect()
    flag_terms = [{(item.view, item.term) for item in flag.evidence} for flag in evidence]
    top_terms = run_recipe("The words behind the flags")
    expected_counts = [sum(row[:2] in terms for terms in flag_terms) for row in top_terms]
    assert [row.flags for row in top_terms] == sorted(expected_counts, reverse=True)
    assert len(top_terms) == 20
    uncorrected = run_recipe("Confirmed errors that are not yet corrected")
    assert {row.record_id for row in uncorrected} == {confirmed_id, missed_id}
    assert [row.alert for row in run_recipe("Recent alerts")] == ["broken"]
    assert untested == {}


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM flags",
        "/* comment */ DROP TABLE flags",
        "INSERT OVERWRITE reviews SELECT * FROM reviews",
        "INSERT INTO flags SELECT * FROM flags",
        "INSERT INTO reviews SHOW TABLES",
        "WITH f AS (SELECT * FROM flags LIMIT 0) INSERT OVERWRITE flags SELECT * FROM f",
        "FROM flags INSERT OVERWRITE flags SELECT *",
        "SELECT 1; DELETE FROM flags",
        "",
    ],
)
def test_sql_rejects_statements_that_modify_tables(scored_warehouse, settings, statement):
    with pytest.raises(UsageError, match="runs one query"):
        run_sql(scored_warehouse, settings, statement)


def test_output_is_ordered_and_truncated(scored_warehouse, settings, source_records, capsys):
    query = "-- start\nSELECT record_id, repeat('x', 9000) AS c FROM scores ORDER BY 1 DESC; -- end"
    run_sql(scored_warehouse, settings, query, limit=2)
    stdout = capsys.readouterr().out
    assert re.findall(r"r\d{9}", stdout) == sorted(source_records.record_id)[:-3:-1]
    assert "Only the first 2 rows" in stdout
    assert stdout.count("x") == 2 * 5000
    assert stdout.count("[truncated]") == 2


def test_analysis_errors_name_the_cause(scored_warehouse, settings):
    with pytest.raises(WarehouseError, match=r"`flag` .* has the tables records, scores, flags"):
        run_sql(scored_warehouse, settings, "SELECT * FROM flag")
    with pytest.raises(UsageError, match=r"UNRESOLVED_COLUMN.*`prority`"):
        run_sql(scored_warehouse, settings, "SELECT prority FROM flags")


@pytest.mark.parametrize("prefix", ["", "INSERT INTO reviews (record_id, content_hash, decision)"])
def test_runtime_errors_contain_no_record_values(scored_warehouse, settings, capfd, prefix):
    query = f"{prefix} SELECT string(raise_error(upper('marker') || report)), 1, 2 FROM records"
    with pytest.raises(ShiftM3Error, match="The query failed") as raised:
        run_sql(scored_warehouse, settings, query)
    assert "MARKER" not in str(raised.value) + "".join(capfd.readouterr())


def test_show_errors_raises_the_spark_error(scored_warehouse):
    settings = load_settings(overrides=["spark.show_errors=true"])
    with pytest.raises(PySparkException, match="MARKER"):
        run_sql(scored_warehouse, settings, "SELECT raise_error('MARKER')")
