"""The definition of a warehouse table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


def quote_identifier(identifier: str) -> str:
    return "`" + identifier.replace("`", "``") + "`"


def build_ddl(columns: Iterable[Sequence[str]]) -> str:
    """Build a Spark DDL schema string from sequences that start with a name and a SQL type."""
    return ", ".join(f"{quote_identifier(name)} {sql_type}" for name, sql_type, *_ in columns)


@dataclass(frozen=True)
class TableSchema:
    """The stored name, columns and Delta properties of one warehouse table.

    Delta copies each file's minimum and maximum values into its log, where they outlive the rows.
    Only the columns in `statistics` get such values, and those must never hold patient data.
    """

    name: str
    comment: str
    columns: Sequence[tuple[str, str, str]]  # name, SQL type, comment
    statistics: Sequence[str] = ()
    properties: Mapping[str, str] = field(default_factory=dict)
    partitioned_by: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name, _, _ in self.columns]

    @property
    def ddl(self) -> str:
        return build_ddl(self.columns)
