"""Numba kernels for the forward and backward passes of `HiddenLayer` on sparse features."""

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.kernels.matmul import Csr, multiply_sparse, pack_column_blocks
from shiftm3.kernels.simd import LANE_COUNT

BATCH_NORM_MOMENTUM, BATCH_NORM_EPSILON = 0.1, 1e-5  # the defaults of `nn.BatchNorm1d`


@jit_compile
def run_forward_pass(
    matrix: Csr,
    rows: np.ndarray,
    weight_blocks: np.ndarray,
    bias: np.ndarray,
    gamma: np.ndarray,
    beta: np.ndarray,
    dropout_mask: np.ndarray,
    running_stats: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Apply the layer to `matrix[rows]`, and update `running_stats` in place.

    Return the outputs and the ReLU activations, both (B, hidden), then the activations' mean and
    inverse standard deviation, both (hidden,).
    """
    batch_size, hidden_size = dropout_mask.shape
    activations = _multiply_rows(matrix, rows, weight_blocks, hidden_size)
    outputs = np.empty_like(dropout_mask)
    mean, square_sums = np.zeros_like(bias), np.zeros_like(bias)
    for row in range(batch_size):
        for unit in range(hidden_size):
            activations[row, unit] = max(activations[row, unit] + bias[unit], np.float32(0))
            mean[unit] += activations[row, unit]
    mean /= np.float32(batch_size)
    for row in range(batch_size):
        for unit in range(hidden_size):
            square_sums[unit] += (activations[row, unit] - mean[unit]) ** 2
    inverse_std = (1 / np.sqrt(square_sums / batch_size + BATCH_NORM_EPSILON)).astype(np.float32)
    for unit in range(hidden_size):
        running_stats[0, unit] += BATCH_NORM_MOMENTUM * (mean[unit] - running_stats[0, unit])
        variance = square_sums[unit] / (batch_size - 1)
        running_stats[1, unit] += BATCH_NORM_MOMENTUM * (variance - running_stats[1, unit])
    for row in range(batch_size):
        for unit in range(hidden_size):
            normalized = (activations[row, unit] - mean[unit]) * inverse_std[unit]
            outputs[row, unit] = (normalized * gamma[unit] + beta[unit]) * dropout_mask[row, unit]
    return outputs, activations, mean, inverse_std


@jit_compile
def run_backward_pass(
    output_grad: np.ndarray,
    matrix: Csr,
    rows: np.ndarray,
    term_count: int,
    gamma: np.ndarray,
    dropout_mask: np.ndarray,
    activations: np.ndarray,
    mean: np.ndarray,
    inverse_std: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients of the weight, the bias, `gamma` and `beta`, given the outputs'."""
    batch_size, hidden_size = dropout_mask.shape
    bias_grad = np.zeros_like(gamma)
    gamma_grad, beta_grad = np.zeros_like(gamma), np.zeros_like(gamma)
    for row in range(batch_size):
        for unit in range(hidden_size):
            grad = output_grad[row, unit] * dropout_mask[row, unit]
            beta_grad[unit] += grad
            gamma_grad[unit] += grad * (activations[row, unit] - mean[unit]) * inverse_std[unit]
    # Each activation also affects the whole batch, through the mean and the variance.
    mean_term = beta_grad / np.float32(batch_size)
    variance_term = gamma_grad * inverse_std / np.float32(batch_size)
    preactivation_grad, scale = np.empty_like(dropout_mask), gamma * inverse_std
    for row in range(batch_size):
        for unit in range(hidden_size):
            correction = mean_term[unit] + variance_term[unit] * (
                activations[row, unit] - mean[unit]
            )
            grad = (output_grad[row, unit] * dropout_mask[row, unit] - correction) * scale[unit]
            preactivation_grad[row, unit] = grad if activations[row, unit] > 0 else np.float32(0)
        for unit in range(hidden_size):
            bias_grad[unit] += preactivation_grad[row, unit]
    weight_grad = _multiply_transposed_rows(matrix, rows, term_count, preactivation_grad)
    return weight_grad, bias_grad, gamma_grad, beta_grad


@jit_compile
def _multiply_rows(
    matrix: Csr, rows: np.ndarray, blocks: np.ndarray, column_count: int
) -> np.ndarray:
    """Return `matrix[rows] @ dense`, where `blocks` is `dense` as packed column blocks."""
    padded = multiply_sparse(matrix, rows, blocks, np.ones(blocks.shape[1], np.float32))
    return padded if column_count == padded.shape[1] else padded[:, :column_count].copy()


@jit_compile
def _multiply_transposed_rows(
    matrix: Csr, rows: np.ndarray, term_count: int, dense: np.ndarray
) -> np.ndarray:
    """Return `matrix[rows].T @ dense`. A counting sort by term transposes the entries."""
    indptr, indices, values = matrix
    offsets = np.zeros(term_count + 2, np.int64)
    for row in rows:
        for term in indices[indptr[row] : indptr[row + 1]]:
            offsets[np.uint32(term) + 2] += 1
    offsets = np.cumsum(offsets)  # `offsets[term + 1]` is now the term's write position
    batch_indices = np.empty(offsets[-1], np.int32)
    sorted_values = np.empty(offsets[-1], np.float32)
    for batch_index, row in enumerate(rows):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            offset_index = np.uint32(indices[entry]) + 1
            position = np.uint64(offsets[offset_index])
            batch_indices[position], sorted_values[position] = batch_index, values[entry]
            offsets[offset_index] += 1
    transposed = offsets, batch_indices, sorted_values
    blocks = pack_column_blocks(dense, LANE_COUNT)
    return _multiply_rows(transposed, np.arange(term_count), blocks, dense.shape[1])
