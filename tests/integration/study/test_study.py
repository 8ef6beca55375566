"""`study` on Delta tables."""

import pytest

from shiftm3.config.settings import load_settings
from shiftm3.pipelines.study.inputs import PrefixedWarehouse, build_cross_validation_test
from shiftm3.pipelines.study.outputs import DeltaRunStore
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.study import STUDY_PREFIX
from shiftm3.storage.metrics import replace_metrics
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.data import FOLD_COUNT
from tests.support import builders
from tests.support.cache import build_once
from tests.support.cli import run_cli
from tests.support.processes import read_table

RECORD_COUNT = 800
SMALL_RECIPE = [
    "model.recipe=paper",
    "model.overrides.epochs=3",
    "model.overrides.learning_rate=0.003",
]


@pytest.fixture(scope="module")
def study_directory(spark, shared_directory):
    """A warehouse that contained only `records` before a study."""

    def run_study(directory):
        warehouse = Warehouse(spark, str(directory))
        records = builders.generate_frame(RECORD_COUNT, seed=3)
        warehouse[RECORDS].overwrite(builders.to_spark_records(spark, records))
        run_cli(warehouse, "study", "--only", "audit", "splits", overrides=SMALL_RECIPE)

    return build_once(shared_directory / "study", run_study)


def test_study_requires_only_records_and_writes_no_fit_table(study_directory):
    metrics = read_table(study_directory / "metrics", "metric")
    values = metrics.set_index(["experiment", "variant", "metric"]).value.sort_index()
    missed_swaps = read_table(study_directory / "audit_swaps_missed", "rank")
    assert values["splits", "total", "records"] == RECORD_COUNT
    assert values["audit", "audit_swaps_missed", "rows"] == len(missed_swaps) > 0
    assert "Audit tables" in (study_directory / "reports/study.html").read_text("utf-8")
    fit_tables = {"splits", "features", "vocabularies", "stressors", "models"}
    assert not fit_tables & {table.name for table in study_directory.iterdir()}


def test_cross_validation_pairs_records_within_their_fold(spark, study_directory):
    study_warehouse = PrefixedWarehouse(Warehouse(spark, str(study_directory)), STUDY_PREFIX)
    stress_test = build_cross_validation_test(study_warehouse, load_settings())
    folds = stress_test.records["lot"].to_numpy() % FOLD_COUNT
    assert len(folds) == RECORD_COUNT
    assert set(folds) == set(range(FOLD_COUNT))
    assert len(stress_test.pairs) == 6
    for record_indices, donor_indices in stress_test.pairs.values():
        assert (folds[record_indices] == folds[donor_indices]).all()


def test_runs_and_metrics_persist_until_data_digest_changes(warehouse):
    directory = warehouse.location.local_directory
    DeltaRunStore(warehouse, "first digest")["run"] = ("{}", b"\0\1")
    replace_metrics(warehouse, [{"experiment": "main"}, {"experiment": "evaluate"}], "false")

    assert DeltaRunStore(warehouse, "first digest").get("run") == ("{}", b"\0\1")
    assert len(read_table(directory / "metrics", "experiment")) == 2
    assert DeltaRunStore(warehouse, "second digest").get("run") is None
    assert read_table(directory / "metrics", "experiment").experiment.tolist() == ["evaluate"]
    assert read_table(directory / "study_runs", "run_key").empty
