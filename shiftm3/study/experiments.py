"""The registry of experiments, keyed by the name that `--only` and the `metrics` table use."""

from collections.abc import Callable

from shiftm3.study import ablations, comparisons
from shiftm3.study.audit import run_audit
from shiftm3.study.cross_validation import run_cross_validation
from shiftm3.study.hidden_errors import run_hidden_errors
from shiftm3.study.masking import run_masking
from shiftm3.study.results import ExperimentResult
from shiftm3.study.runner import ExperimentRunner

EXPERIMENT_FUNCTIONS: dict[str, Callable[[ExperimentRunner], ExperimentResult]] = {
    "splits": comparisons.run_splits,
    "main": comparisons.run_main,
    "baselines": comparisons.run_baselines,
    "seeds": comparisons.run_seeds,
    "frontier": comparisons.run_frontier,
    "ablation": ablations.run_ablation,
    "temporal": ablations.run_temporal,
    "vocabulary": ablations.run_vocabulary,
    "masking": run_masking,
    "audit": run_audit,
    "hidden_errors": run_hidden_errors,
    "cross_validation": run_cross_validation,
    "encoders": comparisons.run_encoders,
}
