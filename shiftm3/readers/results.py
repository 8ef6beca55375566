"""A reader's output, and the conversion of its exceptions to results."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple
from zipfile import BadZipFile

import pyarrow as pa

from shiftm3.errors import InputError, ParseError

ParseStatus = Literal[
    "record",
    "rejected",  # an unreadable row
    "damaged",  # a file that is unreadable from this line on
    "no_rows",  # a file with only a header
    "skipped",  # a file or directory of another kind
    "refused",  # the settings do not fit the file, so the job must stop
]

_FILE_ERRORS = (
    *(ParseError, OSError, EOFError, UnicodeError, OverflowError),
    *(zlib.error, BadZipFile, pa.ArrowException),
)


class ParseResult(NamedTuple):
    """A record, or the reason that there is none.

    A field that can span several columns is a list of parts. In an id, None stands for the column
    `_file`, whose value the pipeline assigns, because it depends on the files ingested before.
    """

    status: ParseStatus
    file: str
    line: int = 0  # 0 for a whole file
    reason: str | None = None
    line_count: int = 1  # an unclosed quote can consume several rows
    is_first_in_file: bool = False
    is_time_unreadable: bool = False
    record_id: Sequence[str | None] | None = None
    subject_id: Sequence[str | None] | None = None
    event_time: str | None = None  # ISO 8601, in UTC
    site: str | None = None
    interpretation: Sequence[str | None] | None = None
    report: Sequence[str | None] | None = None
    absent_fields: tuple[str, ...] = ()  # the optional fields for which the row has no column


def capture_file_errors(
    path: str, read: Callable[[], Iterator[ParseResult]]
) -> Iterator[ParseResult]:
    """Yield the results of `read`, at least one, with an exception converted to the last."""
    previous = None
    try:
        for result in read():
            yield result if previous else result._replace(is_first_in_file=True)
            previous = result
        if previous:
            return
        final = ParseResult("no_rows", path)
    except InputError as error:
        final = ParseResult("refused", path, reason=str(error))
    except _FILE_ERRORS as error:
        # A library's message can quote the file's content.
        cause = str(error) if isinstance(error, ParseError) else getattr(error, "strerror", None)
        reason = cause or "the file is truncated, corrupt or in another format"
        final = ParseResult("damaged", path, previous.line + 1 if previous else 0, reason)
    yield final._replace(is_first_in_file=previous is None)
