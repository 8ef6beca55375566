"""Conversion of a row's cells to a record, for every tabular format."""

import functools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from shiftm3.errors import InputError, ParseError
from shiftm3.readers.base import (
    MAX_FILE_BYTES,
    MAX_ROW_CHARACTERS,
    InputFile,
    ReadOptions,
    build_size_error,
)
from shiftm3.readers.results import ParseResult
from shiftm3.schema.fields import OPTIONAL_FIELDS
from shiftm3.schema.ids import normalize_id
from shiftm3.schema.times import (
    AMBIGUOUS_ORDER,
    find_ambiguity,
    infer_day_first,
    parse_time,
    strip_time_text,
)

FILE_COLUMN = "_file"  # every file has this column


class FileNameCell(str):
    """The cell of FILE_COLUMN."""


class RawRow(NamedTuple):
    """The unvalidated cells of each field. A cell that could not be decoded is a ParseError."""

    line: int
    fields: dict[str, list[Any]]


RawRows = Iterator[RawRow | ParseResult]
RowReader = Callable[[InputFile, ReadOptions], RawRows]


def parse_records(
    read_rows: RowReader, file: InputFile, options: ReadOptions
) -> Iterator[ParseResult]:
    """Yield a record or a reject for each row that `read_rows` finds in `file`."""
    if file.content is None and Path(file.path).stat().st_size > MAX_FILE_BYTES:
        raise build_size_error(MAX_FILE_BYTES)
    time_format = options.settings.time_format

    @functools.cache
    def infer_date_order() -> bool | None:
        rows = (row for row in read_rows(file, options) if isinstance(row, RawRow))
        return infer_day_first(filter(None, map(_get_time_text, rows)))

    def parse_row_time(text: str, line: int) -> datetime | None:
        time = parse_time(text, time_format)
        if time or time_format or not (ambiguity := find_ambiguity(text)):
            return time
        if ambiguity == AMBIGUOUS_ORDER and (day_first := infer_date_order()) is not None:
            return parse_time(text, day_first=day_first)
        raise InputError(
            f"{file.path}, line {line}: the time {ambiguity.cause}."
            f" Set ingest.time_format to {ambiguity.formats}."
        )

    for row in read_rows(file, options):
        try:
            yield _build_record(file, row, parse_row_time) if isinstance(row, RawRow) else row
        except ParseError as error:
            yield ParseResult("rejected", file.path, row.line, str(error))


def _build_record(
    file: InputFile, row: RawRow, parse_row_time: Callable[[str, int], datetime | None]
) -> ParseResult:
    record_id = _parse_id_parts(row.fields["record_id"])
    if record_id is None:
        raise ParseError("the row has no record id, or lacks a part of it")
    time_text = _get_time_text(row)
    time = parse_row_time(time_text, row.line) if time_text else None
    return ParseResult(
        "record",
        file.path,
        row.line,
        is_time_unreadable=time_text is not None and time is None,
        record_id=record_id,
        subject_id=_parse_id_parts(row.fields["subject_id"]),
        event_time=time.isoformat() if time else None,
        site=next((normalize_id(_validate_cell(cell)) for cell in row.fields["site"]), None),
        interpretation=_parse_view_parts(row.fields["interpretation"]),
        report=_parse_view_parts(row.fields["report"]),
        absent_fields=tuple(name for name in OPTIONAL_FIELDS if not row.fields[name]),
    )


def _parse_id_parts(cells: list[Any]) -> list[str | None] | None:
    """Return the parts of an id, with None for the file's name, or None if any part is missing."""
    parts: list[str | None] = []
    for cell in cells:
        if isinstance(cell, FileNameCell):
            parts.append(None)
        elif part := normalize_id(_validate_cell(cell)):
            parts.append(part)
        else:
            return None
    return parts or None


def _get_time_text(row: RawRow) -> str | None:
    cell = next(iter(row.fields["event_time"]), None)
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    with suppress(ParseError, OverflowError):
        if isinstance(cell, datetime) and cell.tzinfo:
            cell = cell.astimezone(UTC)
        return strip_time_text(_convert_to_text(cell) or "")
    return "INVALID"  # present, and unreadable


def _parse_view_parts(cells: list[Any]) -> list[str | None]:
    """Return the texts. The projection later drops the blank ones and the null tokens."""
    items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
    return list(map(_convert_to_text, items))


def _convert_to_text(cell: Any) -> str | None:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return None
    try:
        return str(_validate_cell(cell.decode() if isinstance(cell, bytes) else cell))
    except UnicodeError:
        raise ParseError("a field is not valid Unicode") from None


def _validate_cell(cell: Any) -> Any:
    """Return `cell` if it is a scalar that Arrow can store, and raise ParseError otherwise."""
    if isinstance(cell, ParseError):
        raise cell
    if isinstance(cell, (list, dict, tuple)):
        raise ParseError("a field contains a list or an object; expected text")
    if isinstance(cell, (str, bytes)) and len(cell) > MAX_ROW_CHARACTERS:
        raise ParseError(f"a field exceeds the limit of {MAX_ROW_CHARACTERS:,} characters")
    if isinstance(cell, str) and not cell.isascii():
        try:
            cell.encode()  # JSON can spell an unpaired surrogate
        except UnicodeError:
            raise ParseError("a field is not valid Unicode") from None
    return cell
