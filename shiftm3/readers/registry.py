"""The registry of file formats. To add a format, define a FileFormat and list it in FORMATS."""

import re
from collections.abc import Iterator

from shiftm3.errors import InputError
from shiftm3.readers.archive import ZIP_FORMAT, build_archive_error
from shiftm3.readers.base import FileFormat, InputFile, ReadOptions
from shiftm3.readers.delimited import DELIMITED_FORMAT
from shiftm3.readers.json_lines import JSON_LINES_FORMAT
from shiftm3.readers.meeti import MEETI_FORMAT
from shiftm3.readers.parquet import PARQUET_FORMAT
from shiftm3.readers.ptbxl import PTBXL_FORMAT
from shiftm3.readers.results import ParseResult, capture_file_errors

FORMATS = (
    DELIMITED_FORMAT,
    JSON_LINES_FORMAT,
    PARQUET_FORMAT,
    MEETI_FORMAT,
    ZIP_FORMAT,
    PTBXL_FORMAT,
)
FORMATS_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}
DATASET_FORMATS = {entry.dataset_files[0]: entry for entry in FORMATS if entry.dataset_files}

WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_UNSUPPORTED_ARCHIVE = re.compile(r"\.(rar|[rz]\d\d|00\d|7z|tar|tgz|bz2|xz|zst)")


def read_file(
    file: InputFile, options: ReadOptions, file_format: FileFormat | None = None
) -> Iterator[ParseResult]:
    """Parse `file`, by default in the format of its suffix. Errors become results."""
    file_format = file_format or FORMATS_BY_SUFFIX.get(file.suffix)
    read = file_format.read if file_format else _read_unknown_format
    return capture_file_errors(file.path, lambda: read(file, options))


def _read_unknown_format(file: InputFile, options: ReadOptions) -> Iterator[ParseResult]:
    """Read `file` as delimited text, unless its suffix shows that it is not text."""
    if _UNSUPPORTED_ARCHIVE.fullmatch(file.suffix):
        raise build_archive_error(file.path)
    if file.suffix in WORKBOOKS:
        raise InputError(f"{file.path} is a workbook. Save its sheet as CSV UTF-8.")
    return DELIMITED_FORMAT.read(file, options)
