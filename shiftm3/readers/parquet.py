"""The reader of Parquet files."""

import re
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from shiftm3.errors import ParseError
from shiftm3.readers.base import FileFormat, InputFile, ReadOptions
from shiftm3.readers.cells import FILE_COLUMN, FileNameCell, RawRow, RawRows, parse_records
from shiftm3.schema.column_matching import resolve_columns

_BATCH_ROWS = 256


def read_parquet_rows(file: InputFile, options: ReadOptions) -> RawRows:
    """Read the mapped columns only. A partition directory such as `site=north` is a column too."""
    with file.open() as stream:
        # Nanoseconds cannot represent the years that stand for "unknown", such as 9999.
        parquet = pq.ParquetFile(stream, buffer_size=2**20, coerce_int96_timestamp_unit="us")
        stored = _flatten_structs(parquet.schema_arrow.empty_table()).column_names
        constants = {key: value for key, value in _parse_path(file).items() if key not in stored}
        names = [*stored, *constants]
        indices = resolve_columns(names, options.columns, file.path)
        field_columns = {field: [names[index] for index in indices[field]] for field in indices}
        mapped = list({name for names in field_columns.values() for name in names} - {*constants})
        # Impala and early Hive write strings without the annotation that tells them from bytes.
        is_binary_text = all(column.logical_type.type != "STRING" for column in parquet.schema)
        row_number = 0
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=mapped, use_threads=False):
            table = _flatten_structs(pa.table(batch))
            cells = {name: _convert_column(table[name], is_binary_text) for name in mapped}
            cells |= {name: [value] * len(batch) for name, value in constants.items()}
            for index in range(len(batch)):
                row_number += 1
                fields = {
                    field: [cells[name][index] for name in columns]
                    for field, columns in field_columns.items()
                }
                yield RawRow(row_number, fields)


def _convert_column(column: pa.ChunkedArray, is_binary_text: bool) -> list[Any]:
    """Return the Python values, with a ParseError in place of each that cannot be converted."""
    if is_binary_text and column.type == pa.binary():
        column = column.cast(pa.string(), safe=False)
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        return list(map(_convert_scalar, column))


def _convert_scalar(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except UnicodeError:
        return ParseError("a field is not valid Unicode")
    except (ValueError, OverflowError):
        return ParseError("a value is out of range")


def _flatten_structs(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _parse_path(file: InputFile) -> dict[str, str | None]:
    """Return the columns that the path defines: the partition values and the file's name."""
    values = {
        key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in re.findall(r"([^/=]+)=([^/]*)(?=/)", file.path)
    }
    return values | {FILE_COLUMN: FileNameCell(file.name)}


PARQUET_FORMAT = FileFormat(partial(parse_records, read_parquet_rows), suffixes=(".parquet",))
