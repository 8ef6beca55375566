"""Converts conflict scores to p-values and mismatch probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from shiftm3.errors import ModelError

_MAX_ERROR_SHARE = 0.15  # a higher estimate indicates a weak model, not a contaminated table


@dataclass(frozen=True)
class Calibration:
    """`survival_function[i]` is the share of clean records that score at least `scores[i]`.

    `survival_function` has one more entry, for a score above them all. The log-likelihood ratio of
    swapped to clean is piecewise linear between `knots`.
    """

    scores: np.ndarray
    survival_function: np.ndarray
    knots: np.ndarray
    log_ratios: np.ndarray
    error_share: float  # the estimated share of calibration records that are already mismatched
    swap_scores: np.ndarray  # quantiles of the swapped pairs' scores

    @classmethod
    def fit(
        cls, observed: np.ndarray, swapped: np.ndarray, *, correct_contamination: bool
    ) -> "Calibration":
        """Calibrate on the scores of unmodified records and of simulated swaps.

        `correct_contamination` subtracts the estimated mismatches from the `observed` counts.
        """
        observed, swapped = (np.sort(scores[~np.isnan(scores)]) for scores in (observed, swapped))
        error_share = _estimate_error_share(observed, swapped)
        error_count = len(observed) * error_share * correct_contamination
        scores = np.unique(observed)
        error_counts = error_count * _count_at_least(swapped, scores) / len(swapped)
        clean_counts = _count_at_least(observed, scores) - error_counts
        # Make the counts monotonic. Raising them, not lowering them, keeps the false-flag bound.
        clean_counts = np.maximum.accumulate(np.append(clean_counts, 0)[::-1])[::-1]
        # The scored record counts as one more clean record, which makes the p-value exact.
        survival_function = (1 + clean_counts) / (1 + clean_counts[0])
        knots, log_ratios = _fit_log_ratios(scores, -np.diff(clean_counts), swapped)
        quantiles = np.quantile(swapped, np.linspace(0.0025, 0.9975, 200), method="lower")
        return cls(scores, survival_function, knots, log_ratios, error_share, quantiles)

    @property
    def auroc(self) -> float:
        """The AUROC of swaps against records in the calibration data. A tie counts as a miss."""
        return float(1 - self.compute_p_values(self.swap_scores).mean())

    @property
    def smallest_rate(self) -> float:
        """The smallest attainable p-value, and so the smallest supported false-flag rate."""
        return float(self.survival_function[-1])

    def compute_recall(self, rate: float) -> float:
        """Return the share of the calibration data's swaps that are flagged at `rate`."""
        return float((self.compute_p_values(self.swap_scores) <= rate).mean())

    def compute_p_values(self, conflict_scores: np.ndarray) -> np.ndarray:
        p_values = self.survival_function[
            np.searchsorted(self.scores, conflict_scores, side="left")
        ]
        return np.where(np.isnan(conflict_scores), np.nan, p_values)

    def compute_log_ratios(self, conflict_scores: np.ndarray) -> np.ndarray:
        return np.interp(conflict_scores, self.knots, self.log_ratios)

    def compute_probabilities(self, conflict_scores: np.ndarray, prior: float) -> np.ndarray:
        return expit(self.compute_log_ratios(conflict_scores) + logit(prior))

    def supports_rate(self, rate: float) -> bool:
        return rate >= self.smallest_rate

    def require_rate(self, rate: float) -> None:
        """Raise ModelError if `rate` is below `smallest_rate`."""
        if not self.supports_rate(rate):
            suggested = float(f"{self.smallest_rate * 1.01:.3g}")  # must not round below the limit
            raise ModelError(
                f"The model was calibrated on too few records for a false-flag rate of {rate:g}."
                f" The smallest screen.false_flag_rate that it supports is {suggested:g}."
            )


def _count_at_least(sorted_scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return len(sorted_scores) - np.searchsorted(sorted_scores, thresholds, side="left")


def _estimate_error_share(observed: np.ndarray, swapped: np.ndarray) -> float:
    """Estimate the share of swaps in `observed` from its counts above the quartiles of `swapped`.

    Swaps fall equally into each quartile, whereas clean records become rarer as the score rises.
    So a count that decays significantly is extrapolated to the top of the range.
    """
    above_q1, above_median, above_q3 = _count_at_least(
        observed, np.quantile(swapped, [0.25, 0.5, 0.75], method="lower")
    )
    upper_bound = 2 * above_median
    if upper_bound > _MAX_ERROR_SHARE * len(observed):
        return 0.0
    decays = above_q1 > upper_bound and above_median - 2 * above_q3 > 1.5 * np.sqrt(above_median)
    return float((max(8 * above_q3 - upper_bound, 0) if decays else upper_bound) / len(observed))


def _fit_log_ratios(
    scores: np.ndarray, counts: np.ndarray, swapped: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and log-likelihood ratios of a class-balanced isotonic regression.

    The knots are the centers of its steps, so the interpolated ratio is strictly increasing.
    """
    from sklearn.isotonic import IsotonicRegression  # slow to import, and unused on executors

    # A clean pseudo-record at 1 and a swapped one at 0 keep every ratio finite.
    values = np.concatenate([scores, [1.0], swapped, [0.0]])
    is_swap = np.arange(len(values)) > len(scores)
    weights = np.concatenate([counts, [1], np.ones(len(swapped) + 1)])
    weights /= np.where(is_swap, len(swapped) + 1, counts.sum() + 1)
    values, is_swap, weights = (array[weights > 0] for array in (values, is_swap, weights))
    fitted = IsotonicRegression().fit_transform(values, is_swap, sample_weight=weights)
    levels, steps = np.unique(fitted.round(12), return_inverse=True)
    centers = np.bincount(steps, weights * values) / np.bincount(steps, weights)
    ratios = logit(np.clip(levels, 1e-9, 1 - 1e-9))
    return np.r_[0.0, centers, 1.0], np.r_[ratios[0] - 0.1, ratios, ratios[-1] + 0.1]
