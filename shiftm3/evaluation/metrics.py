"""AUROC, calibration error and bootstrap confidence intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

_RESAMPLE_COUNT = 200


class Estimate(NamedTuple):
    """A point estimate, and the bounds of its 95% confidence interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class Bootstrap:
    """A cluster bootstrap that resamples subjects, because one subject's records are correlated."""

    def __init__(self, subjects: np.ndarray) -> None:
        unique_subjects, self._subject_indices = np.unique(subjects, return_inverse=True)
        subject_count, rng = len(unique_subjects), np.random.default_rng(0)
        self._resamples = [
            np.bincount(rng.integers(subject_count, size=subject_count), minlength=subject_count)
            for _ in range(_RESAMPLE_COUNT)
        ]

    def estimate_statistic(self, statistic: Callable[[np.ndarray], float]) -> Estimate:
        """Estimate `statistic`, a function of each record's weight (its count in a resample)."""
        with np.errstate(invalid="ignore", divide="ignore"):
            value = statistic(np.ones(len(self._subject_indices)))
            replicates = np.array(
                [statistic(counts[self._subject_indices]) for counts in self._resamples]
            )
        replicates = replicates[~np.isnan(replicates)]
        if not len(replicates):
            return Estimate(value)
        return Estimate(value, *np.quantile(replicates, [0.025, 0.975]).tolist())

    def estimate_mean(self, values: np.ndarray, rows: np.ndarray) -> Estimate:
        """Estimate the mean of `values`, where `values[i]` belongs to record `rows[i]`."""
        return self.estimate_ratio(values, np.ones(len(rows)), rows)

    def estimate_ratio(
        self, numerators: np.ndarray, denominators: np.ndarray, rows: np.ndarray
    ) -> Estimate:
        """Estimate `sum(numerators) / sum(denominators)` over the records at `rows`."""
        return self.estimate_statistic(
            lambda weights: float(weights[rows] @ numerators / (weights[rows] @ denominators))
        )

    def estimate_auroc(
        self,
        clean_scores: Sequence[np.ndarray],
        error_scores: Sequence[np.ndarray],
        rows: np.ndarray,
    ) -> Estimate:
        """Estimate the mean AUROC of several runs.

        For each run, `clean_scores` covers every record and `error_scores` the records at `rows`.
        """
        aurocs = [
            build_weighted_auroc(*scores) for scores in zip(clean_scores, error_scores, strict=True)
        ]
        return self.estimate_statistic(
            lambda weights: float(np.mean([auroc(weights, weights[rows]) for auroc in aurocs]))
        )


def compute_auroc(clean_scores: np.ndarray, error_scores: np.ndarray) -> float:
    """Return P(error score > clean score). A tie counts as half, and NaN ranks lowest."""
    auroc = build_weighted_auroc(clean_scores, error_scores)
    return auroc(np.ones(len(clean_scores)), np.ones(len(error_scores)))


def build_weighted_auroc(
    clean_scores: np.ndarray, error_scores: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], float]:
    """Return the AUROC as a function of sample weights, so that the scores are sorted only once."""
    clean_scores, error_scores = (
        np.where(np.isnan(scores), -np.inf, scores) for scores in (clean_scores, error_scores)
    )
    order = np.argsort(clean_scores)
    tie_starts, tie_ends = (
        np.searchsorted(clean_scores[order], error_scores, side) for side in ("left", "right")
    )

    def compute_weighted_auroc(clean_weights: np.ndarray, error_weights: np.ndarray) -> float:
        cumulative = np.concatenate([[0], np.cumsum(clean_weights[order])])
        weight_below = (cumulative[tie_starts] + cumulative[tie_ends]) / 2
        return float(weight_below @ error_weights / (cumulative[-1] * error_weights.sum()))

    return compute_weighted_auroc


def compute_calibration_error(
    probabilities: np.ndarray, labels: np.ndarray, weights: np.ndarray, bin_count: int = 10
) -> float:
    """Return the weighted expected calibration error (ECE) over equal-width bins."""
    bin_indices = np.minimum((probabilities * bin_count).astype(int), bin_count - 1)
    residuals = np.bincount(bin_indices, weights * (probabilities - labels), bin_count)
    return float(np.abs(residuals).sum() / weights.sum())
