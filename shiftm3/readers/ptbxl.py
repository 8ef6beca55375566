"""The reader of PTB-XL: the descriptions of the cardiologists' codes, and the free-text report."""

import ast
from functools import partial

import pandas as pd

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.readers.base import FileFormat, InputFile, ReadOptions
from shiftm3.readers.cells import RawRow, RawRows, parse_records
from shiftm3.readers.delimited import read_delimited_rows
from shiftm3.readers.results import ParseResult

DATABASE_FILE, STATEMENTS_FILE = "ptbxl_database.csv", "scp_statements.csv"
_MAX_CODES_CHARACTERS = 10_000
_COLUMNS = ColumnMapping(
    record_id="ecg_id",
    subject_id="patient_id",
    event_time="recording_date",
    interpretation="scp_codes",
)


def read_ptbxl_rows(file: InputFile, options: ReadOptions) -> RawRows:
    descriptions = _read_descriptions(file.get_sibling(STATEMENTS_FILE), options.settings.encoding)
    for row in read_delimited_rows(file, options._replace(columns=_COLUMNS)):
        yield _expand_codes(row, descriptions, file) if isinstance(row, RawRow) else row


def _read_descriptions(file: InputFile, encoding: str) -> dict[str, str]:
    try:
        with file.open() as stream:
            table = pd.read_csv(
                stream, index_col=0, dtype=str, keep_default_na=False, encoding=encoding
            )
        return dict(table["description"])
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"PTB-XL requires {file.path} as published, with its `description` column."
        ) from None


def _expand_codes(
    row: RawRow, descriptions: dict[str, str], file: InputFile
) -> RawRow | ParseResult:
    (likelihoods,), (report,) = row.fields["interpretation"], row.fields["report"]
    try:
        # Every code is included: a likelihood of 0 means "unknown", not "absent".
        codes = ast.literal_eval(likelihoods[:_MAX_CODES_CHARACTERS].strip()).keys()
        interpretation = "; ".join(descriptions[code] for code in codes)
    except (ValueError, SyntaxError, TypeError, AttributeError, KeyError, RecursionError):
        reason = f"scp_codes is not a dictionary of the codes in {STATEMENTS_FILE}"
        return ParseResult("rejected", file.path, row.line, reason)
    report = report.partition("Edit:")[0].strip()  # the note lists the codes of the other view
    return RawRow(row.line, row.fields | {"interpretation": [interpretation], "report": [report]})


PTBXL_FORMAT = FileFormat(
    partial(parse_records, read_ptbxl_rows), dataset_files=(DATABASE_FILE, STATEMENTS_FILE)
)
