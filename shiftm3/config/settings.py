"""The settings and their validation, which happens before Spark starts."""

import difflib
import os
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from shiftm3.config.parsing import flatten_tree, parse_settings
from shiftm3.config.recipes import DEFAULT_PRIOR, RECIPES, Recipe, RecipeName
from shiftm3.config.section import Section
from shiftm3.config.source import IngestSettings, SourceSettings
from shiftm3.config.study import StudySettings
from shiftm3.errors import UsageError

_OVERRIDES_PREFIX = "model.overrides."


class SparkSettings(Section):
    master: str | None = None
    delta_jars: str | None = Field(default_factory=lambda: os.getenv("SHIFTM3_DELTA_JARS") or None)
    driver_memory: str = Field("4g", pattern=r"^\d+[mg]$")
    show_errors: bool = False


class SplitSettings(Section):
    seed: int = 42


class ModelSettings(Section):
    recipe: RecipeName = "default"
    seed: int = Field(42, ge=0)
    overrides: dict[str, float] = Field(default_factory=dict)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    max_evaluation_records: int = Field(100_000, ge=100)
    normal_keywords: list[str] = Field(
        ["normal ecg", "normal ekg", "normales ekg", "normalt ekg", "within normal limits"],
        min_length=1,
    )

    def resolve_recipe(self) -> Recipe:
        """Return the named recipe, with the seed and the overrides applied."""
        defaults = RECIPES[self.recipe].model_dump()
        return Recipe.model_validate(defaults | {"seed": self.seed} | self.overrides)

    @model_validator(mode="after")
    def _validate_overrides(self) -> Self:
        try:
            self.resolve_recipe()
        except ValidationError as error:
            raise UsageError(_describe_validation_error(error, _OVERRIDES_PREFIX)) from None
        return self


class ScreenSettings(Section):
    false_flag_rate: float | None = Field(None, gt=0, lt=1)
    prior: float = Field(DEFAULT_PRIOR, gt=0, lt=1)
    model_version: int | None = Field(None, ge=1)
    partner_window_hours: float = Field(72, gt=0)
    max_silent_days: float | None = Field(3, gt=0)
    allow_shrink: bool = False
    max_subject_records: int | None = Field(500, ge=2)


class Settings(Section):
    warehouse: str = Field("warehouse", min_length=1)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    source: SourceSettings = SourceSettings()
    ingest: IngestSettings = IngestSettings()
    split: SplitSettings = SplitSettings()
    model: ModelSettings = ModelSettings()
    screen: ScreenSettings = ScreenSettings()
    study: StudySettings = StudySettings()


def load_settings(config_file: str | None = None, overrides: Sequence[str] = ()) -> Settings:
    """Read `config_file`, apply each `key=value` of `overrides`, and validate the result."""
    tree = parse_settings(config_file, overrides, list_setting_names())
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise UsageError(_describe_validation_error(error)) from None


def list_setting_names(section: type[Section] = Settings, prefix: str = "") -> list[str]:
    """Return the dotted name of every setting in `section`."""
    names = []
    for name, field in section.model_fields.items():
        field_type = field.annotation
        if isinstance(field_type, type(Section)) and issubclass(field_type, Section):
            names += list_setting_names(field_type, f"{prefix}{name}.")
        else:
            names.append(prefix + name)
    return names


def _describe_validation_error(error: ValidationError, prefix: str = "") -> str:
    """Describe the first error: name the invalid value, or suggest the closest known setting."""
    details = error.errors()[0]
    key, value = prefix + ".".join(map(str, details["loc"])), details["input"]
    known_names = [*list_setting_names(Recipe, _OVERRIDES_PREFIX), *list_setting_names()]
    if details["type"] == "extra_forbidden":
        if isinstance(value, dict):
            key = next(flatten_tree(value, f"{key}."), (key,))[0]
        closest_names = difflib.get_close_matches(key, known_names, n=1)
        suggestion = f" Did you mean {closest_names[0]}?" if closest_names else ""
        return f"Unknown setting {key}.{suggestion}"
    # pydantic appends the list index or the union member to the location.
    key = next((name for name in known_names if f"{key}.".startswith(f"{name}.")), key)
    reason = details["msg"].removeprefix("Value error, ")
    return f"Setting {key} is invalid: {reason}, got {'null' if value is None else repr(value)}."
