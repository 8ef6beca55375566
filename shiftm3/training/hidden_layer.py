"""The hidden layer of the paper's towers, with fused sparse kernels for training on a CPU."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from shiftm3.kernels.matmul import Csr, pack_column_blocks
from shiftm3.kernels.simd import LANE_COUNT
from shiftm3.training.dropout import Dropout
from shiftm3.training.hidden_layer_kernels import (
    BATCH_NORM_EPSILON,
    BATCH_NORM_MOMENTUM,
    run_backward_pass,
    run_forward_pass,
)


class SparseRows(NamedTuple):
    """`matrix[rows]` without a copy. SciPy's indexing would block the other training thread."""

    matrix: Csr
    rows: np.ndarray


FeatureBatch = Tensor | SparseRows  # (B, terms); `SparseRows` is for training only


class HiddenLayer(nn.Module):
    """Linear, ReLU, BatchNorm and dropout. `gamma` and `beta` are BatchNorm's parameters."""

    running_stats: Tensor  # (2, hidden): the mean and the variance

    def __init__(self, term_count: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        linear = nn.Linear(term_count, hidden_size)
        self.weight = nn.Parameter(linear.weight.detach().T.contiguous())  # (terms, hidden)
        self.bias = linear.bias
        self.gamma = nn.Parameter(torch.ones(hidden_size))
        self.beta = nn.Parameter(torch.zeros(hidden_size))
        self.register_buffer(
            "running_stats", torch.stack([torch.zeros(hidden_size), torch.ones(hidden_size)])
        )
        self.dropout = Dropout(dropout)

    def forward(self, features: FeatureBatch) -> Tensor:
        if isinstance(features, SparseRows):
            mask = self.dropout.draw_mask((len(features.rows), len(self.bias)))
            parameters = self.weight, self.bias, self.gamma, self.beta
            return _FusedLayer.apply(features, mask, self.running_stats.numpy(), *parameters)
        activations = torch.addmm(self.bias, features, self.weight).relu()  # (B, hidden)
        mean, variance = self.running_stats
        options = self.training, BATCH_NORM_MOMENTUM, BATCH_NORM_EPSILON
        normalized = F.batch_norm(activations, mean, variance, self.gamma, self.beta, *options)
        return self.dropout(normalized)

    def compute_batch_norm_affine(self) -> tuple[Tensor, Tensor]:
        """Return `scale` and `shift` such that BatchNorm at inference is `x * scale + shift`."""
        mean, variance = self.running_stats
        scale = self.gamma / torch.sqrt(variance + BATCH_NORM_EPSILON)
        return scale, self.beta - mean * scale


class _FusedLayer(torch.autograd.Function):
    """Connects the forward and backward kernels to autograd."""

    @staticmethod
    def forward(
        context: Any,
        features: SparseRows,
        dropout_mask: np.ndarray,
        running_stats: np.ndarray,
        *parameters: Tensor,
    ) -> Tensor:
        weight, bias, gamma, beta = (parameter.detach().numpy() for parameter in parameters)
        term_count, hidden_size = weight.shape
        # The weights change at each step, so a view is faster than packing when no padding is needed.
        weight_blocks = (
            pack_column_blocks(weight, LANE_COUNT)
            if hidden_size % LANE_COUNT
            else weight.reshape(term_count, -1, LANE_COUNT).swapaxes(0, 1)
        )
        outputs, *intermediates = run_forward_pass(
            *features, weight_blocks, bias, gamma, beta, dropout_mask, running_stats
        )
        context.backward_arguments = *features, term_count, gamma, dropout_mask, *intermediates
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(context: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        output_gradient = output_gradients[0].contiguous().numpy()
        gradients = run_backward_pass(output_gradient, *context.backward_arguments)
        return None, None, None, *map(torch.from_numpy, gradients)
