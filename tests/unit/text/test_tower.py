"""The matrix kernels as a tower calls them, with padding removed and with quantized weights."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from shiftm3.model.towers import Tower


@given(st.integers(0, 9), st.sampled_from([1, 63, 64, 130]), st.sampled_from([2, 64, 65]))
def test_tower_matches_numpy_for_any_shape(row_count, hidden_size, output_size):
    rng = np.random.default_rng(row_count)
    shapes = (40, hidden_size), 40, hidden_size, (hidden_size, output_size), output_size
    float_tower = Tower(*(rng.normal(size=shape).astype(np.float32) for shape in shapes))
    features = sparse.random(row_count, 40, 0.3, "csr", np.float32, random_state=row_count)
    for tower in (float_tower, float_tower.quantize()):
        product = features @ (tower.hidden_weights * tower.hidden_scales[:, None])
        hidden = np.maximum(product + tower.hidden_bias, 0)
        expected = hidden @ tower.output_weights + tower.output_bias
        actual = tower.compute_outputs(tower.compute_preactivations(features, np.arange(row_count)))
        np.testing.assert_allclose(actual, expected, atol=1e-3)
