import copy
from functools import partial

import numpy as np
import pytest
import torch
from scipy import sparse
from torch import nn

from shiftm3.training.hidden_layer import HiddenLayer, SparseRows
from shiftm3.training.loop import use_seed

assert_close = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-3, check_dtype=False)


@pytest.mark.parametrize("is_sparse", [True, False])
@pytest.mark.parametrize("hidden_size", [5, 64, 130, 256])
def test_outputs_statistics_and_gradients_match_torch_layers(hidden_size, is_sparse):
    matrix = sparse.random(40, 30, 0.2, "csr", np.float32, random_state=0)
    rows = np.array([7, 0, 39, 7, *range(10, 30)])
    with use_seed(0):
        layer = HiddenLayer(30, hidden_size, 0.3)
        output_gradient = torch.randn(len(rows), hidden_size)
        nn.init.normal_(layer.gamma)
        nn.init.normal_(layer.beta)
    linear, batch_norm = nn.Linear(30, hidden_size).double(), nn.BatchNorm1d(hidden_size).double()
    reference_parameters = [linear.weight, linear.bias, batch_norm.weight, batch_norm.bias]
    for reference, parameter in zip(reference_parameters, layer.parameters(), strict=True):
        reference.data.copy_(parameter.t())
    dense = torch.tensor(matrix[rows].toarray())
    expected = copy.deepcopy(layer.dropout)(batch_norm(linear(dense.double()).relu()))

    csr = matrix.indptr, matrix.indices, matrix.data
    actual = layer(SparseRows(csr, rows) if is_sparse else dense)
    gradients = torch.autograd.grad(actual, [*layer.parameters()], output_gradient)

    assert_close(actual, expected)
    assert_close(
        layer.running_stats, torch.stack([batch_norm.running_mean, batch_norm.running_var])
    )
    assert_close(
        [gradient.t() for gradient in gradients],
        torch.autograd.grad(expected, reference_parameters, output_gradient.double()),
    )
    assert_close(layer.eval()(dense), batch_norm.eval()(linear(dense.double()).relu()))
