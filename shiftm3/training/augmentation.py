"""Random augmentation of the default recipe's sparse features."""

import numpy as np
from scipy import sparse


def sample_excerpts(halves: sparse.csr_matrix, rng: np.random.Generator) -> sparse.csr_matrix:
    """Return (B, terms): up to 59 consecutive terms from one random half of each record.

    `halves` is (2 * B, terms), with all first halves before all second halves. Each row must store
    its terms in text order.
    """
    record_count = halves.shape[0] // 2
    rows = np.arange(record_count) + record_count * rng.integers(2, size=record_count)
    row_lengths = np.diff(halves.indptr)[rows]
    lengths = np.minimum(rng.integers(8, 60, size=record_count), row_lengths)
    starts = halves.indptr[rows] + rng.integers(row_lengths - lengths + 1)
    indptr = np.append(0, np.cumsum(lengths))
    entries = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], lengths)
    return sparse.csr_matrix(
        (halves.data[entries], halves.indices[entries], indptr), (record_count, halves.shape[1])
    )


def apply_term_dropout(
    features: sparse.csr_matrix, rate: float, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Zero each entry of `features` with probability `rate` and rescale the others, in place."""
    features.data *= (rng.random(features.nnz) >= rate) / np.float32(1 - rate)
    return features
