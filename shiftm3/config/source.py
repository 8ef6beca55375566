"""Settings for reading the source table and input files."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from shiftm3.config.section import Section

NUMERIC_TIME_FORMATS = ("epoch-seconds", "epoch-milliseconds", "excel")
_TIME_DIRECTIVES = "YymbBdHIMSfpzZaA%"


def _validate_time_format(time_format: str) -> str:
    directives = set(re.findall(r"%(.?)", time_format))
    has_date = all(directives & set(alternatives) for alternatives in ("Yy", "mbB", "d"))
    if time_format in NUMERIC_TIME_FORMATS or (has_date and directives <= set(_TIME_DIRECTIVES)):
        return time_format
    raise ValueError(
        f"expected {', '.join(NUMERIC_TIME_FORMATS)}, or a pattern with a year, a month and a day"
        f" that uses only {' '.join('%' + letter for letter in _TIME_DIRECTIVES)}"
    )


TimeFormat = Annotated[str, AfterValidator(_validate_time_format)]


class ColumnMapping(Section):
    """The source column for each field of `records`.

    A list maps several columns to one field, and so does `*`, which matches a number.
    None makes the field null.
    """

    record_id: str | list[str] = "record_id"
    subject_id: str | list[str] | None = "subject_id"
    event_time: str | None = "event_time"
    site: str | None = "site"
    interpretation: str | list[str] | None = "interpretation"
    report: str | list[str] | None = "report"

    @field_validator("*")
    @classmethod
    def _validate_not_empty(cls, value: str | list[str] | None) -> str | list[str] | None:
        if value == []:
            raise ValueError("the list must name at least one column")
        return value


class ProjectionSettings(Section):
    """Every setting that affects how a source row becomes a record."""

    columns: ColumnMapping = ColumnMapping()
    subject_placeholders: list[str] = Field(default_factory=list)
    time_format: TimeFormat | None = None

    @field_validator("subject_placeholders", mode="before")
    @classmethod
    def _convert_to_list(cls, value: object) -> object:
        return [] if value is None else [value] if isinstance(value, (str, int)) else value


class SourceSettings(ProjectionSettings):
    table: str | None = None

    @property
    def projection_settings(self) -> ProjectionSettings:
        """The settings for `table`, or else for `records`, whose columns `ingest` has mapped."""
        if self.table is None:
            return ProjectionSettings(subject_placeholders=self.subject_placeholders)
        return ProjectionSettings.model_validate(self.model_dump(exclude={"table"}))


class IngestSettings(Section):
    encoding: str = "utf-8"
    quoting: bool = True
    backslash_escapes: bool = False
    time_format: TimeFormat | None = None
    max_reject_share: float = Field(default=0.05, ge=0, le=1)
    mimic_csv: str | None = None

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError("expected a text encoding, such as utf-8 or windows-1252") from None
        return name
