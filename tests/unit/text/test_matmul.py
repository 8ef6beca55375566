"""The matrix kernels against NumPy, at sizes on both sides of their block boundaries."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from shiftm3.kernels import simd
from shiftm3.kernels.matmul import apply_output_layer, multiply_sparse, pack_column_blocks
from tests.support.paths import ROOT

TERM_COUNT = 40


def compute_outputs(row_count, hidden_size, output_size, dtype):
    """Return the kernels' and NumPy's outputs of one random two-layer network."""
    rng = np.random.default_rng(row_count)
    shapes = TERM_COUNT, hidden_size, (hidden_size, output_size), output_size
    scales, hidden_bias, output_weights, output_bias = (
        rng.normal(size=shape).astype(np.float32) for shape in shapes
    )
    hidden_weights = rng.uniform(-5, 5, (TERM_COUNT, hidden_size)).astype(dtype)
    features = sparse.random(9, TERM_COUNT, 0.3, "csr", np.float32, random_state=row_count)
    rows = rng.integers(9, size=row_count)

    csr = features.indptr, features.indices, features.data
    product = multiply_sparse(
        csr, rows, pack_column_blocks(hidden_weights, simd.LANE_COUNT), scales
    )
    actual = apply_output_layer(
        np.ascontiguousarray(product[:, :hidden_size]),
        hidden_bias,
        pack_column_blocks(output_weights, simd.PARTIAL_LANE_COUNT),
        pack_column_blocks(output_bias[None], simd.PARTIAL_LANE_COUNT),
    )
    preactivations = features.toarray()[rows] @ (hidden_weights * scales[:, None])
    expected = np.maximum(preactivations + hidden_bias, 0) @ output_weights + output_bias
    return actual[:, :output_size], expected


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize("hidden_size", [1, 63, 64, 130])
def test_kernels_match_numpy(hidden_size, dtype):
    for row_count in range(10):
        for output_size in (2, 64, 65):
            actual, expected = compute_outputs(row_count, hidden_size, output_size, dtype)
            np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_outputs_are_bit_identical_with_and_without_avx512(tmp_path):
    """The subprocess runs the code path that this CPU does not select."""
    script = """
import runpy, sys
from shiftm3.kernels import simd
simd.HAS_AVX512 = not simd.HAS_AVX512
simd.PARTIAL_LANE_COUNT = 64 if simd.HAS_AVX512 else 16
actual, _ = runpy.run_path(sys.argv[1])["compute_outputs"](9, 130, 65, "float32")
sys.stdout.buffer.write(actual.tobytes())
"""
    other_path_bytes = subprocess.check_output(
        [sys.executable, "-c", script, __file__],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=ROOT,
    )
    assert compute_outputs(9, 130, 65, "float32")[0].tobytes() == other_path_bytes
