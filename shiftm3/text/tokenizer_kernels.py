"""The tokenizer's kernels. Indices are unsigned, so that Numba omits its negative-index check."""

import numpy as np

from shiftm3.kernels.jit import jit_compile
from shiftm3.kernels.simd import (
    LANE_COUNT,
    broadcast_scalar,
    compare_greater,
    count_set_bits,
    count_trailing_zeros,
    load_vector,
    map_byte_range,
    store_vector,
)
from shiftm3.text.normalization import CLAUSE_SEPARATOR, TOKEN_SEPARATOR, NormalizationTable

_ONE, _BLOCK_BYTES = np.uint64(1), np.uint64(LANE_COUNT)


@jit_compile
def normalize_utf8(
    data: np.ndarray,
    byte_offsets: np.ndarray,
    byte_lengths: np.ndarray,
    table: NormalizationTable,
    output: np.ndarray,
    character_indices: np.ndarray,
) -> np.ndarray:
    """Write a clause separator and the normalized bytes of each text to `output`.

    Return the offset of each text in `output`, followed by the total size. Unless it is empty,
    `character_indices` receives for each output byte the index of its source character in its text.
    Both output arrays need one vector of padding.
    """
    offsets, replacements, ranges = table
    output_offsets, size = np.empty(len(byte_offsets), np.int64), np.uint64(0)
    tracks_characters = len(character_indices) > 0
    for text in range(len(byte_lengths)):
        cursor = np.uint64(byte_offsets[text])
        end = np.uint64(byte_offsets[text] + byte_lengths[text])
        output_offsets[text], output[size], character_index = size, CLAUSE_SEPARATOR, 0
        size += _ONE
        while cursor < end:
            if cursor + _BLOCK_BYTES <= len(data) and (data[cursor] | data[cursor + _ONE]) < 0x80:
                block = load_vector(data, cursor)
                normalized = broadcast_scalar(np.uint8(TOKEN_SEPARATOR))
                for row in range(len(ranges)):
                    normalized = map_byte_range(
                        block, ranges[row, 0], ranges[row, 1], ranges[row, 2], normalized
                    )
                store_vector(output, size, normalized)
                if tracks_characters:
                    for lane in range(LANE_COUNT):
                        character_indices[size + np.uint64(lane)] = character_index + lane
                count, non_ascii_mask = _BLOCK_BYTES, compare_greater(block, 0x7F)
                # This is a branch so that the next load does not depend on the comparison.
                if non_ascii_mask or end - cursor < _BLOCK_BYTES:
                    count = min(count_trailing_zeros(non_ascii_mask), end - cursor)
                cursor, size = cursor + count, size + count
                character_index = character_index + np.int64(count).item()
                continue
            code_point, cursor = _decode_code_point(data, cursor, end)
            entry = np.uint64(min(code_point, len(offsets) - 2))
            # The bytes beyond the replacement are overwritten by the next store.
            store_vector(output, size, load_vector(replacements, offsets[entry]))
            previous_size, size = size, size + np.uint64(offsets[entry + _ONE] - offsets[entry])
            if tracks_characters:
                for index in range(previous_size, size):
                    character_indices[index] = character_index
            character_index += 1
        if tracks_characters:
            character_indices[size] = character_index
    output_offsets[-1] = size
    return output_offsets


@jit_compile
def find_token_boundaries(normalized: np.ndarray) -> np.ndarray:
    """Return the start and end offsets of the tokens in `normalized`, interleaved."""
    boundaries = np.empty(len(normalized) + LANE_COUNT, np.uint32)
    count, carry = np.uint64(0), np.uint64(0)
    for block_start in range(0, len(normalized), LANE_COUNT):
        token_mask = compare_greater(load_vector(normalized, block_start), CLAUSE_SEPARATOR)
        transitions, carry = token_mask ^ (token_mask << _ONE | carry), token_mask >> np.uint64(63)
        index, count = count, count + count_set_bits(transitions)
        while index < count:
            # A fixed trip count helps branch prediction. The excess is overwritten later.
            for _ in range(12):
                boundaries[index] = np.uint64(block_start) + count_trailing_zeros(transitions)
                transitions, index = transitions & (transitions - _ONE), index + _ONE
    return boundaries[:count].view(np.int32)


@jit_compile
def find_clause_starts(normalized: np.ndarray, token_starts: np.ndarray) -> np.ndarray:
    """Return whether the separators before each token include a clause separator.

    Adding the clause separator's bit to the run of separator bits carries into the bit of the next
    token's first byte.
    """
    carried_masks, carry = np.empty(len(normalized) // LANE_COUNT, np.uint64), np.uint64(0)
    for block_index in range(len(carried_masks)):
        block = load_vector(normalized, block_index * LANE_COUNT)
        separators = ~compare_greater(block, CLAUSE_SEPARATOR)
        clause_separators = (
            separators & compare_greater(block, TOKEN_SEPARATOR) | carry & separators
        )
        carried_masks[block_index] = (separators + clause_separators) | carry
        carry = np.uint64(separators + clause_separators < separators)
    is_clause_start = np.empty(len(token_starts), np.bool_)
    for token in range(len(token_starts)):
        start = np.uint64(token_starts[token])
        is_clause_start[token] = carried_masks[start // _BLOCK_BYTES] >> start % _BLOCK_BYTES & _ONE
    return is_clause_start


@jit_compile
def _decode_code_point(
    data: np.ndarray, cursor: np.uint64, end: np.uint64
) -> tuple[int, np.uint64]:
    """Return the code point at `cursor`, or U+FFFD if it is malformed, and the next offset."""
    lead_byte = np.int64(data[cursor])
    if lead_byte < 0xE0:  # branchless, because most scripts mix two-byte letters with spaces
        next_byte = np.int64(data[min(cursor + _ONE, end - _ONE)])
        is_two_bytes = (lead_byte >= 0xC0) & (next_byte & 0xC0 == 0x80)
        single_byte_code = lead_byte if lead_byte < 0x80 else 0xFFFD
        code = (lead_byte & 0x1F) << 6 | next_byte & 0x3F if is_two_bytes else single_byte_code
        return int(code), cursor + _ONE + np.uint64(is_two_bytes)
    remaining_bytes = 2 + (lead_byte >= 0xF0)
    code = lead_byte & (0x3F >> remaining_bytes)
    cursor += _ONE
    while remaining_bytes and cursor < end and data[cursor] & 0xC0 == 0x80:
        code = (code << 6) | (data[cursor] & 0x3F)
        remaining_bytes -= 1
        cursor += _ONE
    return (0xFFFD if remaining_bytes else int(code)), cursor


@jit_compile
def contains_byte(data: np.ndarray, byte: int) -> bool:
    min_difference = np.uint8(0xFF)
    for index in range(len(data)):
        min_difference = min(min_difference, np.uint8(data[index] ^ byte))
    return bool(min_difference == 0)
