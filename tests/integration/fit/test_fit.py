"""`fit`, its stages and `models` through the command line."""

import json
import re

import numpy as np
import pytest

from shiftm3.schema.tables.fit import SPLITS
from shiftm3.schema.tables.models import METRICS
from shiftm3.schema.tables.score import FLAGS
from shiftm3.storage.model_registry import list_models
from tests.support import builders
from tests.support.cli import run_cli, run_failing_cli
from tests.support.processes import read_table

PTBXL_RECORD_COUNT = 17_418


def test_ptbxl_runs_from_files_to_flags_with_paper_recipe(warehouse, real_data):
    run_cli(warehouse, "ingest", "--input", real_data / "ptbxl")
    run_cli(warehouse, "fit", overrides=["model.recipe=paper"])
    run_cli(warehouse, "score")

    auroc = warehouse[METRICS].read().where("stressor = 'full_swap' AND metric = 'auroc'").first()
    assert auroc.ci_low < auroc.value < auroc.ci_high
    assert auroc.value >= 0.945
    flags = warehouse.spark.sql(f"SELECT * FROM delta.`{warehouse.location}/{FLAGS.name}`")
    assert 100 < flags.count() < 0.06 * PTBXL_RECORD_COUNT


def test_fit_evaluates_the_new_model_and_prints_each_result(fit_directory):
    metrics = read_table(fit_directory / "warehouse/metrics", "metric")
    assert set(zip(metrics.experiment, metrics.model_version, strict=True)) == {("evaluate", 2)}
    assert "Model 2" in (fit_directory / "warehouse/reports/model-2.html").read_text("utf-8")
    stdout = (fit_directory / "stdout.txt").read_text("utf-8")
    assert re.search(
        r"Splits.*Features: 60 interpretation terms.*Stressors: .*Published model 2.*Model 2 on",
        stdout,
        re.DOTALL,
    )
    assert "model 1, which remains current" in stdout
    assert "Training" not in stdout  # progress goes to the log


def test_worse_model_becomes_current_only_on_request(fitted_warehouse):
    assert [entry.is_current for entry in list_models(fitted_warehouse)] == [True, False]
    run_cli(fitted_warehouse, "models", "--use=2")
    assert [entry.is_current for entry in list_models(fitted_warehouse)] == [False, True]
    with pytest.raises(SystemExit, match=r"model.* 9.*1, 2"):
        run_cli(fitted_warehouse, "models", "--use=9")


def test_stages_reject_inputs_from_another_recipe_or_split(fitted_warehouse, weak_recipe):
    assert "Run `shiftm3 features`" in run_failing_cli(fitted_warehouse, "train")

    run_cli(fitted_warehouse, "split", overrides=["split.seed=1"])
    stderr = run_failing_cli(fitted_warehouse, "train", overrides=weak_recipe)
    assert "Run `shiftm3 features`" in stderr
    stderr = run_failing_cli(fitted_warehouse, "evaluate")
    assert "trained with split.seed=42, but the stored split has split.seed=1" in stderr


def test_model_near_chance_is_not_published_and_error_names_its_columns(
    warehouse, training_records
):
    misaligned = training_records.assign(report=np.roll(training_records.report, 1500))
    rows = builders.to_spark_records(warehouse.spark, misaligned)
    rows.withColumnRenamed("report", "summary").createOrReplaceTempView("misaligned")
    overrides = ["source.table=misaligned", "source.columns.report=summary"]
    overrides += ["model.recipe=paper", "model.overrides.epochs=1"]
    run_cli(warehouse, "split", overrides=overrides)
    run_cli(warehouse, "features", overrides=overrides)

    stderr = run_failing_cli(warehouse, "train", overrides=overrides)
    assert re.search(r"near chance.*'interpretation' and 'summary'", stderr)
    assert list_models(warehouse) == []


def test_split_treats_records_of_oversized_subject_as_having_no_subject(warehouse, caplog):
    warehouse.spark.range(1000).selectExpr(
        "concat('r', id) AS record_id",
        "CASE WHEN id < 201 THEN 'trauma-bay' WHEN id < 401 THEN 'at-limit'"
        " ELSE concat('p', id) END AS subject_id",
        "'sinus rhythm' AS interpretation",
        "'normal ecg' AS report",
    ).createOrReplaceTempView("shared_subject_id")
    overrides = ["source.table=shared_subject_id", "screen.max_subject_records=200"]
    run_cli(warehouse, "split", overrides=overrides)

    splits = read_table(warehouse.location.local_directory / SPLITS.name, "record_id")
    without_subject = splits[splits.subject_id.isna()]
    assert set(without_subject.record_id) == {f"r{index}" for index in range(201)}
    assert without_subject.subject.is_unique
    assert set(without_subject.split) == {"train", "validation", "test"}
    assert splits[splits.subject_id == "at-limit"].split.value_counts().tolist() == [200]
    fields = ["interpretation", "record_id", "report", "subject_id"]
    assert json.loads(splits.source[0])["fields"] == fields
    assert re.search(r"split: \d+\.\d s", caplog.text)


def test_unusable_source_fails_with_its_cause_and_writes_nothing(warehouse, training_records):
    rows = builders.to_spark_records(warehouse.spark, training_records[:30])
    rows.createOrReplaceTempView("small_source")
    rows.limit(0).createOrReplaceTempView("empty_source")
    cases = [
        ("fit", [], "Run `shiftm3 ingest`"),
        ("fit", ["source.table=missing"], "no Delta table or view missing"),
        ("fit", ["source.table=small_source"], "too few records"),
        ("fit", ["source.table=empty_source"], "is empty"),
        (
            "fit",
            ["source.table=small_source", "source.columns.report=note"],
            "note.*interpretation",
        ),
        ("train", [], "Run `shiftm3 split` first"),
        ("score", ["source.table=small_source"], "no trained model"),
    ]
    for job, overrides, message in cases:
        with pytest.raises(SystemExit, match=message):
            run_cli(warehouse, job, overrides=overrides)
    assert not warehouse.location.local_directory.exists()


@pytest.mark.slow
def test_study_with_another_split_seed_leaves_fit_unchanged(
    fitted_warehouse, weak_recipe, tmp_path
):
    directory = fitted_warehouse.location.local_directory
    expected = sorted(read_table(directory / "metrics", "metric").value)

    run_cli(fitted_warehouse, "study", "--only=masking", overrides=[*weak_recipe, "split.seed=1"])
    report_file = tmp_path / "report.html"
    run_cli(
        fitted_warehouse, "evaluate", "--output", report_file, overrides=["screen.model_version=2"]
    )

    metrics = read_table(directory / "metrics", "metric")
    assert sorted(metrics[metrics.experiment == "evaluate"].value) == expected
    assert len(list_models(fitted_warehouse)) == 2
    assert "Flags a day" in report_file.read_text("utf-8")
