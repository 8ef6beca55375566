"""The reader of JSON Lines files."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from shiftm3.errors import InputError, ParseError
from shiftm3.readers.base import FileFormat, InputFile, LineReader, ReadOptions
from shiftm3.readers.cells import FILE_COLUMN, FileNameCell, RawRow, RawRows, parse_records
from shiftm3.readers.results import ParseResult
from shiftm3.schema.column_matching import (
    ColumnIndices,
    get_column_names,
    locate_columns,
    match_columns,
    resolve_columns,
)

MAX_NESTING_DEPTH = 20
_MAX_TRACKED_KEYS = 10_000
_DOCUMENT_START = re.compile(r"\s*(\[\s*(\{|$)|\{\s*$)")
_KEYS_HINT = "Its keys are not shown, because they can be patient ids."


def read_json_rows(file: InputFile, options: ReadOptions) -> RawRows:
    """Read one object per line. An object can omit its nulls, so keys are matched for each row."""
    columns, settings = options

    @lru_cache(maxsize=256)
    def locate_keys(keys: tuple[str, ...]) -> ColumnIndices:
        indices = locate_columns(keys, columns, file.path)
        for field in ("record_id", "subject_id"):  # an id with an absent part is no id
            if not all(match_columns(name, keys) for name in get_column_names(columns)[field]):
                indices[field] = []
        return indices

    all_keys: dict[str, None] = {}
    file_item = FILE_COLUMN, FileNameCell(file.name)
    with file.open() as stream:
        lines = LineReader(file, stream, settings.encoding)
        for line in lines:
            lines.end_row()
            if not line.strip():
                continue
            if not all_keys and _DOCUMENT_START.match(line):
                raise InputError(
                    f"{file.path} is a JSON document, not JSON Lines. Save one object per line,"
                    " for example with `jq -c '.[]'`."
                )
            try:
                keys, values = zip(*_flatten_object(_parse_line(line)), file_item, strict=True)
            except ParseError as error:
                yield ParseResult("rejected", file.path, lines.line_number, str(error))
                continue
            if len(all_keys) < _MAX_TRACKED_KEYS:
                all_keys.update(dict.fromkeys(keys))
            indices = locate_keys(keys)
            fields = {field: [values[index] for index in indices[field]] for field in indices}
            yield RawRow(lines.line_number, fields)
    if all_keys:
        # Two rows can spell one key differently, which is not ambiguous.
        spellings = {re.sub(r"[\s_-]+", "_", key.strip().casefold()) for key in all_keys}
        resolve_columns(list(spellings), columns, file.path, _KEYS_HINT)
    elif not lines.line_number:
        yield ParseResult("rejected", file.path, reason="the file is empty")


def _parse_line(line: str) -> dict[str, Any]:
    try:
        # Numbers keep their spelling, so that no id loses a digit.
        value = json.loads(
            line, parse_int=str, parse_float=str, object_pairs_hook=_build_object, strict=False
        )
    except (ValueError, RecursionError):
        raise ParseError("the line is not valid JSON") from None
    if not isinstance(value, dict):
        raise ParseError("the line is not a JSON object")
    return value


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs) and any(result[key] != value for key, value in pairs):
        raise ParseError("an object has a duplicate key with different values")
    return result


def _flatten_object(
    tree: dict[str, Any], prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING_DEPTH:
        raise ParseError(f"the nesting exceeds the limit of {MAX_NESTING_DEPTH} levels")
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten_object(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


JSON_LINES_FORMAT = FileFormat(
    partial(parse_records, read_json_rows), suffixes=(".jsonl", ".ndjson", ".json")
)
