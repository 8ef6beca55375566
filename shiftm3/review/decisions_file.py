"""Parse a CSV file of decisions, as saved by the review page or by a spreadsheet."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError, ParseError
from shiftm3.readers.base import InputFile, LineReader
from shiftm3.readers.delimited import find_header, find_row_error, infer_accepted_widths, parse_rows
from shiftm3.readers.registry import WORKBOOKS
from shiftm3.schema.column_matching import match_columns

MAX_FILE_BYTES = 50 * 2**20
MAX_DECISION_ROWS = 100_000
MAX_CELL_CHARACTERS = 10_000

_COLUMNS = ["record_id", "decision", "reviewer", "note", "case_key", "content_hash"]
_DECISION_ALIASES = {
    **dict.fromkeys(("confirmed", "confirm"), "confirmed"),
    **dict.fromkeys(("dismissed", "dismiss"), "dismissed"),
    **dict.fromkeys(("", "skipped", "skip")),
}
_HASH_PATTERN = r"[0-9a-f]{16}"
_CASE_KEY_PATTERN = re.compile(rf"case-((?:[0-9a-f]{{2}})+)-({_HASH_PATTERN})-(\d{{13}})")
# Matches the apostrophes that `escapeFormulas` in page.js inserts.
_FORMULA_ESCAPE_PATTERN = re.compile(r"""(^|[;\t\r\n])'(?=['" \t\r\n]*[=+@-])""")


class DecisionEntry(NamedTuple):
    """One row of the file that contains a decision."""

    line_number: int
    record_id: str  # from the case key if there is one, otherwise equal to `cell_id`
    cell_id: str  # the `record_id` cell, which a spreadsheet may have reformatted
    content_hash: str | None
    decision: str
    reviewer: str | None
    note: str | None
    decided_at_micros: int | None  # Unix time from the case key


class LineMessage(NamedTuple):
    line_number: int
    text: str


def build_case_key(record_id: str, content_hash: str) -> str:
    """Encode an id and a hash so that spreadsheets preserve them. The page appends a timestamp."""
    return f"case-{record_id.encode().hex()}-{content_hash}"


def read_decisions(
    path: str, encoding: str = "utf-8"
) -> tuple[list[DecisionEntry], list[LineMessage]]:
    """Return the rows that contain a decision, and an error for each invalid row."""
    entries, errors = [], []
    try:
        for line_number, row in _read_rows(InputFile(str(Path(path).expanduser())), encoding):
            try:
                if entry := _parse_entry(line_number, row):
                    entries.append(entry)
            except ParseError as row_error:
                errors.append(LineMessage(line_number, str(row_error)))
    except (OSError, EOFError, ParseError) as error:
        cause = error if isinstance(error, ParseError) else getattr(error, "strerror", None)
        raise InputError(f"Cannot read {path}: {cause or 'the file is corrupt'}.") from None
    return entries, errors


def _read_rows(file: InputFile, encoding: str) -> Iterator[tuple[int, dict[str, str] | ParseError]]:
    """Yield each row's line number, with either its cells by column name or its syntax error."""
    if file.suffix in WORKBOOKS:
        raise ParseError("the file is a workbook; save its sheet as CSV UTF-8")
    if Path(file.path).stat().st_size > MAX_FILE_BYTES:
        raise ParseError(f"the file exceeds the limit of {MAX_FILE_BYTES >> 20} MiB")
    expected_columns = ColumnMapping.model_validate(
        dict.fromkeys(ColumnMapping.model_fields) | {"record_id": _COLUMNS}
    )
    with file.open() as stream:
        if stream.read(3) == codecs.BOM_UTF8:  # the page writes UTF-8, whatever ingest.encoding is
            encoding = "utf-8"
    with file.open() as stream:
        header = find_header(LineReader(file, stream, encoding), expected_columns)
    indexes = {name: match_columns(name, header.names if header else []) for name in _COLUMNS}
    if not (header and indexes["decision"] and (indexes["record_id"] or indexes["case_key"])):
        raise ParseError("the file needs a header with the columns record_id and decision")
    if duplicate_names := [name for name, matches in indexes.items() if len(matches) > 1]:
        raise ParseError(f"the header has more than one column {' and '.join(duplicate_names)}")
    with file.open() as stream:
        lines = LineReader(file, stream, encoding)
        rows = list(islice(parse_rows(lines, header, None), MAX_DECISION_ROWS + 1))
    if len(rows) > MAX_DECISION_ROWS:
        raise ParseError(f"the file exceeds the limit of {MAX_DECISION_ROWS:,} rows")
    header_width, accepted_widths = len(header.names), infer_accepted_widths(header.names, rows)
    for first_line, last_line, cells in rows:
        if message := find_row_error(first_line, last_line, cells, header_width, accepted_widths):
            yield first_line, ParseError(message)
        elif cells:
            row = {name: cells[matches[0]] if matches else "" for name, matches in indexes.items()}
            yield first_line, row


def _parse_entry(line_number: int, row: dict[str, str] | ParseError) -> DecisionEntry | None:
    """Validate one row. Return None if its decision is empty or `skipped`."""
    if isinstance(row, ParseError):
        raise row
    if oversized := [name for name, cell in row.items() if len(cell) > MAX_CELL_CHARACTERS]:
        raise ParseError(f"{oversized[0]} exceeds {MAX_CELL_CHARACTERS:,} characters")
    alias, case_key, cell_hash = (
        row[name].strip().lower() for name in ("decision", "case_key", "content_hash")
    )
    alias = alias.removesuffix(".")
    if alias not in _DECISION_ALIASES:
        raise ParseError("decision must be confirmed or dismissed")
    if (decision := _DECISION_ALIASES[alias]) is None:
        return None
    cell_id, reviewer, note = (
        _FORMULA_ESCAPE_PATTERN.sub(r"\1", row[name]) for name in ("record_id", "reviewer", "note")
    )
    if not (case_key or cell_id.strip()):
        raise ParseError("record_id is empty")
    if cell_hash and not case_key and not re.fullmatch(_HASH_PATTERN, cell_hash):
        raise ParseError("content_hash is malformed; export it as text")
    record_id, content_hash, decided_at_micros = (
        _parse_case_key(case_key) if case_key else (cell_id, cell_hash or None, None)
    )
    return DecisionEntry(
        line_number=line_number,
        record_id=record_id,
        cell_id=cell_id,
        content_hash=content_hash,
        decision=decision,
        reviewer=reviewer.strip() or None,
        note=note.replace("\r\n", "\n") if note.strip() else None,
        decided_at_micros=decided_at_micros,
    )


def _parse_case_key(case_key: str) -> tuple[str, str, int]:
    """Return the key's record id, content hash and Unix time in microseconds."""
    if not (match := _CASE_KEY_PATTERN.fullmatch(case_key)):
        raise ParseError("case_key is malformed; download the decisions again")
    return bytes.fromhex(match[1]).decode(errors="replace"), match[2], 1000 * int(match[3])
