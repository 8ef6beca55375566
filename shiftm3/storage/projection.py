"""The projection of source columns to the fields of `records`, in which no cast can fail."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from shiftm3.config.source import ColumnMapping, ProjectionSettings
from shiftm3.errors import InputError
from shiftm3.schema.column_matching import resolve_columns
from shiftm3.schema.fields import VIEWS
from shiftm3.schema.ids import MAX_EXACT_FLOAT, list_subject_placeholders
from shiftm3.schema.null_tokens import MAX_TEXT_NULL_TOKEN_LENGTH, PADDING_CLASS, TEXT_NULL_TOKENS
from shiftm3.schema.table import quote_identifier
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.time_patterns import MAX_TIME_LENGTH
from shiftm3.schema.times import find_ambiguity, parse_time
from shiftm3.storage.id_expressions import build_joined_id, build_normalized_id
from shiftm3.storage.sql_fragments import bind_variable, build_literal_list, build_match
from shiftm3.storage.time_expressions import build_parsed_time, build_stripped_time_text

_STRING_TYPES = (T.StringType, T.VarcharType, T.CharType)
_TIME_TYPES = (T.TimestampType, T.TimestampNTZType, T.DateType, T.NullType)
_TIME_SAMPLE_SIZE = 1000
_MAX_UNREADABLE_TIME_SHARE = 0.5
_MAX_AMBIGUOUS_TIME_SHARE = 0.05


class _SourceColumn(NamedTuple):
    name: str
    sql: str
    data_type: T.DataType


def project_records(
    rows: DataFrame, settings: ProjectionSettings, keep: Sequence[str] = ()
) -> DataFrame:
    """Select the columns of `records` from `rows`, followed by the columns named in `keep`."""
    sources = _resolve_sources(rows, settings.columns, keep)
    fields = (
        f"CAST({_build_field(name, sources[name], settings)} AS {sql_type}) AS {name}"
        for name, sql_type, _ in RECORDS.columns
    )
    return rows.selectExpr(*fields, *map(quote_identifier, keep))


def find_mapped_fields(rows: DataFrame, columns: ColumnMapping) -> set[str]:
    """Return the fields of `records` for which `rows` has a column. No row is read."""
    return {field for field, sources in _resolve_sources(rows, columns).items() if sources}


def is_time_unreadable(rows: DataFrame, settings: ProjectionSettings) -> Column:
    """Return a condition on `rows`: the row has a time, and its projected `event_time` is null."""
    for source in _resolve_sources(rows, settings.columns)["event_time"]:
        if not isinstance(source.data_type, _TIME_TYPES):
            is_present = f"{build_stripped_time_text(_build_text(source))} IS NOT NULL"
            return F.expr(f"{_build_time(source, settings.time_format)} IS NULL AND {is_present}")
    return F.lit(False)


def require_readable_times(rows: DataFrame, settings: ProjectionSettings) -> None:
    """Raise InputError if a sample of the time strings shows that a setting is missing or wrong."""
    sources = _resolve_sources(rows, settings.columns)["event_time"]
    if not sources or isinstance(sources[0].data_type, _TIME_TYPES):
        return
    text = f"left({build_stripped_time_text(_build_text(sources[0]))}, {MAX_TIME_LENGTH + 1})"
    sample = rows.selectExpr(f"{text} AS text").where("text RLIKE '[1-9]'").head(_TIME_SAMPLE_SIZE)
    unreadable = [row.text for row in sample if not parse_time(row.text, settings.time_format)]
    column = f"The time column {sources[0].name!r}"
    for ambiguity, count in Counter(filter(None, map(find_ambiguity, unreadable))).items():
        if settings.time_format is None and count > _MAX_AMBIGUOUS_TIME_SHARE * len(sample):
            raise InputError(
                f"{column} has a value that {ambiguity.cause}."
                f" Set source.time_format to {ambiguity.formats}."
            )
    if len(unreadable) > _MAX_UNREADABLE_TIME_SHARE * len(sample):
        raise InputError(
            f"{column} is unreadable in {len(unreadable):,} of {len(sample):,} sampled rows. Set"
            " source.time_format, convert it in a view, or set source.columns.event_time=null."
        )


def _resolve_sources(
    rows: DataFrame, columns: ColumnMapping, excluded: Sequence[str] = ()
) -> dict[str, list[_SourceColumn]]:
    available = [source for source in _flatten_schema(rows.schema) if source.name not in excluded]
    indices = resolve_columns([source.name for source in available], columns, "The source")
    return {field: [available[index] for index in indices[field]] for field in indices}


def _flatten_schema(struct: T.StructType, parents: tuple[str, ...] = ()) -> Iterator[_SourceColumn]:
    """Yield every column, with the fields of a struct named like `note.text`."""
    for field in struct.fields:
        path = (*parents, field.name)
        if isinstance(field.dataType, T.StructType):
            yield from _flatten_schema(field.dataType, path)
        else:
            sql = ".".join(map(quote_identifier, path))
            yield _SourceColumn(".".join(path), sql, field.dataType)


def _build_field(field: str, sources: list[_SourceColumn], settings: ProjectionSettings) -> str:
    if not sources:
        return "NULL"
    if field == "event_time":
        return _build_time(sources[0], settings.time_format)
    is_scalar = len(sources) == 1 and not isinstance(sources[0].data_type, T.ArrayType)
    if field in VIEWS:
        return _build_text(sources[0]) if is_scalar else _build_joined_view(sources)
    is_subject = field == "subject_id"
    placeholders = list_subject_placeholders(settings.subject_placeholders) if is_subject else []
    if is_scalar:
        return _build_id(sources[0], placeholders)
    parts = ", ".join(_build_array(source, _build_id(_get_item(source))) for source in sources)
    joined = build_joined_id(f"concat({parts})")
    if not is_subject:
        return joined
    return bind_variable("joined_id", joined, build_normalized_id("joined_id", placeholders))


def _get_item(source: _SourceColumn) -> _SourceColumn:
    """Return the variable that `_build_array` binds to each element, or else `source` itself."""
    if isinstance(source.data_type, T.ArrayType):
        return _SourceColumn(source.name, "array_item", source.data_type.elementType)
    return source


def _build_array(source: _SourceColumn, item: str) -> str:
    """Return an array that holds the expression `item` for each element of `source`."""
    if isinstance(source.data_type, T.ArrayType):
        return f"coalesce(transform({source.sql}, array_item -> {item}), array(NULL))"
    return f"array({item})"


def _build_joined_view(sources: list[_SourceColumn]) -> str:
    parts = ", ".join(_build_array(source, _build_text(_get_item(source))) for source in sources)
    is_null_token = (  # the length is tested first because `lower` is slow on long texts
        f"octet_length(part) <= {MAX_TEXT_NULL_TOKEN_LENGTH}"
        f" AND lower(part) IN {build_literal_list(TEXT_NULL_TOKENS)}"
    )
    is_visible = f"part >= '!' AND part <= '~' OR {build_match('part', '[^' + PADDING_CLASS[1:])}"
    filled = f"filter(concat({parts}), part -> ({is_visible}) AND NOT ({is_null_token}))"
    return bind_variable("parts", filled, "if(size(parts) > 0, array_join(parts, '; '), NULL)")


def _build_text(source: _SourceColumn) -> str:
    name, sql, data_type = source
    if isinstance(data_type, (T.ArrayType, T.MapType, T.StructType)):
        raise InputError(f"The column {name!r} is of type {data_type.typeName()}; expected text.")
    if isinstance(data_type, (T.FloatType, T.DoubleType)):  # integers that were stored with nulls
        is_integer = f"abs({sql}) < {2.0**63}D AND {sql} = rint({sql})"
        return (
            f"CASE WHEN {is_integer} THEN string(bigint({sql}))"
            f" WHEN NOT isnan({sql}) THEN string({sql}) END"
        )
    if isinstance(data_type, T.DecimalType):
        return f"regexp_replace(string({sql}), '[.]0+$', '')"
    return f"CAST({sql} AS STRING)"


def _build_id(source: _SourceColumn, placeholders: Sequence[str] = ()) -> str:
    text = (
        f"hex({source.sql})" if isinstance(source.data_type, T.BinaryType) else _build_text(source)
    )
    if isinstance(source.data_type, (T.FloatType, T.DoubleType)):
        text = f"if(abs({source.sql}) < {MAX_EXACT_FLOAT}, {text}, NULL)"
    if isinstance(source.data_type, T.IntegralType):
        is_placeholder = (
            f"{text} IN {build_literal_list(placeholders)}" if placeholders else "false"
        )
        return f"if({is_placeholder}, NULL, {text})"
    return build_normalized_id(text, placeholders)


def _build_time(source: _SourceColumn, time_format: str | None) -> str:
    name, sql, data_type = source
    if isinstance(
        data_type, (T.TimestampNTZType, T.DateType)
    ):  # in UTC, whatever the session's zone
        epoch = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return (
            f"timestamp_micros(timestampdiff(MICROSECOND, {epoch}, CAST({sql} AS TIMESTAMP_NTZ)))"
        )
    if isinstance(data_type, _TIME_TYPES):
        return sql
    if isinstance(data_type, _STRING_TYPES) or (
        time_format and isinstance(data_type, T.NumericType)
    ):
        return build_parsed_time(_build_text(source), time_format)
    raise InputError(
        f"The column {name!r} is of type {data_type.typeName()}; expected a time. Set"
        " source.time_format, convert it in a view, or set source.columns.event_time=null."
    )
