"""The checks that a new model must pass to become the current model."""

from shiftm3.evaluation.metrics import Bootstrap, build_weighted_auroc
from shiftm3.model.model import Model
from shiftm3.text.error_injection import swap_reports
from shiftm3.text.text_batch import TextBatch

_MIN_AUROC = 0.65
_MAX_AUROC_LOSS = 0.02


def is_near_chance(model: Model) -> bool:
    """Return whether the model's AUROC on its calibration data is below `_MIN_AUROC`."""
    return model.calibration.auroc < _MIN_AUROC


def measure_significant_loss(new: Model, current: Model, validation: TextBatch) -> float | None:
    """Return the AUROC of `current` minus that of `new`, on the same simulated swaps.

    Return None unless the loss exceeds `_MAX_AUROC_LOSS` and its 95% interval excludes zero.
    """
    rows, swapped = swap_reports(validation)
    current_auroc, new_auroc = (
        build_weighted_auroc(
            model.scorer.compute_conflict_scores(validation.interpretations, validation.reports),
            model.scorer.compute_conflict_scores(swapped.interpretations, swapped.reports),
        )
        for model in (current, new)
    )
    loss = Bootstrap(validation.subjects).estimate_statistic(
        lambda weights: current_auroc(weights, weights[rows]) - new_auroc(weights, weights[rows])
    )
    return loss.value if loss.value > _MAX_AUROC_LOSS and (loss.low or 0) > 0 else None
