"""Parsing of the settings file and of `key=value` overrides into one nested dictionary."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from shiftm3.errors import UsageError

_NULL_VALUES = ("", "null", "~")


def parse_settings(
    config_file: str | None, overrides: Sequence[str], setting_names: Collection[str]
) -> dict[str, Any]:
    """Read `config_file`, then apply `overrides` in order. All scalars are strings or None."""
    assignments = [] if config_file is None else _read_assignments(config_file, setting_names)
    assignments += map(_parse_override, overrides)
    tree: dict[str, Any] = {}
    for key, value in assignments:
        *sections, leaf = key.split(".")
        node = tree
        for section in sections:
            node = node.setdefault(section, {})
            if not isinstance(node, dict):
                raise UsageError(f"Unknown setting {key}: {section} takes a single value.")
        node[leaf] = None if value in _NULL_VALUES else value
    return tree


def flatten_tree(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted key and the value of each leaf of `tree`."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flatten_tree(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _read_assignments(config_file: str, setting_names: Collection[str]) -> list[tuple[str, Any]]:
    """Return the file's dotted keys and values, omitting section headers without entries."""
    try:
        content = Path(config_file).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(
            f"Cannot read the settings file {config_file}: {error.strerror}."
        ) from None
    tree = _parse_yaml(content, config_file) or {}
    if not isinstance(tree, dict):
        raise UsageError(f"{config_file} must contain a YAML mapping of `key: value` settings.")
    return [
        (key, value)
        for key, value in flatten_tree(tree)
        if value != "" or not any(name.startswith(f"{key}.") for name in setting_names)
    ]


def _parse_override(override: str) -> tuple[str, Any]:
    key, separator, value = (part.strip() for part in override.partition("="))
    if not separator:
        raise UsageError(f"--set takes key=value, got {override!r}.")
    return key, _parse_yaml(value, f"The list for {key}") if value.startswith("[") else value


def _parse_yaml(content: str | bytes, description: str) -> Any:
    # BaseLoader keeps scalars as strings, so that a column named `no` or `007` is not converted.
    try:
        return yaml.load(content, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{description} is not valid YAML: {error}") from None
