"""Detection metrics of a stress test. With several runs, such as seeds, each metric is their mean."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shiftm3.evaluation.metrics import Bootstrap, Estimate, compute_calibration_error
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores

MAIN_RATES = (0.05, 0.01)
ALL_RATES = (*MAIN_RATES, 0.001)
CLEAN = "clean"  # the `stressor` value of unmodified records


class Metric(NamedTuple):
    """One measurement. The first three fields are the `metrics` columns of the same name."""

    stressor: str
    metric: str
    false_flag_rate: float | None
    estimate: Estimate


def compute_detection_metrics(
    test: StressTest, runs: Sequence[StressTestScores], rates: Sequence[float] = ALL_RATES
) -> Iterator[Metric]:
    """Yield the metrics of the clean records and of each stressor, at each supported rate.

    An unscorable pair counts as not flagged, and `unscorable` is the fraction of such pairs.
    `recall` and `flagged` use the calibrated threshold, as a scoring run does. `recall_on_roc`
    uses the threshold that flags a fraction `rate` of the clean test records.
    """
    bootstrap = Bootstrap(test.clean.subjects)
    rates = [rate for rate in rates if all(run.calibration.supports_rate(rate) for run in runs)]
    clean_scores = [run.clean for run in runs]
    groups = {CLEAN: (np.arange(len(test.records)), clean_scores)}
    for stressor in runs[0].stressed:
        groups[stressor.value] = test.pairs[stressor][0], [run.stressed[stressor] for run in runs]
    for name, (rows, scores_by_run) in groups.items():
        is_error = name not in (CLEAN, Stressor.OTHER_VISIT.value)
        run_scores = list(zip(runs, scores_by_run, strict=True))
        unscorable = np.isnan(scores_by_run).mean(axis=0)
        yield Metric(name, "pairs", None, Estimate(len(rows)))
        yield Metric(name, "unscorable", None, bootstrap.estimate_mean(unscorable, rows))
        if is_error:
            auroc = bootstrap.estimate_auroc(clean_scores, scores_by_run, rows)
            yield Metric(name, "auroc", None, auroc)
        for rate in rates:
            flags = [run.calibration.compute_p_values(scores) <= rate for run, scores in run_scores]
            flagged = bootstrap.estimate_mean(np.mean(flags, axis=0), rows)
            yield Metric(name, "recall" if is_error else "flagged", rate, flagged)
            if is_error:
                flags = [scores > _find_threshold(run.clean, rate) for run, scores in run_scores]
                recall = bootstrap.estimate_mean(np.mean(flags, axis=0), rows)
                yield Metric(name, "recall_on_roc", rate, recall)
    if Stressor.FULL_SWAP in test.pairs:
        error = _estimate_calibration_error(bootstrap, test.pairs[Stressor.FULL_SWAP][0], runs)
        yield Metric(Stressor.FULL_SWAP.value, "calibration_error", None, error)


def _find_threshold(clean_scores: np.ndarray, rate: float) -> float:
    """Return the lowest score that at most a fraction `rate` of `clean_scores` exceed."""
    descending = np.sort(np.nan_to_num(clean_scores, nan=-1))[::-1]
    return float(descending[int(rate * len(clean_scores) + 1e-9)])


def _estimate_calibration_error(
    bootstrap: Bootstrap, rows: np.ndarray, runs: Sequence[StressTestScores]
) -> Estimate:
    """Estimate the error on a balanced sample: each record at `rows`, unmodified and swapped."""
    samples = []
    for run in runs:
        scores = np.concatenate([run.clean[rows], run.stressed[Stressor.FULL_SWAP]])
        scorable = np.flatnonzero(~np.isnan(scores))
        probabilities = run.calibration.compute_probabilities(scores[scorable], prior=0.5)
        samples.append((probabilities, scorable >= len(rows), rows[scorable % len(rows)]))

    def compute_mean_error(weights: np.ndarray) -> float:
        errors = [
            compute_calibration_error(probabilities, is_swap, weights[sample_rows])
            for probabilities, is_swap, sample_rows in samples
        ]
        return float(np.mean(errors))

    return bootstrap.estimate_statistic(compute_mean_error)
