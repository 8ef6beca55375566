"""`shiftm3.api.score_pairs`, which needs no Spark."""

import pandas as pd
import pytest

from shiftm3.api import ShiftM3Error, score_pairs
from shiftm3.errors import UsageError


def test_score_pairs_keeps_the_index_and_accepts_nulls_and_empty_input(default_model):
    frame = pd.DataFrame({"interpretation": ["sinus rhythm"], "report": [float("nan")]}, ["x"])
    assert score_pairs(default_model, frame).reason.to_dict() == {"x": "report is empty"}
    assert score_pairs(default_model, []).empty


@pytest.mark.parametrize("pairs", [("one", "pair"), [("a", 1)], [("a", "b", "c")], "text"])
def test_score_pairs_rejects_anything_but_pairs_of_strings(default_model, pairs):
    with pytest.raises(ShiftM3Error, match="takes a list"):
        score_pairs(default_model, pairs)


@pytest.mark.parametrize("name", ["false_flag_rate", "prior"])
@pytest.mark.parametrize("value", [0, 5, float("nan")])
def test_score_pairs_rejects_a_value_outside_the_unit_interval(default_model, name, value):
    with pytest.raises(UsageError, match=rf"{name} must be in \(0, 1\), got {value}"):
        score_pairs(default_model, [], **{name: value})
