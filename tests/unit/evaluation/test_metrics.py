"""Compares the metrics with scikit-learn's, on scores with and without ties."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import recall_score, roc_auc_score, roc_curve

from shiftm3.evaluation.detection import compute_detection_metrics
from shiftm3.evaluation.metrics import (
    Bootstrap,
    build_weighted_auroc,
    compute_auroc,
    compute_calibration_error,
)
from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores
from shiftm3.model.calibration import Calibration

tied_scores = st.lists(st.integers(0, 5), min_size=1, max_size=40).map(lambda x: np.array(x) / 5)


def stack_labels_and_scores(clean, swapped):
    return np.repeat([0, 1], [len(clean), len(swapped)]), np.concatenate([clean, swapped])


def draw_scores(seed, decimals, count=1000):
    rng = np.random.default_rng(seed)
    return rng.beta(2, 6, count).round(decimals), rng.beta(5, 3, count).round(decimals)


def compute_estimates(*runs, calibration):
    rows = np.arange(len(runs[0][0]))
    texts = ["text"] * len(rows)
    records = pa.table({"subject": rows, "interpretation": texts, "report": texts})
    test = StressTest(records, {Stressor.FULL_SWAP: (rows, np.roll(rows, 1))})
    scores = [
        StressTestScores(clean, {Stressor.FULL_SWAP: swapped}, calibration)
        for clean, swapped in runs
    ]
    return {metric[:3]: metric.estimate for metric in compute_detection_metrics(test, scores)}


@given(tied_scores, tied_scores)
def test_auroc_matches_sklearn_with_ties(clean, swapped):
    assert compute_auroc(clean, swapped) == pytest.approx(
        roc_auc_score(*stack_labels_and_scores(clean, swapped))
    )


@given(tied_scores, tied_scores, st.integers(0, 100))
def test_weighted_auroc_matches_sklearn_with_sample_weights(clean, swapped, seed):
    weights = np.random.default_rng(seed).integers(1, 5, len(clean) + len(swapped))
    expected = roc_auc_score(*stack_labels_and_scores(clean, swapped), sample_weight=weights)
    assert build_weighted_auroc(clean, swapped)(*np.split(weights, [len(clean)])) == pytest.approx(
        expected
    )


def test_auroc_ranks_nan_lowest():
    assert compute_auroc(np.array([0.0, 0.2]), np.array([0.9, np.nan])) == 0.5


@pytest.mark.parametrize(
    ("decimals", "count"),
    [(1, 1000), (2, 1000), (2, 1013), (12, 1013), (12, 1000)],
)
@pytest.mark.parametrize("rate", [0.05, 0.01])
def test_recall_on_roc_matches_sklearn_curve(rate, decimals, count):
    clean, swapped = draw_scores(0, decimals, count)
    calibration = Calibration.fit(*draw_scores(1, decimals), correct_contamination=False)
    false_flags, recalls, _ = roc_curve(
        *stack_labels_and_scores(clean, swapped), drop_intermediate=False
    )

    estimates = compute_estimates((clean, swapped), calibration=calibration)

    expected = recalls[false_flags <= rate].max()
    assert estimates["full_swap", "recall_on_roc", rate].value == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [1, 12])
def test_recall_and_flagged_match_sklearn_at_calibrated_threshold(decimals):
    (clean, swapped), (validation_clean, validation_swapped) = (
        draw_scores(0, decimals),
        draw_scores(1, decimals),
    )
    labels, scores = stack_labels_and_scores(clean, swapped)
    flags = (1 + (validation_clean >= scores[:, None]).sum(axis=1)) / (
        1 + len(validation_clean)
    ) <= 0.05

    estimates = compute_estimates(
        (clean, swapped),
        calibration=Calibration.fit(
            validation_clean, validation_swapped, correct_contamination=False
        ),
    )

    assert estimates["full_swap", "recall", 0.05].value == pytest.approx(
        recall_score(labels, flags)
    )
    specificity = recall_score(labels, flags, pos_label=0)
    assert estimates["clean", "flagged", 0.05].value == pytest.approx(1 - specificity)


def test_auroc_of_several_runs_is_mean_of_sklearn_values():
    runs = [draw_scores(seed, 1) for seed in range(3)]
    estimates = compute_estimates(
        *runs, calibration=Calibration.fit(*draw_scores(9, 1), correct_contamination=False)
    )
    value, low, high = estimates["full_swap", "auroc", None]
    assert value == pytest.approx(
        np.mean([roc_auc_score(*stack_labels_and_scores(*run)) for run in runs])
    )
    assert low < value < high


def test_calibration_error_matches_sklearn_curve():
    rng = np.random.default_rng(0)
    probabilities = rng.choice(np.arange(0.013, 1, 0.04), 2000)
    labels = rng.random(2000) < probabilities**2
    observed, predicted = calibration_curve(labels, probabilities, n_bins=10, strategy="uniform")
    expected = np.average(
        abs(observed - predicted), weights=np.histogram(probabilities, 10, (0, 1))[0]
    )
    assert compute_calibration_error(probabilities, labels, np.ones(2000)) == pytest.approx(
        expected
    )


def test_duplicating_records_within_subjects_does_not_narrow_interval():
    values, subjects = np.arange(100) % 2, np.arange(100)
    once = Bootstrap(subjects).estimate_mean(values, subjects)
    repeated = Bootstrap(subjects.repeat(25)).estimate_mean(values.repeat(25), np.arange(2500))
    assert repeated == pytest.approx(once)
    assert once.high - once.low == pytest.approx(2 * 1.96 * 0.05, rel=0.25)
