import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from shiftm3.errors import ModelError
from shiftm3.model.calibration import Calibration

SCORES = st.lists(st.sampled_from([0.1, 0.2, 0.3, 0.5, 0.9]), min_size=1, max_size=30).map(np.array)


def draw_scores(mean, count, seed):
    return expit(np.random.default_rng(seed).normal(mean, 1, count))


@given(SCORES, SCORES, SCORES)
def test_p_value_counts_ties_and_the_scored_record(observed, swapped, new_scores):
    calibration = Calibration.fit(observed, swapped, correct_contamination=False)
    expected = [(1 + (observed >= score).sum()) / (1 + len(observed)) for score in new_scores]
    assert calibration.compute_p_values(new_scores) == pytest.approx(expected)


@given(SCORES, SCORES)
def test_p_values_and_probabilities_are_monotonic(observed, swapped):
    calibration, scores = (
        Calibration.fit(observed, swapped, correct_contamination=True),
        np.linspace(0, 1, 50),
    )
    assert (np.diff(calibration.compute_p_values(scores)) <= 0).all()
    assert (np.diff(calibration.compute_probabilities(scores, 0.01)) >= 0).all()
    assert np.isnan(calibration.compute_p_values(np.array([np.nan]))).all()


def test_probabilities_follow_bayes_rule():
    calibration = Calibration.fit(
        draw_scores(-1, 50_000, 0), draw_scores(1, 50_000, 1), correct_contamination=False
    )
    # Between these two normal distributions, the log-likelihood ratio at z is 2z.
    z = np.array([-1.0, 0, 1, 1.5])
    actual = calibration.compute_probabilities(expit(z), prior=0.1)
    assert actual == pytest.approx(expit(2 * z + logit(0.1)), abs=0.03)


@pytest.mark.parametrize(("separation", "error_count"), [(4, 0), (4, 400), (1.2, 0), (0, 0)])
def test_false_flag_rate_holds_under_contamination_and_with_a_weak_model(separation, error_count):
    observed = np.concatenate(
        [draw_scores(0, 20_000 - error_count, 0), draw_scores(separation, error_count, 1)]
    )
    calibration = Calibration.fit(
        observed, draw_scores(separation, 20_000, 2), correct_contamination=True
    )
    assert (
        calibration.compute_p_values(draw_scores(0, 200_000, 3)) <= 0.01
    ).mean() == pytest.approx(0.01, abs=0.004)
    assert calibration.error_share == pytest.approx(error_count / 20_000, abs=0.004)


def test_unsupported_rate_is_rejected_with_the_smallest_rate():
    calibration = Calibration.fit(
        draw_scores(0, 199, 0), draw_scores(3, 199, 1), correct_contamination=False
    )
    assert calibration.smallest_rate == 1 / 200
    calibration.require_rate(0.005)
    with pytest.raises(ModelError, match=r"smallest .* is 0\.005"):
        calibration.require_rate(0.001)
