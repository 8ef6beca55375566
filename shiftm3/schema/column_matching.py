"""Matching of a table's or a file's column names to the fields of `records`."""

import re
from collections.abc import Sequence

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.schema.fields import OPTIONAL_FIELDS, VIEWS

_MAX_LISTED_COLUMNS = 60
_SINGLE_COLUMN_FIELDS = ("event_time", "site")

ColumnIndices = dict[str, list[int]]  # for each field, the indices of its columns


def get_column_names(columns: ColumnMapping) -> dict[str, list[str]]:
    """Return the configured column names for each field."""
    return {field: [names] if isinstance(names, str) else names or [] for field, names in columns}


def match_columns(name: str, available: Sequence[str]) -> list[int]:
    """Return the indices of the closest spelling of `name`, or of its numbered series in order."""
    for key in (_fold_case, _fold_separators):
        if indices := [index for index, column in enumerate(available) if key(column) == key(name)]:
            return indices
    if "*" not in name:
        return []
    pattern = re.compile(r"(\d{1,9})".join(map(re.escape, _fold_separators(name).split("*"))))
    numbered = [
        (tuple(map(int, match.groups())), index)
        for index, column in enumerate(available)
        if (match := pattern.fullmatch(_fold_separators(column)))
    ]
    return [index for _, index in sorted(numbered)]


def locate_columns(
    available: Sequence[str], columns: ColumnMapping, source_name: str
) -> ColumnIndices:
    """Return the indices of each field's columns, omitting the absent ones."""
    indices: ColumnIndices = {}
    for field, names in get_column_names(columns).items():
        indices[field] = []
        for name in names:
            matches = match_columns(name, available)
            spellings = {_fold_separators(available[index]) for index in matches}
            if len(matches) > (1 if field in _SINGLE_COLUMN_FIELDS else len(spellings)):
                raise InputError(
                    f"{source_name} has several columns that match {name!r}"
                    f" (source.columns.{field}). Rename all but one."
                )
            indices[field] += matches
    if set(indices["interpretation"]) & set(indices["report"]):
        raise InputError(
            f"source.columns.interpretation ({columns.interpretation}) and source.columns.report"
            f" ({columns.report}) match the same column. The two views must be different columns."
        )
    return indices


def resolve_columns(
    available: Sequence[str], columns: ColumnMapping, source_name: str, hint: str | None = None
) -> ColumnIndices:
    """Return the indices of each field's columns, or raise InputError that names the missing ones.

    `hint` replaces the list of available columns in the message, for names that can be patient data.
    """
    defaults = get_column_names(type(columns)())
    missing = [
        (field, name)
        for field, names in get_column_names(columns).items()
        if not (field in OPTIONAL_FIELDS and names == defaults[field])
        for name in names
        if not match_columns(name, available)
    ]
    if not missing:
        return locate_columns(available, columns, source_name)
    missing_names = ", ".join(f"{name!r} (source.columns.{field})" for field, name in missing)
    message = f"{source_name} has no column {missing_names}. {hint or _format_columns(available)}"
    missing_views = {field for field, _ in missing if field in VIEWS}
    if len(missing_views) == 1:
        message += (
            f" If it has only one view, set source.columns.{missing_views.pop()}=null;"
            " such records cannot be scored."
        )
    raise InputError(message)


def _format_columns(available: Sequence[str]) -> str:
    """List the column names. One with a long number is omitted: a pivoted table has ids there."""
    names = [name for name in available if not re.search(r"\d{3}", name)][:_MAX_LISTED_COLUMNS]
    omitted_count = len(available) - len(names)
    return f"Its columns are: {', '.join(names + [f'{omitted_count} more'] * bool(omitted_count))}."


def _fold_case(name: str) -> str:
    return name.strip().casefold()


def _fold_separators(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", _fold_case(name))
