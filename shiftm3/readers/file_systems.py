"""The directory operations that file selection needs, on a local disk and on a remote listing."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol


class FileSystem(Protocol):
    """Paths are absolute, with `/` as the separator and without a trailing one."""

    def exists(self, path: str) -> bool: ...

    def is_directory(self, path: str) -> bool: ...

    def list_directory(self, path: str) -> dict[str, bool]:
        """Return each entry's name, and whether it is a directory. Raise OSError on failure."""

    def is_delta_table(self, path: str) -> bool: ...


class LocalFileSystem:
    def exists(self, path: str) -> bool:
        return os.path.exists(path)  # noqa: PTH110

    def is_directory(self, path: str) -> bool:
        return os.path.isdir(f"{path}/")  # noqa: PTH112

    def list_directory(self, path: str) -> dict[str, bool]:
        with os.scandir(f"{path}/") as entries:
            return {entry.name: entry.is_dir() for entry in entries if not _is_cyclic_link(entry)}

    def is_delta_table(self, path: str) -> bool:
        return self.is_directory(f"{path}/_delta_log")


class ListedFileSystem:
    """The tree of the files in `paths`.

    Spark's listing omits `_delta_log`, so `has_delta_log` is called for each directory that has
    Parquet files below it.
    """

    def __init__(self, paths: Iterable[str], has_delta_log: Callable[[str], bool]) -> None:
        self._has_delta_log = functools.cache(has_delta_log)
        self._entries: dict[str, dict[str, bool]] = defaultdict(dict)
        self._parquet_ancestors = set()
        for path in paths:
            directory = path
            while "/" in directory:
                is_directory = directory != path
                directory, _, name = directory.rpartition("/")
                self._entries[directory][name] = is_directory
                if path.endswith(".parquet"):
                    self._parquet_ancestors.add(directory)

    def exists(self, path: str) -> bool:
        directory, _, name = path.rpartition("/")
        return name in self.list_directory(directory)

    def is_directory(self, path: str) -> bool:
        return path in self._entries

    def list_directory(self, path: str) -> dict[str, bool]:
        return self._entries.get(path, {})

    def is_delta_table(self, path: str) -> bool:
        return path in self._parquet_ancestors and self._has_delta_log(path)


def _is_cyclic_link(entry: os.DirEntry[str]) -> bool:
    if not entry.is_symlink():
        return False
    target = Path(os.path.realpath(entry.path))
    return any(parent.resolve().is_relative_to(target) for parent in Path(entry.path).parents)
