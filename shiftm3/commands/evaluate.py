"""`shiftm3 evaluate`"""

from shiftm3.config.settings import Settings
from shiftm3.evaluation.summary import print_metrics
from shiftm3.pipelines.fit.evaluation import evaluate_model
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.report.pages import render_model_page, save_report


def run_evaluate(
    warehouse: Warehouse, settings: Settings, version: int | None = None, output: str | None = None
) -> None:
    """Evaluate model `version` (default: the pinned or the current one), and write its report."""
    evaluation = evaluate_model(
        warehouse, version or settings.screen.model_version, settings.model.max_evaluation_records
    )
    version, record_count = evaluation.model_version, evaluation.record_count
    print_metrics(f"Model {version} on {record_count:,} test records", evaluation.metrics)
    page = render_model_page(evaluation.to_experiment_result(), version, record_count, settings)
    save_report(page, output, warehouse.location.local_directory, f"model-{version}.html")
