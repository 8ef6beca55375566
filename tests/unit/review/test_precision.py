"""Confidence intervals of the precision and of the missed-error estimate."""

import pytest

from shiftm3.review.precision import DecisionCounts


def test_interval_without_errors_matches_closed_form():
    counts = DecisionCounts(confirmed=0, decided=100, listed=100)
    assert counts.confidence_interval == pytest.approx((0, 1 - 0.025 ** (1 / 100)))
