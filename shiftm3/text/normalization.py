"""The lookup table that maps each Unicode code point to its normalized bytes."""

import functools
import itertools
import unicodedata
from typing import Literal, NamedTuple

import numpy as np

from shiftm3.kernels.simd import LANE_COUNT

# `sklearn` tokenizes like scikit-learn's TfidfVectorizer. `folded` also ignores accents and Unicode
# normalization form, marks clause boundaries, and makes one token of each character of a script that
# is written without spaces.
TokenizerStyle = Literal["sklearn", "folded"]

TOKEN_SEPARATOR, CLAUSE_SEPARATOR = b" !"  # every byte of a token is greater than both
MAX_EXPANSION_FACTOR = 12  # output bytes per input byte: one Arabic ligature expands to four words
_CODE_POINT_LIMIT = 0x34000  # no higher code point is a letter
_CLAUSE_PUNCTUATION = frozenset(".,;:!?()。、،؛؟।")
_UNSPACED_SCRIPT_RANGES = (
    (0x0E00, 0x0EFF),
    (0x1780, 0x17FF),
    (0x3040, 0x9FFF),
    (0x20000, _CODE_POINT_LIMIT),
)


class NormalizationTable(NamedTuple):
    """Code point `c` normalizes to the UTF-8 bytes `replacements[offsets[c]:offsets[c + 1]]`.

    An ASCII character always normalizes to one byte. `ascii_ranges` repeats that mapping for SIMD
    code, as rows of (first code, count, first replacement), and omits the token separators.
    """

    offsets: np.ndarray
    replacements: np.ndarray
    ascii_ranges: np.ndarray


@functools.cache
def build_normalization_table(style: TokenizerStyle) -> NormalizationTable:
    encoded = [normalize_character(chr(code), style).encode() for code in range(_CODE_POINT_LIMIT)]
    encoded.append(b" ")  # for all higher code points
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.uint32)
    padding = bytes(LANE_COUNT)  # kernels load whole vectors
    replacements = np.frombuffer(b"".join(encoded) + padding, np.uint8)
    return NormalizationTable(offsets, replacements, _find_ascii_ranges(replacements[:128]))


def _find_ascii_ranges(replacements: np.ndarray) -> np.ndarray:
    ranges: list[tuple[int, int, int]] = []
    for _, group in itertools.groupby(range(128), lambda code: code - int(replacements[code])):
        if codes := [code for code in group if replacements[code] != TOKEN_SEPARATOR]:
            ranges.append((codes[0], len(codes), replacements[codes[0]]))
    return np.array(ranges, np.uint8)


def normalize_character(character: str, style: TokenizerStyle) -> str:
    """Return the replacement of `character`, in which " " separates tokens and "!" clauses."""
    if not character.isprintable():  # most code points: unassigned, control or format characters
        is_format_character = unicodedata.category(character) == "Cf"
        return "" if style == "folded" and is_format_character else " "
    if style == "sklearn":
        lowercase = character.lower()
        if lowercase.isalnum():
            return lowercase
        return "".join(part if part.isalnum() or part == "_" else " " for part in lowercase)
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    if len(folded) == 1:
        return _normalize_folded_character(folded)
    return "".join(map(_normalize_folded_character, folded))


def _normalize_folded_character(character: str) -> str:
    if character.isalnum():
        code = ord(character)
        for first_code, last_code in _UNSPACED_SCRIPT_RANGES:
            if first_code <= code <= last_code:
                return f" {character} "
        return character
    if unicodedata.category(character).startswith("M"):
        # Accents and variation selectors are dropped, which also makes their order irrelevant.
        # Indic vowel signs are kept.
        is_dropped = unicodedata.combining(character) or "\ufe00" <= character <= "\ufe0f"
        return "" if is_dropped else character
    return "!" if character in _CLAUSE_PUNCTUATION else " "
