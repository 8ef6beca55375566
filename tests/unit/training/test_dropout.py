import pytest
import torch

from shiftm3.training.dropout import Dropout
from shiftm3.training.loop import use_seed


def test_dropout_zeroes_values_at_its_rate_and_preserves_the_mean():
    with use_seed(0):
        outputs = Dropout(0.2)(torch.ones(999, 201))
    assert outputs.unique().tolist() == [0, 1.25]
    assert outputs.mean() == pytest.approx(1, abs=0.005)
