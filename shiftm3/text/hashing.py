"""Hashes of tokens and of texts. Stored models contain them, so they must never change."""

import numpy as np

from shiftm3.kernels.jit import jit_compile

_ONE, _EIGHT = np.uint64(1), np.uint64(8)
_TOKENS_PER_BATCH = 64
_BASE = np.uint64(0x9E3779B97F4A7C15)  # of the polynomial hash of a text


@jit_compile
def hash_tokens(chunks: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
    """Hash each token in 8-byte chunks. `chunks[i]` is the uint64 at byte offset `i`.

    Nearly all tokens fit in two chunks, and those are hashed in a branchless loop.
    """
    token_hashes = np.empty(len(boundaries) // 2, np.uint64)
    second_chunks = np.empty(_TOKENS_PER_BATCH, np.uint64)
    for first_token in range(0, len(token_hashes), _TOKENS_PER_BATCH):
        hashes = token_hashes[first_token : first_token + _TOKENS_PER_BATCH]
        spans = boundaries[2 * first_token : 2 * (first_token + _TOKENS_PER_BATCH)]
        for token in range(len(hashes)):
            start = np.uint64(spans[2 * token])
            hashes[token], second_chunks[token] = chunks[start], chunks[start + _EIGHT]
        max_length = np.uint64(0)
        for token in range(len(hashes)):
            length = np.uint64(spans[2 * token + 1] - spans[2 * token])
            one_chunk_hash = _update_hash(np.uint64(0), hashes[token], length)
            two_chunk_hash = _update_hash(one_chunk_hash, second_chunks[token], length - _EIGHT)
            hashes[token] = two_chunk_hash if length > _EIGHT else one_chunk_hash
            max_length = max(max_length, length)
        for token in range(len(hashes) if max_length > 16 else 0):
            cursor, end = np.uint64(spans[2 * token] + 16), np.uint64(spans[2 * token + 1])
            while cursor < end:
                hashes[token] = _update_hash(hashes[token], chunks[cursor], end - cursor)
                cursor = cursor + _EIGHT
    return token_hashes


@jit_compile
def _update_hash(state: np.uint64, chunk: np.uint64, byte_count: np.uint64) -> np.uint64:
    """Mix the first `byte_count` bytes of `chunk`, at most 8, into `state`."""
    first_bytes = chunk << _EIGHT * (_EIGHT - min(max(byte_count, _ONE), _EIGHT))
    state = (state ^ first_bytes) * np.uint64(0xD6E8FEB86659FD93)
    return state ^ state >> np.uint64(32)


@jit_compile
def hash_texts(offsets: np.ndarray, token_hashes: np.ndarray) -> np.ndarray:
    """Compute a polynomial hash of each text's token hashes."""
    text_hashes = np.zeros(len(offsets) - 1, np.uint64)
    for text in range(len(text_hashes)):
        cursor, end, state = np.uint64(offsets[text]), np.uint64(offsets[text + 1]), np.uint64(0)
        # The final loop, unrolled by four to shorten the dependency chain on `state`.
        while cursor + np.uint64(4) <= end:
            partial_hash = np.uint64(0)
            for step in range(4):
                partial_hash = partial_hash * _BASE + token_hashes[cursor + np.uint64(step)]
            state = state * (_BASE * _BASE * _BASE * _BASE) + partial_hash
            cursor = cursor + np.uint64(4)
        for token_hash in token_hashes[cursor:end]:
            state = state * _BASE + token_hash
        text_hashes[text] = state
    return text_hashes


def mix_hash(values: np.ndarray) -> np.ndarray:
    """Apply the SplitMix64 finalizer. Stored models contain its output, so it must never change."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
