"""The `audit` experiment: the worst misclassifications of the paper's recipe at a rate of 5%."""

import numpy as np

from shiftm3.evaluation.detection import CLEAN, Metric
from shiftm3.evaluation.metrics import Estimate
from shiftm3.evaluation.stress import Stressor
from shiftm3.study.results import PAPER, PAPER_RATE, ExperimentResult
from shiftm3.study.runner import ExperimentRunner

_MAX_ROWS = 250
_STRESSOR_BY_TABLE = {
    "audit_clean_flagged": None,
    "audit_swaps_missed": Stressor.FULL_SWAP,
    "audit_visits_flagged": Stressor.OTHER_VISIT,
}


def run_audit(runner: ExperimentRunner) -> ExperimentResult:
    """List the record ids and scores of each kind of misclassification, worst first."""
    recipe, result = runner.get_recipe(PAPER), ExperimentResult()
    run, record_ids = runner.score_recipe(recipe), runner.test.records["record_id"].to_pylist()
    no_indices = np.zeros(0, np.int64)
    for table_name, stressor in _STRESSOR_BY_TABLE.items():
        if stressor is None:
            scores = run.clean
            rows = donors = np.arange(len(record_ids))
        else:
            scores = run.stressed.get(stressor, np.zeros(0))
            rows, donors = runner.test.pairs.get(stressor, (no_indices, no_indices))
        p_values = run.calibration.compute_p_values(scores)
        if stressor is Stressor.FULL_SWAP:
            is_misclassified, order = p_values > PAPER_RATE, np.argsort(scores, kind="stable")
        else:
            is_misclassified, order = p_values <= PAPER_RATE, np.argsort(-scores, kind="stable")
        worst_indices = order[is_misclassified[order]][:_MAX_ROWS]
        result.audits[table_name] = [
            {
                "rank": rank,
                "record_id": record_ids[rows[index]],
                "report_record_id": record_ids[donors[index]],
                "conflict_score": float(scores[index]),
                "p_value": float(p_values[index]),
            }
            for rank, index in enumerate(worst_indices, 1)
        ]
        row_count = Metric(CLEAN, "rows", None, Estimate(len(worst_indices)))
        result.add_metrics(table_name, [row_count], recipe.seed)
    return result
