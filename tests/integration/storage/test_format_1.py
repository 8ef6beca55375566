"""A warehouse that the release with format 1 wrote opens whole, and every job runs on it."""

import shutil
import tarfile

import pyarrow.parquet as pq
import pytest
from chispa import assert_approx_df_equality, assert_df_equality
from pyspark.sql import functions as F

from shiftm3.config.settings import load_settings
from shiftm3.schema.registry import TABLES
from shiftm3.schema.tables.models import MODELS
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.schema.warehouse_format import (
    FORMAT_PROPERTY,
    TARGET_FORMAT_PROPERTY,
    WAREHOUSE_FORMAT,
)
from shiftm3.storage.migrations.runner import migrate_warehouse
from shiftm3.storage.model_registry import list_models
from shiftm3.storage.runs import load_last_completed_run, read_previous_flags
from shiftm3.storage.warehouse import Warehouse
from tests.support.cache import build_once
from tests.support.cli import run_cli, run_failing_cli
from tests.support.delta_log import SimulatedKill, kill_before_commit
from tests.support.paths import ROOT

ANY_SOURCE_AGE = "screen.max_silent_days=null"


def extract_fixture(directory):
    with tarfile.open(ROOT / "tests/fixtures/format_1.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.fixture(scope="module")
def migrated_directory(spark, shared_directory):
    def extract_and_migrate(directory):
        run_cli(Warehouse(spark, str(extract_fixture(directory) / "warehouse")), "models")

    return build_once(shared_directory / "format_1_migrated", extract_and_migrate)


@pytest.fixture
def migrated(spark, migrated_directory, tmp_path):
    return Warehouse(
        spark, str(shutil.copytree(migrated_directory / "warehouse", tmp_path / "copy"))
    )


def assert_results_match_release(warehouse, directory, model_version):
    """Compare with the release's tables. Its decimal ids have lost their trailing zeros."""
    for schema in (SCORES, FLAGS):
        stored = pq.read_table(directory / f"{schema.name}_{model_version}.parquet")
        expected = warehouse.spark.createDataFrame(stored)
        expected = expected.drop("run_id", "first_scored_at", "first_flagged_at", "decision")
        ids = [name for name in ("record_id", "related_record_id") if name in expected.columns]
        expected = expected.withColumns(
            {name: F.regexp_replace(name, r"\.0+$", "") for name in ids}
        )
        actual = warehouse[schema].read().select(expected.columns)
        if schema == FLAGS:  # the release's tables predate the confirmation of two passed records
            is_flagged = warehouse[SCORES].read().where("status = 'flagged'")
            actual = actual.join(is_flagged, "record_id", "left_semi").select(expected.columns)
        # A last-digit difference can break a tie with a calibration score, and so move a p-value.
        expected, actual = (rows.drop("p_value") for rows in (expected, actual))
        # Vector instructions differ between CPUs, and so does the rounding of scores and weights.
        actual, expected = (
            rows.select(*(F.col(name).alias(name, metadata={}) for name in rows.columns))
            for rows in (actual, expected)
        )
        assert_approx_df_equality(
            *(rows.drop("evidence").sort("record_id") for rows in (actual, expected)),
            precision=1e-4,
            ignore_nullable=True,
        )


def test_migration_keeps_every_row_and_names_stored_values(spark, migrated, tmp_path):
    original = Warehouse(spark, str(extract_fixture(tmp_path / "original") / "warehouse"))
    for schema in TABLES.values():
        if original[schema].exists():
            assert migrated[schema].read().count() == original[schema].read().count(), schema.name
            assert sorted(migrated[schema].read().columns) == sorted(schema.names)
            assert migrated[schema].get_properties()[FORMAT_PROPERTY] == str(WAREHOUSE_FORMAT)
    last_run = load_last_completed_run(migrated)
    assert list(map(str, last_run.alerts)) == migrated[RUNS].read().sort("run_id").tail(1)[0].alerts
    assert [alert.name for alert in last_run.alerts] == ["silent source"]
    assert last_run.checkpoint.source_fields == ("event_time", "site", "subject_id")
    flags = (read_previous_flags(migrated), migrated[FLAGS].read())
    assert_df_equality(*(rows.sort("record_id") for rows in flags), ignore_metadata=True)


def test_both_models_give_the_same_results_and_decisions_hold(migrated, migrated_directory):
    reviews = migrated[REVIEWS].read().select("record_id", "decision")
    assert {("11154", "confirmed"), ("export.csv|1", "confirmed")} < set(reviews.collect())

    run_cli(migrated, "score", overrides=[ANY_SOURCE_AGE])
    assert migrated[RUNS].read().sort("run_id").tail(1)[0].records_scored == 0
    decided = migrated[FLAGS].read().where("decision IS NOT NULL").select("record_id", "decision")
    assert_df_equality(
        decided, reviews, ignore_row_order=True, ignore_nullable=True, ignore_metadata=True
    )
    assert decided.count() == 7

    for version in (1, 2):
        run_cli(migrated, "score", overrides=[ANY_SOURCE_AGE, f"screen.model_version={version}"])
        assert_results_match_release(migrated, migrated_directory, version)


def test_review_sql_and_fit_run(migrated, tmp_path, capsys):
    run_cli(migrated, "review", "--output", tmp_path / "queue.html")
    assert "r000" in (tmp_path / "queue.html").read_text()
    run_cli(migrated, "sql", "SELECT concat('decisions=', count(*)) FROM reviews")
    assert "decisions=7" in capsys.readouterr().out

    recipe = [
        "model.recipe=paper",
        "model.overrides.learning_rate=0.003",
        "model.overrides.epochs=5",
    ]
    run_cli(migrated, "fit", overrides=recipe)
    assert [entry.model_version for entry in list_models(migrated)] == [1, 2, 3]
    confirmed = migrated[REVIEWS].read().where("decision = 'confirmed'")
    splits = migrated[TABLES["splits"]].read()
    assert (splits.count(), splits.join(confirmed, "record_id").count()) == (996, 0)


@pytest.mark.slow
def test_migration_recovers_after_kill_before_each_commit(spark, migrated, tmp_path):
    """Each attempt is killed one commit later than the last, until one completes."""
    warehouse = Warehouse(spark, str(extract_fixture(tmp_path / "killed") / "warehouse"))
    for commit_index in range(100):
        try:
            with kill_before_commit(commit_index):
                migrate_warehouse(warehouse, load_settings())
            break
        except SimulatedKill:
            assert FORMAT_PROPERTY not in warehouse[MODELS].get_properties()
    assert commit_index > 5
    for schema in TABLES.values():
        assert warehouse[schema].exists() == migrated[schema].exists()
        if warehouse[schema].exists():
            actual, expected = warehouse[schema].read(), migrated[schema].read()
            assert actual.exceptAll(expected).isEmpty(), schema.name
            assert actual.count() == expected.count(), schema.name
            assert warehouse[schema].get_properties() == migrated[schema].get_properties()


@pytest.mark.parametrize("property_name", [FORMAT_PROPERTY, TARGET_FORMAT_PROPERTY])
def test_newer_format_is_refused_and_left_unchanged(migrated, property_name):
    migrated[MODELS].set_properties({property_name: str(WAREHOUSE_FORMAT + 1)})
    files = set(migrated.location.local_directory.rglob("*"))
    for job in ("score", "fit", "status"):
        message = run_failing_cli(migrated, job)
        assert f"has format {WAREHOUSE_FORMAT + 1}" in message
        assert "Upgrade shiftm3" in message
    assert set(migrated.location.local_directory.rglob("*")) == files
