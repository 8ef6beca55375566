"""File selection: which files of an input are read, and which are skipped.

The same rules apply to local and remote input, through the FileSystem protocol.
"""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Literal, NamedTuple

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.readers.base import InputFile, ReadOptions
from shiftm3.readers.file_systems import FileSystem, LocalFileSystem
from shiftm3.readers.globbing import expand_glob, is_hidden
from shiftm3.readers.registry import DATASET_FORMATS, FORMATS_BY_SUFFIX, read_file
from shiftm3.readers.results import ParseResult

_TARGET_TASK_COUNT = 512  # the driver leaves deeper local directories for the executors to list


class ReadTask(NamedTuple):
    kind: Literal["file", "dataset", "directory", "skipped"]
    path: str  # for a dataset, its main file
    chunk: str = ""


def plan_local_tasks(pattern: str, columns: ColumnMapping) -> list[ReadTask]:
    """Divide the local input `pattern` into tasks that executors can run in parallel."""
    tasks = select_files(LocalFileSystem(), pattern, columns, _TARGET_TASK_COUNT)
    return [chunk for task in tasks for chunk in _split_task(task)]


def select_files(
    file_system: FileSystem, pattern: str, columns: ColumnMapping, target_count: int | None = None
) -> list[ReadTask]:
    """Return the tasks for a file, a directory or a glob.

    Directories are expanded until there are `target_count` tasks, or else completely.
    """
    try:
        paths = {pattern} if file_system.exists(pattern) else expand_glob(file_system, pattern)
    except OSError as error:
        raise InputError(f"Cannot list {pattern}: {error.strerror}.") from None
    if not paths:
        raise build_no_match_error(pattern)
    tables = {path: _find_delta_table(file_system, path) for path in paths}
    if all(tables.values()):
        raise build_delta_table_error(min(filter(None, tables.values())))
    paths = _remove_descendants({table or path for path, table in tables.items()})
    tasks = [_create_task(path, file_system.is_directory(path)) for path in sorted(paths)]
    if all(task.kind == "skipped" for task in tasks):  # named explicitly, so meant to be read
        tasks = [ReadTask("file", task.path) for task in tasks]
    is_dataset = InputFile(pattern).name in DATASET_FORMATS and columns == ColumnMapping()
    if is_dataset and tasks == [ReadTask("file", pattern)]:
        return [ReadTask("dataset", pattern)]
    while any(task.kind == "directory" for task in tasks):
        if target_count and len(tasks) >= target_count:
            break
        tasks = [child for task in tasks for child in _expand_directory(file_system, task)]
    return tasks


def run_task(
    task: ReadTask,
    options: ReadOptions,
    content: bytes | None = None,
    sibling_contents: Mapping[str, bytes] | None = None,
) -> Iterator[ParseResult]:
    """Parse the files of `task`. A remote task needs `content`, and is never a directory."""
    if task.kind == "skipped":
        yield ParseResult("skipped", task.path)
    elif task.kind == "directory":
        for child in _expand_directory(LocalFileSystem(), task):
            yield from run_task(child, options)
    else:
        file = InputFile(task.path, content, task.chunk, sibling_contents or {})
        file_format = DATASET_FORMATS[file.name] if task.kind == "dataset" else None
        yield from read_file(file, options, file_format)


def build_no_match_error(pattern: str) -> InputError:
    return InputError(f"No file or directory matches {pattern}.")


def build_delta_table_error(path: str) -> InputError:
    return InputError(f"{path} is a Delta table. Set source.table to it; it needs no ingest.")


def _find_delta_table(file_system: FileSystem, path: str) -> str | None:
    """Return the Delta table that `path` is, or is a partition or a data file of."""
    if not file_system.is_directory(path):
        if not path.endswith(".parquet"):
            return None
        path = path.rpartition("/")[0]
    while not file_system.is_delta_table(path):
        path, _, name = path.rpartition("/")
        if "=" not in name:
            return None
    return path


def _remove_descendants(paths: set[str]) -> set[str]:
    """Drop each path that is inside another, since `**/*` matches a directory and its contents."""

    def list_ancestors(path: str) -> Iterator[str]:
        return accumulate(path.split("/")[:-1], lambda parent, name: f"{parent}/{name}")

    return {path for path in paths if paths.isdisjoint(list_ancestors(path))}


def _create_task(path: str, is_directory: bool) -> ReadTask:
    if is_directory:
        return ReadTask("directory", path)
    file = InputFile(path)
    file_format = FORMATS_BY_SUFFIX.get(file.suffix)
    is_read = file_format and file.name not in file_format.ignored_names
    return ReadTask("file" if is_read else "skipped", path)


def _expand_directory(file_system: FileSystem, task: ReadTask) -> list[ReadTask]:
    """Return the tasks directly inside a directory, or any other `task` unchanged."""
    if task.kind != "directory":
        return [task]
    try:
        listing = file_system.list_directory(task.path)
    except OSError:
        return [ReadTask("file", task.path)]  # opening it also fails, which records a reject
    if file_system.is_delta_table(task.path):  # its files include deleted rows
        return [ReadTask("skipped", task.path)]
    names = [name for name in listing if not is_hidden(name)]
    for main_name in DATASET_FORMATS.keys() & names:
        others = (name for name in names if name not in DATASET_FORMATS[main_name].dataset_files)
        skipped = (ReadTask("skipped", f"{task.path}/{name}") for name in others)
        return [ReadTask("dataset", f"{task.path}/{main_name}"), *skipped]
    return [_create_task(f"{task.path}/{name}", listing[name]) for name in names]


def _split_task(task: ReadTask) -> list[ReadTask]:
    file = InputFile(task.path)
    file_format = FORMATS_BY_SUFFIX.get(file.suffix)
    if task.kind != "file" or not (file_format and file_format.split):
        return [task]
    return [task._replace(chunk=chunk) for chunk in file_format.split(file)]
