"""The canonical spelling of an id, for files, tables and the migration of stored ids.

The rules are patterns, which `normalize_id` applies in Python and `storage.id_expressions` applies
in Spark SQL. They apply to each `|`-separated part of a string, so a stored id can be normalized
without knowing whether it came from one column or from several.
"""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from shiftm3.errors import ParseError
from shiftm3.schema.null_tokens import NULL_TOKENS, PADDING_CLASS, SUBJECT_PLACEHOLDERS
from shiftm3.schema.rewrites import Rewrite, apply_rewrites

PART_START, PART_END = r"(?<![^|])", r"(?![^|])"
MAX_EXACT_FLOAT = 2**53  # from here on, distinct integers round to the same double

# An id that matches is already canonical, so the remaining patterns are skipped.
PLAIN_ID_PATTERN = r"^(?!0E-)[0-9A-Za-z_|-]++(?![\s\S])"
# Control characters other than padding: the string holds bytes, and is spelled in hexadecimal.
BINARY_ID_PATTERN = r"[\x01-\x08\x0e-\x1b]"
# Scientific notation, in which a spreadsheet has dropped digits.
ROUNDED_ID_PATTERN = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+"
ID_REWRITES = (
    Rewrite(rf"{PART_START}{PADDING_CLASS}++|(?<!{PADDING_CLASS}){PADDING_CLASS}++{PART_END}", ""),
    # A whole number from a float or decimal column. "1.10" and "007.0" are left unchanged.
    Rewrite(rf"{PART_START}(?:(0|-?[1-9]\d*+)\.0++|(0)E-\d++){PART_END}", "$1$2"),
)

_PLAIN_ID, _BINARY_ID = re.compile(PLAIN_ID_PATTERN), re.compile(BINARY_ID_PATTERN)
_ROUNDED_ID = re.compile(ROUNDED_ID_PATTERN)


def normalize_id(value: object) -> str | None:
    """Return the canonical spelling of `value`, or None if it is missing.

    Raise ParseError if the value has lost digits.
    """
    text = _format_value(value)
    if not _PLAIN_ID.match(text):
        if _BINARY_ID.search(text):
            return text.encode().hex().upper()
        text = apply_rewrites(text, ID_REWRITES)
        if _ROUNDED_ID.fullmatch(text):
            raise ParseError("an id in scientific notation has lost digits; export it as text")
    return text if text and text.lower() not in NULL_TOKENS else None


def list_subject_placeholders(additional: Iterable[str]) -> list[str]:
    """Return the subject ids, or parts of one, that mean "unknown", in lower case."""
    normalized = (apply_rewrites(placeholder, ID_REWRITES).lower() for placeholder in additional)
    return [*NULL_TOKENS, *SUBJECT_PLACEHOLDERS, *normalized]


def _format_value(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.hex().upper()
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float) and not math.isnan(value):
        if abs(value) >= MAX_EXACT_FLOAT:
            raise ParseError("a floating-point id is too large to be exact; export it as text")
        return str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value)
