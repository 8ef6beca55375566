"""The reader of MEETI: one MATLAB file per record, such as `p1000/p10005439/s47620441/47620441.mat`."""

import re
from collections.abc import Iterator

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import ParseError
from shiftm3.readers.base import FileFormat, InputFile, ReadOptions
from shiftm3.readers.matlab import MAX_MAT_BYTES, read_variables
from shiftm3.readers.results import ParseResult
from shiftm3.schema.ids import normalize_id

_VARIABLES = ("id", "LLM_Interpretation", "report")
_SUBJECT_DIRECTORY = re.compile(r"(?:^|/)p(\d+)/s\d+/[^/]+$")
_INITIAL_READ_BYTES = 2**16  # a read of MAX_MAT_BYTES would allocate that much for every file


class MimicColumns(ColumnMapping):
    """The times and carts in MIMIC-IV-ECG's `machine_measurements.csv` or `record_list.csv`."""

    record_id: str | list[str] = "study_id"
    site: str | None = "cart_id"  # a default, so the column can be absent
    interpretation: str | list[str] | None = None
    report: str | list[str] | None = None


MIMIC_COLUMNS = MimicColumns(event_time="ecg_time")


def read_meeti_file(file: InputFile, options: ReadOptions) -> Iterator[ParseResult]:
    with file.open() as stream:
        content = stream.read(_INITIAL_READ_BYTES)
        if len(content) == _INITIAL_READ_BYTES:
            content += stream.read(MAX_MAT_BYTES)
    variables = read_variables(content, _VARIABLES)
    if missing := [name for name in _VARIABLES if name not in variables]:
        raise ParseError(f"the file has no variable {' or '.join(missing)}")
    ids, interpretation, report = (variables[name] for name in _VARIABLES)
    if len(ids) != 1 or not (record_id := normalize_id(ids[0])):
        raise ParseError("the variable id must have exactly one value")
    subject = _SUBJECT_DIRECTORY.search(file.path)
    yield ParseResult(
        "record",
        file.path,
        record_id=[record_id],
        subject_id=[subject[1]] if subject else None,
        interpretation=interpretation,
        report=report,
    )


MEETI_FORMAT = FileFormat(read_meeti_file, suffixes=(".mat",))
