"""Parsing of time strings in Python, by the grammar in `schema.time_patterns`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from shiftm3.config.source import NUMERIC_TIME_FORMATS
from shiftm3.schema.null_tokens import NULL_TOKENS, PADDING_CHARACTERS
from shiftm3.schema.rewrites import apply_rewrites
from shiftm3.schema.time_patterns import (
    CANONICAL_TIME,
    COMPACT_YEAR,
    DATE_SEPARATOR,
    LAYOUT_REWRITES,
    MAX_TIME_LENGTH,
    MONTH_ABBREVIATIONS,
    MONTH_NAME,
    NUMBER_PATTERN,
    NUMERIC_TIME_SCALES,
    YEAR_LAST_PATTERN,
    build_time_rewrites,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CANONICAL_TIME = re.compile(CANONICAL_TIME, re.ASCII)
_NUMBER = re.compile(NUMBER_PATTERN, re.ASCII)
_YEAR_LAST = re.compile(YEAR_LAST_PATTERN, re.ASCII)
# An impossible compact date, or a placeholder: no time format would make these readable.
_NOT_A_SERIAL_NUMBER = re.compile(rf"{COMPACT_YEAR}(\d\d){{2,5}}(\.\d+)?|(0+|9+|-1)(\.0+)?")
_TWO_DIGIT_YEAR = re.compile(
    rf"(?!00.00)(\d\d?{DATE_SEPARATOR}\d\d?{DATE_SEPARATOR}|\d\d?[-/. ]*({MONTH_NAME})[-/., ]*"
    rf"|({MONTH_NAME})[-/. ]+\d\d?[-/, ]+)\d\d(?!\d)"
)


class TimeAmbiguity(NamedTuple):
    """Why a time string needs a time format, and the formats that resolve it."""

    cause: str
    formats: str


AMBIGUOUS_ORDER = TimeAmbiguity(
    "can have the day or the month first", "'%d/%m/%Y' (day first) or '%m/%d/%Y' (month first)"
)


def strip_time_text(text: str) -> str | None:
    """Return `text` in upper case without padding, or None if it stands for a missing value."""
    text = text.strip(PADDING_CHARACTERS)
    return text.upper() if text and text.lower() not in NULL_TOKENS else None


def parse_time(
    text: str, time_format: str | None = None, day_first: bool | None = None
) -> datetime | None:
    """Parse a result of `strip_time_text`. Return None if it is unreadable, or ambiguous.

    A time without an offset is in UTC.
    """
    if len(text) > MAX_TIME_LENGTH:
        return None
    try:
        if time_format in NUMERIC_TIME_SCALES and _NUMBER.match(text):
            unit, origin = NUMERIC_TIME_SCALES[time_format]
            milliseconds = round(float(text.replace(",", ".")) * unit) + origin
            return _EPOCH + timedelta(milliseconds=milliseconds)
        match = _CANONICAL_TIME.match(text) if time_format is None else None
        rewrites = build_time_rewrites(time_format, day_first)
        match = match or _CANONICAL_TIME.match(apply_rewrites(text, rewrites))
        return _build_datetime(match) if match else None
    except (ValueError, OverflowError):  # February 30, or a year outside 1 to 9999
        return None


def find_ambiguity(text: str) -> TimeAmbiguity | None:
    """Return why `text`, which `parse_time` could not read, needs a time format, if it does."""
    text = apply_rewrites(text[:MAX_TIME_LENGTH], LAYOUT_REWRITES)
    if _NUMBER.match(text) and not _NOT_A_SERIAL_NUMBER.fullmatch(text):
        return TimeAmbiguity("is a plain number", " or ".join(NUMERIC_TIME_FORMATS))
    if _TWO_DIGIT_YEAR.match(text):
        return TimeAmbiguity("has a two-digit year", "a pattern such as '%d/%m/%y %H:%M'")
    return AMBIGUOUS_ORDER if parse_time(text, day_first=True) else None


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether the numeric dates in `texts` have the day first, or None if that is unclear."""
    dates = (_YEAR_LAST.match(apply_rewrites(t[:MAX_TIME_LENGTH], LAYOUT_REWRITES)) for t in texts)
    pairs = {(int(date[1]), int(date[2])) for date in dates if date}
    orders = {pair[0] > 12 for pair in pairs if 0 < min(pair) <= 12 < max(pair) <= 31}
    return orders.pop() if len(orders) == 1 else None


def _build_datetime(match: re.Match[str]) -> datetime:
    year, month, day, hour, minute, second, fraction, meridiem, sign, *offset = match.groups("0")
    month_number = int(month) if month.isdigit() else MONTH_ABBREVIATIONS.index(month[:3]) // 3 + 1
    hours = int(hour) % 12 + 12 * (meridiem == "P") if meridiem != "0" else int(hour)
    if meridiem == "A" and int(hour) > 12:
        raise ValueError
    offset_minutes = (60 * int(offset[0]) + int(offset[1])) * (-1 if sign == "-" else 1)
    return datetime(int(year), month_number, int(day), tzinfo=UTC) + timedelta(
        minutes=60 * hours + int(minute) - offset_minutes,
        seconds=int(second),
        microseconds=int(fraction.ljust(6, "0")),
    )
