"""The matrix products of a tower's two layers. Each row's result is independent of the batch."""

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.kernels.simd import (
    HAS_AVX512,
    LANE_COUNT,
    PARTIAL_LANE_COUNT,
    broadcast_scalar,
    load_partial_vector,
    load_vector,
    multiply_add,
    prefetch,
    store_vector,
)

Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # SciPy's indptr, indices and data


@jit_compile
def pack_column_blocks(matrix: np.ndarray, width: int) -> np.ndarray:
    """Copy `matrix` to shape (blocks, rows, width), zero-padded and aligned to a cache line."""
    row_count, column_count = matrix.shape
    block_count = -(-column_count // width)
    size = block_count * row_count * width
    buffer = np.zeros(size + 64, matrix.dtype)
    start = -np.int64(buffer.ctypes.data) % 64 // matrix.itemsize
    packed = buffer[start : start + size].reshape(block_count, row_count, width)
    for block in range(block_count):
        for row in range(row_count):
            source, target = matrix[row, block * width : (block + 1) * width], packed[block, row]
            for column in range(len(source)):
                target[column] = source[column]
    return packed


@jit_compile
def multiply_sparse(
    csr: Csr, rows: np.ndarray, blocks: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """Multiply the given `rows` of `csr` by a packed matrix whose rows are scaled by `scales`.

    With AVX-512, two column blocks are accumulated at once, to hide the latency of the additions.
    """
    indptr, indices, values = csr
    last_entry = np.uint64(len(indices) - 1)
    row_stride = np.uint32(blocks.strides[1] // blocks.itemsize)
    product = np.empty((len(rows), len(blocks) * LANE_COUNT), np.float32)
    # The loop over blocks is outermost so that the weights stay in the CPU cache.
    for block in range(0, len(blocks), 1 + HAS_AVX512):
        is_pair = HAS_AVX512 and block + 1 < len(blocks)
        left_block, right_block = blocks[block], blocks[block + is_pair]
        for output_row, row in enumerate(rows):
            left_sum = right_sum = broadcast_scalar(np.float32(0))
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                prefetch_term = np.uint32(indices[min(entry + np.uint64(12), last_entry)])
                prefetch_offset = prefetch_term * row_stride
                prefetch(left_block, prefetch_offset)
                term = np.uint32(indices[entry])
                factor, offset = values[entry] * scales[term], term * row_stride
                left_sum = multiply_add(left_sum, factor, load_vector(left_block, offset))
                if is_pair:
                    prefetch(right_block, prefetch_offset)
                    right_sum = multiply_add(right_sum, factor, load_vector(right_block, offset))
            store_vector(product, (output_row * len(blocks) + block) * LANE_COUNT, left_sum)
            if is_pair:
                store_vector(
                    product, (output_row * len(blocks) + block + 1) * LANE_COUNT, right_sum
                )
    return product


@jit_compile
def apply_output_layer(
    preactivations: np.ndarray, hidden_bias: np.ndarray, blocks: np.ndarray, output_bias: np.ndarray
) -> np.ndarray:
    """Compute `relu(preactivations + hidden_bias) @ weights + output_bias` with packed weights.

    Four rows are computed at a time, so that each weight is loaded once for all four.
    """
    row_count, hidden_size = len(preactivations), len(hidden_bias)
    width = len(blocks) * PARTIAL_LANE_COUNT
    outputs = np.empty((row_count + 3, width), np.float32)
    hidden = np.zeros((4, hidden_size), np.float32)
    for first_row in range(0, row_count, 4):
        for row in range(min(4, row_count - first_row)):
            for unit in range(hidden_size):
                value = preactivations[first_row + row, unit] + hidden_bias[unit]
                hidden[row, unit] = max(value, np.float32(0))
        for block in range(len(blocks)):
            block_start = block * PARTIAL_LANE_COUNT
            sum_0 = sum_1 = sum_2 = sum_3 = load_partial_vector(output_bias, block_start)
            for unit in range(hidden_size):
                weights = load_partial_vector(
                    blocks, (block * hidden_size + unit) * PARTIAL_LANE_COUNT
                )
                sum_0 = multiply_add(sum_0, hidden[0, unit], weights)
                sum_1 = multiply_add(sum_1, hidden[1, unit], weights)
                sum_2 = multiply_add(sum_2, hidden[2, unit], weights)
                sum_3 = multiply_add(sum_3, hidden[3, unit], weights)
            for row, row_sum in enumerate((sum_0, sum_1, sum_2, sum_3)):
                store_vector(outputs, (first_row + row) * width + block_start, row_sum)
    return outputs[:row_count]
