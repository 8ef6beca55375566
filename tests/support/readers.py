"""Run the readers without Spark."""

from shiftm3.config.source import ColumnMapping, IngestSettings
from shiftm3.readers.base import InputFile, ReadOptions
from shiftm3.readers.registry import read_file


def parse_content(content, name="a.csv", columns=None, **settings):
    """Return the results for a file that contains `content`, a string or bytes."""
    file = InputFile(name, content.encode() if isinstance(content, str) else content)
    options = ReadOptions(ColumnMapping(**columns or {}), IngestSettings(**settings))
    return list(read_file(file, options))


def select_fields(results, *names):
    return [tuple(getattr(result, name) for name in names) for result in results]


def write_files(directory, contents):
    """Create a file for each relative path in `contents`."""
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory
