"""The two-layer network that embeds one view at inference time."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shiftm3.kernels.matmul import apply_output_layer, multiply_sparse, pack_column_blocks
from shiftm3.kernels.simd import LANE_COUNT, PARTIAL_LANE_COUNT


@dataclass(frozen=True)
class Tower:
    """Linear, ReLU, linear. Any BatchNorm is folded into the output layer.

    Rows are computed independently, without BLAS, so a result never depends on its batch: equal
    texts tie exactly, and an incremental run gives the same scores as a full run.
    """

    hidden_weights: np.ndarray  # (terms, hidden units)
    hidden_scales: np.ndarray  # the factor of each row of `hidden_weights`
    hidden_bias: np.ndarray
    output_weights: np.ndarray  # (hidden units, outputs)
    output_bias: np.ndarray

    def compute_preactivations(self, features: sparse.csr_matrix, rows: np.ndarray) -> np.ndarray:
        """Apply the hidden layer, without its bias, to `features[rows]`."""
        csr = features.indptr, features.indices, features.data
        padded = multiply_sparse(csr, rows, self._packed_hidden_weights, self.hidden_scales)
        return np.ascontiguousarray(padded[:, : len(self.hidden_bias)])

    def compute_outputs(self, preactivations: np.ndarray) -> np.ndarray:
        """Apply the hidden bias, the ReLU and the output layer."""
        padded = apply_output_layer(preactivations, self.hidden_bias, *self._packed_output_layer)
        return np.ascontiguousarray(padded[:, : len(self.output_bias)])

    def quantize(self) -> "Tower":
        """Return a copy with int8 hidden weights, so that a large vocabulary fits the CPU cache."""
        steps = np.abs(self.hidden_weights).max(axis=1) / np.float32(127) + np.float32(1e-30)
        weights = np.rint(self.hidden_weights / steps[:, None]).astype(np.int8)
        return replace(self, hidden_weights=weights, hidden_scales=self.hidden_scales * steps)

    @functools.cached_property
    def _packed_hidden_weights(self) -> np.ndarray:
        return pack_column_blocks(self.hidden_weights, LANE_COUNT)

    @functools.cached_property
    def _packed_output_layer(self) -> list[np.ndarray]:
        arrays = self.output_weights, self.output_bias[None]
        return [pack_column_blocks(array, PARTIAL_LANE_COUNT) for array in arrays]
