"""The reader of CSV and TSV files, as spreadsheets and database clients export them."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from shiftm3.config.source import ColumnMapping
from shiftm3.readers.backslash_escapes import convert_backslash_escapes
from shiftm3.readers.base import MAX_ROW_CHARACTERS, FileFormat, InputFile, LineReader, ReadOptions
from shiftm3.readers.cells import FILE_COLUMN, FileNameCell, RawRow, RawRows, parse_records
from shiftm3.readers.results import ParseResult
from shiftm3.schema.column_matching import get_column_names, match_columns, resolve_columns

_DELIMITERS = ",;\t|"
_MAX_HEADER_LINE = 50
_MAX_HEADER_CHARACTERS = 200_000
_WIDTH_SAMPLE_ROWS = 20
_QUOTE_HINT = (
    " (set ingest.quoting=false if the file does not quote its cells, or"
    ' ingest.backslash_escapes=true if it writes a quote as \\")'
)
_NO_HEADER_HINT = (
    f"None of its first {_MAX_HEADER_LINE} lines looks like a header. They are not shown, because"
    " they can contain patient text. Add a header, or set source.columns to its column names."
)
# What sqlcmd, psql, SQL*Plus, mysql and Db2 print around the rows of a result.
_CLIENT_OUTPUT = re.compile(
    r"[+|,\s]*(-[+|,\s]+)*(--|==)[-=+|,\s]*"
    r"|\(?(\d[\d,]*|no) (row|record)(s|\(s\))?( affected| selected| in set| returned)?\)?\.?"
    r"( \([\d.]+ sec\))?|(Completion time|Elapsed|Time): [-\d:.,T+ ]+(ms)?",
    re.IGNORECASE,
)


class _Header(NamedTuple):
    names: list[str]
    line: int
    dialect: dict[str, Any]
    match_count: int  # of the configured column names


class _Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str] | None  # None if the quoting is invalid


def read_delimited_rows(file: InputFile, options: ReadOptions) -> RawRows:
    columns, settings = options
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    with file.open() as stream:
        header = find_header(LineReader(file, stream, settings.encoding), columns)
    if header is None:
        yield ParseResult("rejected", file.path, reason="the file is empty")
        return
    if not settings.quoting:
        header.dialect["quoting"] = csv.QUOTE_NONE
    hint = None if _is_certain_header(header) else _NO_HEADER_HINT
    indices = resolve_columns([*header.names, FILE_COLUMN], columns, file.path, hint)
    width, file_name = len(header.names), FileNameCell(file.name)
    escape_character = "\\" if settings.backslash_escapes and settings.quoting else None
    with file.open() as stream:
        rows = parse_rows(LineReader(file, stream, settings.encoding), header, escape_character)
        sample = list(islice(rows, _WIDTH_SAMPLE_ROWS))
        widths = infer_accepted_widths(header.names, sample)
        for first, last, cells in chain(sample, rows):
            if reason := find_row_error(first, last, cells, width, widths):
                reason += _QUOTE_HINT if cells is None else ""
                yield ParseResult("rejected", file.path, first, reason, last - first + 1)
            elif cells:
                cells = [*cells[:width], *[""] * (width - len(cells)), file_name]
                yield RawRow(first, {name: [cells[i] for i in indices[name]] for name in indices})


def find_header(lines: LineReader, columns: ColumnMapping) -> _Header | None:
    """Return the line and delimiter that match the most configured names, or None for no text."""
    names = list(chain.from_iterable(get_column_names(columns).values()))
    candidates = []
    for line in islice(lines, _MAX_HEADER_LINE):
        lines.end_row()
        for delimiter in _DELIMITERS if line.strip() else "":
            is_padded = 0 < line.rstrip("|\r\n").count(delimiter) == line.count(delimiter + " ")
            dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": is_padded}
            with suppress(csv.Error):
                cells = next(csv.reader([line[:_MAX_HEADER_CHARACTERS]], **dialect))
                match_count = sum(bool(match_columns(name, cells)) for name in names)
                candidates.append(_Header(cells, lines.line_number, dialect, match_count))
        if any(header.match_count == len(names) for header in candidates[-len(_DELIMITERS) :]):
            break
    return max(candidates, key=lambda h: (h.match_count, _is_certain_header(h)), default=None)


def _is_certain_header(header: _Header) -> bool:
    """Return whether the line is safe to print: short names, with a configured one or an id."""
    names = [name.strip() for name in header.names]
    has_id = any(re.fullmatch(r"(?i)([a-z]+_)*id", name) for name in names)
    are_names = all(re.fullmatch(r"(?!\d)[\w .:#()/-]{0,48}", name) for name in names)
    return len(names) > 1 and are_names and (header.match_count > 0 or has_id)


def parse_rows(lines: LineReader, header: _Header, escape_character: str | None) -> Iterator[_Row]:
    """Yield the rows after the header, except blank rows, repeated headers, rulers and footers."""
    for _ in islice(lines, header.line):
        lines.end_row()
    reader = None
    while True:
        if reader is None:
            text = convert_backslash_escapes(lines, **header.dialect) if escape_character else lines
            reader = csv.reader(text, strict=True, **header.dialect)
        first_line = lines.line_number + 1
        try:
            cells = next(reader)
            if lines.line_number > first_line and _has_merged_rows(cells, header):
                raise csv.Error
            if cells != header.names and _is_data_row(cells):
                yield _Row(first_line, lines.line_number, cells)
        except csv.Error:
            reader = None  # resets the state of `convert_backslash_escapes`
            yield _Row(first_line, lines.line_number, None)
        except StopIteration:
            return
        lines.end_row()


def _is_data_row(cells: list[str]) -> bool:
    text = ",".join(cells).strip(", \t\r\n\0\x1a")  # \x1a is DOS's end-of-file marker
    return bool(text.strip()) and not _CLIENT_OUTPUT.fullmatch(text[:_MAX_HEADER_CHARACTERS])


def _has_merged_rows(cells: list[str], header: _Header) -> bool:
    """Return whether two stray quotes in an unquoted TSV made one cell of the rows between them."""
    if header.dialect["delimiter"] != "\t":
        return False
    first_count, *other_counts = (line.count("\t") for line in "\t".join(cells).splitlines())
    tab_count = len(header.names) - 1
    return first_count >= tab_count and tab_count in other_counts


def infer_accepted_widths(names: Sequence[str], sample: Sequence[_Row]) -> set[int]:
    """Return the header's width, and the rows' most common one if it covers every named column.

    The two differ if only one side has trailing delimiters. Any other width means that an unquoted
    delimiter or line break has shifted the cells.
    """
    named_width = max(index + 1 for index, name in enumerate(names) if name.strip())
    widths = Counter(len(row.cells) for row in sample if row.cells)
    return {len(names), *(width for width, _ in widths.most_common(1) if width >= named_width)}


def find_row_error(
    first_line: int, last_line: int, cells: list[str] | None, width: int, widths: Container[int]
) -> str | None:
    """Return the reason to reject a row from `parse_rows`, if there is one."""
    extent = f", up to line {last_line}" if last_line > first_line else ""
    if cells is None:
        return f"a quote is not closed or not doubled{extent}"
    if len(cells) not in widths or "".join(cells[width:]).strip():
        return f"the header has {width} cells and the row has {len(cells)}{extent}"
    return None


DELIMITED_FORMAT = FileFormat(
    partial(parse_records, read_delimited_rows),
    suffixes=(".csv", ".tsv"),
    ignored_names=("record_list.csv", "machine_measurements_data_dictionary.csv"),  # MIMIC-IV-ECG
)
