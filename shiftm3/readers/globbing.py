"""Glob patterns over a FileSystem: `*`, `?`, `[a-z]`, `{a,b}`, and `**` for any depth."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from shiftm3.readers.file_systems import FileSystem

GLOB_CHARACTERS = re.compile(r"[*?\[{]")
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def is_hidden(name: str) -> bool:
    """Apply Spark's rule, which ignores `_SUCCESS`, `.DS_Store` and unfinished HDFS uploads."""
    is_metadata = name.startswith("_") and "=" not in name
    return is_metadata or name.startswith(".") or name.endswith("._COPYING_")


def expand_glob(file_system: FileSystem, pattern: str) -> set[str]:
    """Return the paths that match `pattern`. A wildcard does not match a hidden name."""
    if alternatives := _ALTERNATIVES.search(pattern):
        head, tail = pattern[: alternatives.start()], pattern[alternatives.end() :]
        patterns = (head + alternative + tail for alternative in alternatives[1].split(","))
        return {path for expanded in patterns for path in expand_glob(file_system, expanded)}
    root, *components = pattern.split("/")
    return set(_match_components(file_system, root, components))


def _match_components(file_system: FileSystem, path: str, components: list[str]) -> Iterator[str]:
    if not components:
        yield from [path] if file_system.exists(path) else []
        return
    component, *remaining = components
    if not GLOB_CHARACTERS.search(component):
        yield from _match_components(file_system, f"{path}/{component}", remaining)
        return
    if not file_system.is_directory(path):
        return
    if component == "**":
        yield from _match_components(file_system, path, remaining)
    for name, is_directory in file_system.list_directory(path).items():
        if is_hidden(name) and not is_hidden(component):
            continue
        if component == "**":
            if is_directory and remaining:
                yield from _match_components(file_system, f"{path}/{name}", components)
        elif fnmatchcase(name, component):
            child = f"{path}/{name}"
            yield from _match_components(file_system, child, remaining) if remaining else [child]
