import os
from pathlib import Path

import pytest

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.readers.base import ReadOptions
from shiftm3.readers.file_systems import ListedFileSystem, LocalFileSystem
from shiftm3.readers.selection import run_task, select_files
from tests.support.readers import write_files

FILE_NAMES = (
    *("a.csv", "_SUCCESS", "b/b.TSV", "b/notes.txt", "b/.c.csv", "b/record_list.csv"),
    *("table/_delta_log/0.json", "table/x.csv", "table/x.parquet", "table/site=a/y.parquet"),
    *("ptbxl/ptbxl_database.csv", "ptbxl/scp_statements.csv", "ptbxl/c.csv", "ptbxl/records/1.dat"),
)
WHOLE_DIRECTORY = {
    "a.csv": "file",
    "b/b.TSV": "file",
    "b/notes.txt": "skipped",
    "b/record_list.csv": "skipped",
    "table": "skipped",
    "ptbxl/ptbxl_database.csv": "dataset",
    "ptbxl/c.csv": "skipped",
    "ptbxl/records": "skipped",
}


@pytest.fixture(params=["local", "remote"])
def select_kinds(request, tmp_path):
    """A function from a relative pattern to the kind of task for each selected path."""
    write_files(tmp_path, dict.fromkeys(FILE_NAMES, ""))
    root, file_system = str(tmp_path), LocalFileSystem()
    if request.param == "remote":
        root = "s3a://bucket/exports"
        paths = [f"{root}/{name}" for name in FILE_NAMES if "_delta_log" not in name]
        file_system = ListedFileSystem(paths, lambda directory: directory == f"{root}/table")

    def select(pattern):
        tasks = select_files(file_system, f"{root}/{pattern}".rstrip("/"), ColumnMapping())
        kinds = {task.path.removeprefix(f"{root}/"): task.kind for task in tasks}
        assert len(kinds) == len(tasks)
        return kinds

    return select


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        *((pattern, WHOLE_DIRECTORY) for pattern in ("", "*", "**", "**/*")),
        ("b/*.txt", {"b/notes.txt": "file"}),
        ("b/record_list.csv", {"b/record_list.csv": "file"}),
        ("**/?.{TSV,parquet}", {"b/b.TSV": "file", "table": "skipped"}),
        ("[a-b]/b.*", {"b/b.TSV": "file"}),
        ("ptbxl/ptbxl_database.csv", {"ptbxl/ptbxl_database.csv": "dataset"}),
    ],
)
def test_select_files_returns_each_file_once(select_kinds, pattern, expected):
    assert select_kinds(pattern) == expected


@pytest.mark.parametrize("pattern", ["table", "table/*.parquet", "table/site=a", "t*/*/y.parquet"])
def test_select_files_refuses_delta_table_and_its_data_files(select_kinds, pattern):
    with pytest.raises(InputError, match=r"table is a Delta table.*source\.table"):
        select_kinds(pattern)


@pytest.mark.parametrize("pattern", ["*.parquet", "absent", "**/0.json"])
def test_select_files_refuses_pattern_without_match(select_kinds, pattern):
    with pytest.raises(InputError, match="No file or directory"):
        select_kinds(pattern)


def test_every_file_has_result_and_cyclic_link_is_ignored(tmp_path):
    header = "record_id,interpretation,report\n"
    write_files(tmp_path, {"b/a.csv": header + "1,a,b\n", "empty.csv": "", "header.csv": header})
    (tmp_path / "b/cycle").symlink_to(tmp_path)
    (tmp_path / "broken.csv").symlink_to(tmp_path / "absent")
    tasks = select_files(LocalFileSystem(), os.fspath(tmp_path), ColumnMapping())
    results = [result for task in tasks for result in run_task(task, ReadOptions())]
    assert sorted((Path(r.file).name, r.status, r.is_first_in_file) for r in results) == [
        ("a.csv", "record", True),
        ("broken.csv", "damaged", True),
        ("empty.csv", "rejected", True),
        ("header.csv", "no_rows", True),
    ]
