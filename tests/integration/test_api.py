"""The notebook API with Spark, and the examples in docs/api.md."""

import re
import subprocess
import sys

import pytest
from chispa import assert_df_equality

from shiftm3.api import add_scores, load_model, score_pairs
from shiftm3.errors import ModelError, UsageError
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.storage.warehouse import Warehouse
from tests.support import builders
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/api.md").read_text("utf-8")
WITHOUT_SPARK, WITH_SPARK = re.findall(r"```python\n(.*?)```", MANUAL, re.S)


@pytest.fixture(scope="module")
def warehouse_directory(spark, tmp_path_factory, default_model, training_records):
    warehouse_directory = tmp_path_factory.mktemp("notebook") / "demo-warehouse"
    for current in (True, False):
        builders.register_model(
            Warehouse(spark, str(warehouse_directory)), default_model, training_records, current
        )
    Warehouse(spark, str(warehouse_directory))[RECORDS].overwrite(
        builders.to_spark_records(spark, training_records[:200])
    )
    return warehouse_directory


def test_first_example_runs_without_spark_and_torch(warehouse_directory):
    block_imports = "import sys; sys.modules.update(pyspark=None, torch=None)\n"
    assertions = (
        "assert pairs.conflict_score[0] < pairs.conflict_score[1]\n"
        "assert list(pairs.status) == ['passed', 'flagged', 'unscorable']"
    )
    script = block_imports + WITHOUT_SPARK + assertions
    subprocess.run([sys.executable, "-c", script], cwd=warehouse_directory.parent, check=True)


def test_second_example_scores_a_spark_dataframe(spark, warehouse_directory, monkeypatch):
    monkeypatch.chdir(warehouse_directory.parent)
    namespace = {"spark": spark}
    exec(WITH_SPARK, namespace)
    counts = dict(namespace["scored"].groupBy("status").count().collect())
    assert 0 < counts["flagged"] == 200 - counts["passed"] < 30


def test_load_model_selects_by_version(warehouse_directory):
    assert (
        load_model(warehouse_directory).version,
        load_model(warehouse_directory, 2).version,
    ) == (1, 2)
    with pytest.raises(ModelError, match="no model 3"):
        load_model(warehouse_directory, 3)
    with pytest.raises(ModelError, match="no trained model"):
        load_model(warehouse_directory / "missing")
    assert not (warehouse_directory / "missing").exists()


def test_add_scores_preserves_existing_columns(spark, default_model, training_records):
    text, report = training_records.interpretation[0], training_records.report[0]
    schema = "`note.text` string, `Report Text` string, report int, status string"
    rows = spark.createDataFrame([(text, report, 1, "final"), (text, None, None, None)], schema)
    views = {"interpretation": "note.text", "report": "Report Text"}
    scored = add_scores(rows, default_model, prefix="m3_", **views)

    expected = [
        (text, report, 1, "final", "passed", None),
        (text, None, None, None, "unscorable", "report is empty"),
    ]
    assert_df_equality(
        scored.drop(*scored.columns[6:]),
        spark.createDataFrame(expected, f"{schema}, m3_status string, m3_reason string"),
        ignore_nullable=True,
    )
    expected_probability = score_pairs(default_model, [(text, report)]).mismatch_probability[0]
    assert scored.head().m3_mismatch_probability == pytest.approx(expected_probability, rel=1e-4)
    with pytest.raises(UsageError, match="column status"):
        add_scores(rows, default_model, **views)
    with pytest.raises(UsageError, match=r"'interpretation' or 'report'.*Report Text"):
        add_scores(rows, default_model)
