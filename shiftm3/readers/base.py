"""The reader protocol, a reader's input, and the size limits."""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, NamedTuple, Protocol, Self, cast

from shiftm3.config.source import ColumnMapping, IngestSettings
from shiftm3.errors import InputError, ParseError
from shiftm3.readers.results import ParseResult

MAX_ROW_CHARACTERS = 32_000_000
MAX_FILE_BYTES = 16 * 2**30
MAX_REMOTE_BYTES = 512 * 2**20  # Spark loads a remote file into memory whole


class InputFile(NamedTuple):
    """A local file, or a remote one whose `content` has been fetched."""

    path: str
    content: bytes | None = None
    chunk: str = ""  # one result of FileFormat.split, or empty for the whole file
    sibling_contents: Mapping[str, bytes] = {}  # for a remote file, by path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        """The extension that identifies the format, in lower case: `.csv` for `A.CSV.gz`."""
        _, dot, extension = self.name.lower().removesuffix(".gz").rpartition(".")
        return dot + extension if dot else ""

    def get_sibling(self, name: str) -> "InputFile":
        """Return the file `name` in the same directory. It must be in FileFormat.dataset_files."""
        path = self.path.removesuffix(self.name) + name
        return InputFile(
            path, None if self.content is None else self.sibling_contents.get(path, b"")
        )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        # Constructing a `Path` takes longer than opening a small file.
        with open(self.path, "rb") if self.content is None else io.BytesIO(self.content) as raw:  # noqa: PTH123
            if self.name.lower().endswith(".gz"):
                with gzip.open(raw) as decompressed:
                    yield cast(IO[bytes], decompressed)
            else:
                yield raw


class ReadOptions(NamedTuple):
    columns: ColumnMapping = ColumnMapping()
    settings: IngestSettings = IngestSettings()


class Reader(Protocol):
    def __call__(self, file: InputFile, options: ReadOptions) -> Iterator[ParseResult]:
        """Yield one result for each row of `file`.

        Raise ParseError if the rest of the file is unreadable, and InputError if the settings do
        not fit it. Neither message may contain the file's content.
        """


class FileFormat(NamedTuple):
    """An entry of the reader registry."""

    read: Reader
    suffixes: tuple[str, ...] = ()
    # For a directory with a fixed layout: the file that `read` receives, then its siblings.
    dataset_files: tuple[str, ...] = ()
    # Divides a local file into chunks that separate tasks read.
    split: Callable[[InputFile], list[str]] | None = None
    # Files with one of the suffixes that belong to a known data set and contain no records.
    ignored_names: tuple[str, ...] = ()


class LineReader:
    """An iterator over a text file's lines that enforces the limits. Call `end_row` after each row."""

    def __init__(self, file: InputFile, stream: IO[bytes], encoding: str) -> None:
        self.line_number = 0
        self._path, self._encoding = file.path, encoding
        self._text = io.TextIOWrapper(stream, encoding, newline="")
        self._row_length = self._file_length = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        try:
            line = self._text.readline(MAX_ROW_CHARACTERS + 1)
        except UnicodeError:
            raise self._build_encoding_error() from None
        if not line:
            raise StopIteration
        self.line_number += 1
        self._row_length += len(line)
        self._file_length += len(line)
        if self._row_length > MAX_ROW_CHARACTERS:
            raise ParseError(
                f"the row at line {self.line_number} exceeds the limit of"
                f" {MAX_ROW_CHARACTERS:,} characters"
            )
        if self._file_length > MAX_FILE_BYTES:
            raise build_size_error(MAX_FILE_BYTES)
        if self.line_number == 1 and "\0" in line:  # UTF-16 decodes as UTF-8 with many NULs
            raise self._build_encoding_error()
        return line.removeprefix("\ufeff")

    def end_row(self) -> None:
        self._row_length = 0

    def _build_encoding_error(self) -> InputError:
        return InputError(
            f"{self._path} is not valid {self._encoding} text. Set ingest.encoding to its encoding,"
            " such as windows-1252 or utf-16."
        )


def build_size_error(max_bytes: int) -> ParseError:
    return ParseError(f"the file exceeds the limit of {max_bytes // 2**20:,} MiB")
