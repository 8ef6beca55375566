"""Vocabularies, and the sparse feature matrices that they produce."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from shiftm3.text.feature_kernels import build_csr_arrays
from shiftm3.text.hash_table import PerfectHashIndex, find_keys
from shiftm3.text.normalization import TokenizerStyle
from shiftm3.text.terms import NEGATION_MARK, TermBatch, extract_terms
from shiftm3.text.tokenizer import iter_batch_slices, tokenize


@dataclass(frozen=True)
class Features:
    """The feature matrix of a batch of texts, with the terms that it was built from.

    Each text is split into `parts` segments of equal token count, and segment `p` of text `i` is row
    `i * parts + p`. The sklearn style gives L2-normalized TF-IDF. The folded style gives binary
    features, so that a finding has the same weight in a short text and in a long one.
    """

    terms: TermBatch
    term_indices: np.ndarray  # each term's index in the vocabulary, or -1; (tokens, slots)
    matrix: sparse.csr_matrix
    known_token_counts: np.ndarray  # per text, the number of unigrams that are in the vocabulary


@dataclass(frozen=True)
class Vocabulary:
    """Terms in descending order of frequency. `keys` holds their hashes."""

    style: TokenizerStyle
    names: tuple[str, ...]
    keys: np.ndarray
    idf: np.ndarray

    @classmethod
    def from_term_counts(
        cls,
        term_counts: Iterable[Mapping[str, Any]],
        style: TokenizerStyle,
        size: int,
        document_count: int,
    ) -> "Vocabulary":
        """Select the `size` most frequent rows of `count_terms`. Ties are ordered by name."""
        named_rows = [
            (NEGATION_MARK * row["negated"] + " ".join(row["sample"].split()), row)
            for row in term_counts
        ]
        named_rows.sort(key=lambda item: (-item[1]["occurrences"], item[0], item[1]["key"]))
        del named_rows[size:]
        document_frequencies = np.array([row["documents"] for _, row in named_rows])
        return cls(
            style,
            tuple(name for name, _ in named_rows),
            np.array([row["key"] for _, row in named_rows], np.int64).view(np.uint64),
            (np.log((1 + document_count) / (1 + document_frequencies)) + 1).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.names)

    def truncate(self, size: int) -> "Vocabulary":
        """Return the vocabulary of the `size` most frequent terms."""
        return Vocabulary(self.style, self.names[:size], self.keys[:size], self.idf[:size])

    @functools.cached_property
    def hash_index(self) -> PerfectHashIndex:
        return PerfectHashIndex.from_keys(self.keys)

    @functools.cached_property
    def name_array(self) -> pa.Array:
        return pa.array(self.names, pa.string())

    def get_surprisals(self, term_hashes: np.ndarray) -> np.ndarray:
        """Return -log of the fraction of texts that contain each term. Unknown terms rank highest."""
        return self._surprisals[find_keys(self.hash_index, term_hashes)]

    @functools.cached_property
    def _surprisals(self) -> np.ndarray:
        return np.append(self.idf - 1, self.idf.max(initial=1))  # index -1 is an unknown term

    def extract_features(self, texts: pa.Array, parts: int = 1) -> Features:
        """Extract the features of one batch of texts, and keep the intermediate results."""
        terms = extract_terms(tokenize(texts, self.style))
        term_indices = find_keys(self.hash_index, terms.term_hashes.ravel()).reshape(
            terms.term_hashes.shape
        )
        offsets = terms.tokens.offsets
        *csr_arrays, known_token_counts = build_csr_arrays(
            offsets, term_indices, self.idf, parts, self.style == "sklearn"
        )
        matrix = sparse.csr_matrix(tuple(csr_arrays), shape=((len(offsets) - 1) * parts, len(self)))
        return Features(terms, term_indices, matrix, known_token_counts)

    def transform(self, texts: pa.Array, parts: int = 1) -> sparse.csr_matrix:
        """Return the feature matrix of any number of texts, computed in batches."""
        matrices = [
            self.extract_features(texts[rows], parts).matrix for rows in iter_batch_slices(texts)
        ]
        return sparse.vstack(matrices, format="csr")


def both_have_terms(left: sparse.csr_matrix, right: sparse.csr_matrix) -> np.ndarray:
    """Return whether each row has at least one term in both matrices."""
    return (left.getnnz(axis=1) > 0) & (right.getnnz(axis=1) > 0)
