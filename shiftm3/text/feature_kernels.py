"""The kernels that build a CSR feature matrix from vocabulary indices."""

import numpy as np

from shiftm3.kernels.jit import jit_compile


@jit_compile
def build_csr_arrays(
    offsets: np.ndarray, term_indices: np.ndarray, idf: np.ndarray, parts: int, use_tfidf: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSR data, indices and indptr, and each text's count of in-vocabulary unigrams.

    A row's terms are in order of first occurrence. The loops write unconditionally and advance the
    output index conditionally, because a branch would often be mispredicted.
    """
    text_count, width, flat_terms = len(offsets) - 1, term_indices.shape[1], term_indices.ravel()
    values = np.empty(len(flat_terms) + 1, np.float32)
    indices = np.empty(len(flat_terms) + 1, np.int32)
    indptr = np.zeros(text_count * parts + 1, np.int32)
    known_token_counts = np.zeros(text_count, np.int32)
    # Both are indexed by term index + 1. Entry 0 is for unknown terms, and is marked as seen.
    last_seen_rows = np.full(len(idf) + 1, -1, np.int32)
    term_counts = np.zeros(len(idf) + 1, np.int32)
    size = np.uint64(0)
    for row in range(text_count * parts):
        text, part = divmod(row, parts)
        first_token, token_count = offsets[text], offsets[text + 1] - offsets[text]
        start = first_token + token_count * part // parts
        end = first_token + token_count * (part + 1) // parts
        terms, row_start, known_count = flat_terms[start * width : end * width], size, 0
        last_seen_rows[0] = row
        for index in range(len(terms)):
            known_count += (terms[index] >= 0) & (index & (width - 1) == 0)
        if use_tfidf:  # unknown terms share one counter, which would serialize their increments
            terms = _filter_known_terms(terms, indices[row_start:])
        for index in range(len(terms)):
            indices[size], entry = terms[index], np.uint32(terms[index] + 1)
            size += np.uint64(last_seen_rows[entry] != row)
            last_seen_rows[entry] = row
            if use_tfidf:
                term_counts[entry] += 1
        if use_tfidf:
            _compute_tfidf(indices[row_start:size], term_counts[1:], idf, values[row_start:size])
        else:
            values[row_start:size] = 1
        indptr[row + 1], known_token_counts[text] = size, known_token_counts[text] + known_count
    return values[:size], indices[:size], indptr, known_token_counts


@jit_compile
def _filter_known_terms(terms: np.ndarray, output: np.ndarray) -> np.ndarray:
    count = np.uint64(0)
    for index in range(len(terms)):
        output[count] = terms[index]
        count += np.uint64(terms[index] >= 0)
    return output[:count]


@jit_compile
def _compute_tfidf(
    terms: np.ndarray, term_counts: np.ndarray, idf: np.ndarray, output: np.ndarray
) -> None:
    """Write the L2-normalized TF-IDF of `terms` to `output`, and reset their `term_counts`."""
    for index in range(len(output)):
        term = np.uint32(terms[index])
        output[index], term_counts[term] = np.float32(term_counts[term]) * idf[term], 0
    squared_norm = np.float32(0)
    for index in range(len(output)):
        squared_norm += output[index] * output[index]
    for index in range(len(output)):
        output[index] /= np.sqrt(squared_norm)
