"""The reader of a zip of `.mat` files. Its directory is read once, and tasks seek to their members."""

import json
import struct
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from shiftm3.errors import InputError, ParseError
from shiftm3.readers.base import FileFormat, InputFile, ReadOptions, build_size_error
from shiftm3.readers.matlab import MAX_MAT_BYTES
from shiftm3.readers.meeti import read_meeti_file
from shiftm3.readers.results import ParseResult, capture_file_errors

_MEMBERS_PER_CHUNK = 500
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # the signature, and the name's and extra field's lengths
_SPLIT_SIGNATURE = b"PK\x07\x08"


class _Member(NamedTuple):
    name: str
    offset: int
    compression_method: int
    compressed_size: int
    size: int
    crc: int


def read_zip_file(file: InputFile, options: ReadOptions) -> Iterator[ParseResult]:
    """Yield one result for each member in `file.chunk`, or in the whole archive."""
    members = map(_Member._make, json.loads(file.chunk)) if file.chunk else _list_members(file)

    def read_member(member: _Member, path: str) -> Iterator[ParseResult]:
        return read_meeti_file(InputFile(path, _extract_member(stream, member)), options)

    with file.open() as stream:
        for member in members:
            path = f"{file.path}/{member.name}"
            yield from capture_file_errors(path, partial(read_member, member, path))


def split_zip_file(file: InputFile) -> list[str]:
    members = _list_members(file)
    starts = range(0, len(members), _MEMBERS_PER_CHUNK)
    return [json.dumps(members[start : start + _MEMBERS_PER_CHUNK]) for start in starts]


def build_archive_error(path: str) -> InputError:
    return InputError(
        f"{path} cannot be read in place: only a single, unencrypted zip of .mat files can."
        " Extract it, with `7z x` for a rar or a split zip, and ingest the directory."
    )


def _list_members(file: InputFile) -> list[_Member]:
    try:
        with file.open() as stream:
            if stream.read(4) == _SPLIT_SIGNATURE:
                raise build_archive_error(file.path)
            entries = [entry for entry in ZipFile(stream).infolist() if _is_mat_file(entry)]
    except (BadZipFile, NotImplementedError, ValueError):
        raise build_archive_error(file.path) from None
    except OSError as error:
        raise InputError(f"Cannot read {file.path}: {error.strerror}.") from None
    if not entries or not all(map(_is_extractable, entries)):
        raise build_archive_error(file.path)
    return [
        _Member(
            entry.filename.replace("\\", "/"),
            entry.header_offset,
            entry.compress_type,
            entry.compress_size,
            entry.file_size,
            entry.CRC,
        )
        for entry in entries
    ]


def _is_mat_file(entry: ZipInfo) -> bool:
    """Return whether `entry` is a `.mat` file, and not the `._name.mat` that macOS adds for one."""
    name = entry.filename.rpartition("/")[2]
    return name.lower().endswith(".mat") and not name.startswith(".")


def _is_extractable(entry: ZipInfo) -> bool:
    is_encrypted = entry.flag_bits & 1
    is_in_volume = entry.volume == 0 and entry.header_offset >= 0
    return is_in_volume and not is_encrypted and entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)


def _extract_member(stream: IO[bytes], member: _Member) -> bytes:
    if member.size > MAX_MAT_BYTES:
        raise build_size_error(MAX_MAT_BYTES)
    stream.seek(member.offset)
    header = stream.read(_LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
    signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
    if signature != b"PK\x03\x04":
        raise ParseError("the zip is corrupt at this member")
    stream.seek(name_length + extra_length, 1)
    entry = ZipInfo(member.name)
    entry.compress_type, entry.compress_size, entry.file_size, entry.CRC = member[2:]
    return ZipExtFile(stream, "r", entry).read(member.size + 1)


ZIP_FORMAT = FileFormat(read_zip_file, suffixes=(".zip",), split=split_zip_file)
