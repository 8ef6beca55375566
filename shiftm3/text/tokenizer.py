"""The tokenizer: it converts Arrow's UTF-8 buffers to hashed tokens, with no Python per token."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from shiftm3.kernels.simd import LANE_COUNT
from shiftm3.schema.fields import MAX_TEXT_BYTES
from shiftm3.schema.null_tokens import MAX_TEXT_NULL_TOKEN_LENGTH, TEXT_NULL_TOKENS
from shiftm3.text.hashing import hash_texts, hash_tokens, mix_hash
from shiftm3.text.normalization import (
    MAX_EXPANSION_FACTOR,
    TOKEN_SEPARATOR,
    TokenizerStyle,
    build_normalization_table,
)
from shiftm3.text.tokenizer_kernels import (
    contains_byte,
    find_clause_starts,
    find_token_boundaries,
    normalize_utf8,
)

_SLICE_BYTES = 2 << 20  # large enough to amortize Python's overhead, small enough for the CPU cache


@dataclass(frozen=True)
class TokenBatch:
    """The tokens of a batch of texts. Text `i` has the tokens `offsets[i]:offsets[i + 1]`."""

    style: TokenizerStyle
    texts: pa.Array
    normalized: np.ndarray  # the normalized texts, concatenated, as UTF-8 bytes
    offsets: np.ndarray
    starts: np.ndarray  # a token is normalized[start:end]
    ends: np.ndarray
    token_hashes: np.ndarray  # 64-bit; stored vocabularies contain them

    @property
    def is_clause_start(self) -> np.ndarray:
        return find_clause_starts(self.normalized, self.starts)

    @functools.cached_property
    def token_counts(self) -> np.ndarray:
        """The number of tokens in each text."""
        return np.diff(self.offsets)

    def to_character_spans(
        self, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Convert byte spans of `normalized` to code point spans of the original texts.

        A span extends to the next retained character, so that it includes a final combining accent.
        """
        indices = self._character_indices
        return indices[starts], np.maximum(indices[ends - 1] + 1, indices[ends])

    @functools.cached_property
    def _character_indices(self) -> np.ndarray:
        character_indices = np.empty(len(self.normalized) + LANE_COUNT, np.int32)
        _normalize_texts(self.texts, self.style, character_indices)
        return character_indices

    @functools.cached_property
    def fingerprints(self) -> np.ndarray:
        """One hash per text, equal for texts that have the same tokens in the same order."""
        return mix_hash(hash_texts(self.offsets, self.token_hashes))


def to_text_array(values: Any) -> pa.Array:
    """Convert strings or UTF-8 bytes to one large_string array. None and NaN become empty."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, pa.large_binary(), from_pandas=True)
    values = values.cast(pa.large_binary())
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return (values.fill_null(b"") if values.null_count else values).view(pa.large_string())


def clear_null_tokens(texts: pa.Array) -> pa.Array:
    """Replace each text that is only a null token, such as "NaN", with an empty text."""
    lengths = get_byte_lengths(texts)
    short_rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_TEXT_NULL_TOKEN_LENGTH))
    if not len(short_rows):
        return texts
    values, is_null_token = texts.view(pa.large_binary()), np.zeros(len(texts), bool)
    short_texts = (value.decode("latin-1").lower() for value in values.take(short_rows).to_pylist())
    is_null_token[short_rows] = [text in TEXT_NULL_TOKENS for text in short_texts]
    return to_text_array(values.take(pa.array(np.arange(len(texts)), mask=is_null_token)))


def get_byte_lengths(texts: pa.Array) -> np.ndarray:
    return np.diff(_get_byte_offsets(texts))


def iter_batch_slices(*views: pa.Array) -> Iterator[slice]:
    """Split the rows into slices of about _SLICE_BYTES. There is always at least one slice."""
    cumulative_bytes = np.cumsum(sum(get_byte_lengths(view) + 64 for view in views))
    split_rows = np.flatnonzero(np.diff(cumulative_bytes // _SLICE_BYTES)) + 1
    return map(slice, [0, *split_rows], [*split_rows, len(cumulative_bytes)])


def tokenize(texts: pa.Array, style: TokenizerStyle) -> TokenBatch:
    """Tokenize an array from `to_text_array`. A text longer than MAX_TEXT_BYTES has no tokens."""
    if style == "sklearn" and contains_byte(_get_buffers(texts)[0], 0xCE):
        # 0xCE is the lead byte of capital sigma, the only letter whose lowercase depends on context.
        values = texts.view(pa.large_binary()).to_pylist()
        texts = to_text_array(list(map(_lowercase_if_has_sigma, values)))
    normalized, byte_offsets = _normalize_texts(texts, style, np.zeros(0, np.int32))
    boundaries = find_token_boundaries(normalized)
    offsets = np.searchsorted(boundaries, byte_offsets.astype(np.int32), side="right") // 2
    # An overlapping view, which has a uint64 at every byte offset.
    chunks = np.ndarray(len(normalized) - 7, "<u8", normalized, strides=(1,))
    starts, ends, token_hashes = boundaries[::2], boundaries[1::2], hash_tokens(chunks, boundaries)
    return TokenBatch(style, texts, normalized, offsets, starts, ends, token_hashes)


def _lowercase_if_has_sigma(text: bytes) -> bytes:
    return text.decode(errors="replace").lower().encode() if "Σ".encode() in text else text


def _normalize_texts(
    texts: pa.Array, style: TokenizerStyle, character_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the normalized bytes, padded with separators, and the offset of each text in them."""
    data, byte_offsets = _get_buffers(texts)
    lengths = np.diff(byte_offsets)
    lengths[lengths > MAX_TEXT_BYTES] = 0
    # Allocate for the worst case: pages that are never written use no memory.
    output = np.empty(MAX_EXPANSION_FACTOR * int(lengths.sum()) + len(texts) + 128, np.uint8)
    table = build_normalization_table(style)
    output_offsets = normalize_utf8(data, byte_offsets, lengths, table, output, character_indices)
    size = (output_offsets[-1] + 80) // 64 * 64  # whole vectors, padded for reads past the end
    output[output_offsets[-1] : size] = TOKEN_SEPARATOR
    return output[:size], output_offsets


def _get_byte_offsets(texts: pa.Array) -> np.ndarray:
    if texts.type != pa.large_string() or texts.null_count:
        raise TypeError(
            f"texts must be a large_string array without nulls, got {texts.type} with"
            f" {texts.null_count} nulls. Convert it with to_text_array."
        )
    return np.frombuffer(texts.buffers()[1] or bytes(8), np.int64)[texts.offset :][: len(texts) + 1]


def _get_buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes of `texts` and the offset of each text in them, without copying the bytes."""
    offsets = _get_byte_offsets(texts)
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    data.flags.writeable = False  # Numba would compile separately for writable arrays
    return data, offsets - offsets[0]
