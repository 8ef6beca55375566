"""The `evaluate` stage: measure a published model on the test split."""

import json
from dataclasses import dataclass

from pyspark.sql import Row

from shiftm3.errors import ModelError
from shiftm3.evaluation.detection import Metric, compute_detection_metrics
from shiftm3.evaluation.stress import StressTestScores, run_stress_test
from shiftm3.evaluation.visits import compute_visit_metrics
from shiftm3.pipelines.fit.inputs import load_stress_test
from shiftm3.pipelines.fit.splits import get_current_split
from shiftm3.storage.metrics import build_metric_rows, replace_metrics
from shiftm3.storage.model_registry import find_model, load_model
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.results import ExperimentResult
from shiftm3.timing import log_duration


@dataclass(frozen=True)
class ModelEvaluation:
    """One model's scores and metrics on `record_count` test records."""

    model_version: int
    recipe_name: str
    record_count: int
    scores: StressTestScores
    metrics: list[Metric]

    def to_experiment_result(self) -> ExperimentResult:
        """Convert to the form that the HTML report renders."""
        result = ExperimentResult(scores={self.recipe_name: self.scores})
        result.add_metrics(self.recipe_name, self.metrics)
        return result


@log_duration("evaluate")
def evaluate_model(warehouse: Warehouse, version: int | None, max_records: int) -> ModelEvaluation:
    """Evaluate model `version` (None: the current one), and replace its rows in `metrics`."""
    entry = find_model(warehouse, version)
    _require_same_split_seed(entry, get_current_split(warehouse))
    model = load_model(warehouse, entry)
    stress_test = load_stress_test(warehouse, max_records)
    scores = run_stress_test(model, stress_test)
    metrics = [
        *compute_detection_metrics(stress_test, [scores]),
        *compute_visit_metrics(stress_test, [model]),
    ]

    rows = build_metric_rows(
        metrics,
        experiment="evaluate",
        variant=model.recipe.name,
        seed=model.recipe.seed,
        model_version=entry.model_version,
    )
    condition = f"t.experiment = 'evaluate' AND t.model_version = {entry.model_version:d}"
    replace_metrics(warehouse, rows, condition)
    return ModelEvaluation(
        entry.model_version, model.recipe.name, len(stress_test.records), scores, metrics
    )


def _require_same_split_seed(model_entry: Row, split: Row) -> None:
    model_seed, split_seed = (json.loads(row.source)["split_seed"] for row in (model_entry, split))
    if model_seed != split_seed:
        raise ModelError(
            f"Model {model_entry.model_version} was trained with split.seed={model_seed}, but the"
            f" stored split has split.seed={split_seed}, so the test split contains training"
            " records. Run `shiftm3 fit`."
        )
