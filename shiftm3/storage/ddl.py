"""The SQL statements that create and alter warehouse tables."""

from collections.abc import Iterable, Mapping

from shiftm3.schema.table import TableSchema, quote_identifier
from shiftm3.schema.warehouse_format import FORMAT_PROPERTY, WAREHOUSE_FORMAT
from shiftm3.storage.location import Location


def build_create_statement(location: Location, schema: TableSchema) -> str:
    statistics = (
        {"delta.dataSkippingStatsColumns": ",".join(schema.statistics)}
        if schema.statistics
        else {"delta.dataSkippingNumIndexedCols": "0"}
    )
    properties = {
        FORMAT_PROPERTY: str(WAREHOUSE_FORMAT),
        # Deletion vectors keep deleted bytes on disk, and some engines cannot read them.
        "delta.enableDeletionVectors": "false",
        **statistics,
        **schema.properties,
    }
    partitioning = schema.partitioned_by and (
        f"PARTITIONED BY ({quote_identifier(schema.partitioned_by)})"
    )
    return (
        f"CREATE TABLE IF NOT EXISTS {location.sql} ({_format_columns(schema.columns)}) USING DELTA"
        f" {partitioning or ''} COMMENT {_quote_string(schema.comment)}"
        f" TBLPROPERTIES ({_format_properties(properties)})"
    )


def build_add_columns_statement(location: Location, columns: Iterable[tuple[str, str, str]]) -> str:
    return f"ALTER TABLE {location.sql} ADD COLUMNS ({_format_columns(columns)})"


def build_set_properties_statement(location: Location, properties: Mapping[str, str]) -> str:
    return f"ALTER TABLE {location.sql} SET TBLPROPERTIES ({_format_properties(properties)})"


def _format_columns(columns: Iterable[tuple[str, str, str]]) -> str:
    return ", ".join(
        f"{quote_identifier(name)} {sql_type} COMMENT {_quote_string(comment)}"
        for name, sql_type, comment in columns
    )


def _format_properties(properties: Mapping[str, str]) -> str:
    return ", ".join(f"{_quote_string(k)} = {_quote_string(v)}" for k, v in properties.items())


def _quote_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
