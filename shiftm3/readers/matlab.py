"""A parser for the texts and numbers in a MATLAB file of format 5 to 7.

`scipy.io.loadmat` is not used because one corrupt byte can crash its process, and with it the job.
It also decompresses without a limit, and does not detect truncation in a variable that it skips.
"""

import struct
import zlib
from collections.abc import Collection, Iterator
from itertools import islice

from shiftm3.errors import ParseError
from shiftm3.readers.base import build_size_error

MAX_MAT_BYTES = 32 * 2**20  # a MEETI file with its signal has half a MiB
_MAX_ITEMS = 1000  # variables in a file, or values in a variable
_HEADER_BYTES = 128
_NAME_BYTES = 256  # a variable's name is within this many bytes of its start
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_COMPRESSED = 15  # an element type
_CELL, _CHAR, _NUMERIC = 1, 4, range(6, 16)  # array classes
_NUMBER_FORMATS = {1: "b", 2: "B", 3: "h", 4: "H", 5: "i", 6: "I", 7: "f", 9: "d", 12: "q", 13: "Q"}
_CODECS = {1: "latin-1", 2: "latin-1", 4: "utf-16", 16: "utf-8", 17: "utf-16", 18: "utf-32"}


def read_variables(content: bytes, names: Collection[str]) -> dict[str, list[str]]:
    """Return the values of the variables in `names`: one string per character row, number or cell."""
    if not content:
        raise ParseError("the file is empty")
    if len(content) > MAX_MAT_BYTES:
        raise build_size_error(MAX_MAT_BYTES)
    byte_order = _BYTE_ORDERS.get(content[_HEADER_BYTES - 4 : _HEADER_BYTES])
    if byte_order is None:
        raise ParseError("the file is not in MATLAB's format 5 to 7")
    variables = {}
    try:
        for element_type, body in islice(
            _iterate_elements(memoryview(content)[_HEADER_BYTES:], byte_order), _MAX_ITEMS
        ):
            name = _read_name(
                _decompress_prefix(body) if element_type == _COMPRESSED else body, byte_order
            )
            if name in names and name not in variables:
                variables[name] = _read_values(
                    _decompress_element(body) if element_type == _COMPRESSED else body, byte_order
                )
    except (struct.error, zlib.error, ValueError, LookupError):
        raise ParseError("the file is corrupt") from None
    return variables


def _iterate_elements(data: memoryview, byte_order: str) -> Iterator[tuple[int, memoryview]]:
    """Yield each data element's type and body."""
    offset, tag_format = 0, byte_order + "II"
    while offset < len(data):
        element_type, size = struct.unpack_from(tag_format, data, offset)
        if element_type >> 16:  # up to four bytes are packed into the tag itself
            yield element_type & 0xFFFF, data[offset + 4 : offset + 8][: element_type >> 16]
            offset += 8
        elif offset + 8 + size > len(data):
            raise ParseError("the file is truncated")
        else:
            yield element_type, data[offset + 8 : offset + 8 + size]
            offset += 8 + size + (0 if element_type == _COMPRESSED else -size % 8)


def _read_name(matrix: memoryview, byte_order: str) -> str:
    _, _, (_, name) = islice(_iterate_elements(matrix, byte_order), 3)
    return str(name, "latin-1")


def _decompress_prefix(body: memoryview) -> memoryview:
    return memoryview(zlib.decompressobj().decompress(body, _NAME_BYTES))[8:]


def _decompress_element(body: memoryview) -> memoryview:
    stream = zlib.decompressobj()
    element = stream.decompress(body, MAX_MAT_BYTES)
    if not stream.eof:
        raise build_size_error(MAX_MAT_BYTES) if len(element) == MAX_MAT_BYTES else ValueError()
    return memoryview(element)[8:]


def _read_values(matrix: memoryview, byte_order: str, depth: int = 0) -> list[str]:
    if not matrix:
        return []
    (_, flags), (_, shape), _, *contents = islice(
        _iterate_elements(matrix, byte_order), _MAX_ITEMS + 4
    )
    array_class = struct.unpack_from(byte_order + "I", flags)[0] & 0xFF
    rows, width = struct.unpack_from(byte_order + "ii", shape)
    if array_class not in (_CHAR, _CELL, *_NUMERIC) or depth > 1:
        raise ParseError("a variable is not text")
    if max(len(contents), rows, 0 if array_class == _CHAR else rows * width) > _MAX_ITEMS:
        raise ParseError(f"a variable exceeds the limit of {_MAX_ITEMS:,} values")
    if array_class == _CELL:
        return [text for _, cell in contents for text in _read_values(cell, byte_order, depth + 1)]
    ((element_type, data),) = contents
    if array_class == _CHAR:
        return _decode_rows(data, _CODECS[element_type], byte_order, rows)
    numbers = struct.unpack(f"{byte_order}{rows * width}{_NUMBER_FORMATS[element_type]}", data)
    return [str(number) for number in numbers if number == number]  # NaN is a missing value


def _decode_rows(data: memoryview, codec: str, byte_order: str, rows: int) -> list[str]:
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if byte_order == "<" else "-be"
    text = str(data, codec)
    # Several rows are padded to one length, and stored column by column.
    return [text] if rows == 1 else [text[row::rows].rstrip(" \0") for row in range(rows)]
