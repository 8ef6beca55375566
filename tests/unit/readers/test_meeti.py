import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.readers import archive, matlab, selection
from shiftm3.readers.base import ReadOptions
from tests.support.readers import parse_content, select_fields, write_files


def parse_path(path):
    tasks = selection.plan_local_tasks(str(path), ColumnMapping())
    return [result for task in tasks for result in selection.run_task(task, ReadOptions())]


def build_mat_file(study, **overrides):
    variables = {"id": study, "report": "Sinus rhythm", "LLM_Interpretation": "5 µV – low"}
    savemat(stream := io.BytesIO(), variables | overrides, do_compression=study == 2)
    return stream.getvalue()


@pytest.mark.parametrize("layout", ["tree", "tree listed by executors", "zip", "remote zip"])
def test_each_meeti_file_is_record_or_reject(tmp_path, layout, monkeypatch):
    contents = {
        "s1/1.mat": build_mat_file(1),
        "s1/1.png": b"",
        "s1/._1.mat": b"",
        "s2/2.mat": build_mat_file(2, id="02", signal=np.zeros((12, 5000))),
        "s3/3.mat": build_mat_file(3, id=3.0, report=np.array(["a", "bc"], dtype=object)),
        "s4/4.mat": b"",
        "s5/5.mat": build_mat_file(5)[:-20],
        "s6/6.mat": build_mat_file(6, signal=np.zeros((12, 5000)))[:-20],
        "s7/7.mat": build_mat_file(7, report={"a": 1}),
    }
    path = tmp_path / "MEETI"
    write_files(path / "p1000/p10005439", contents)
    monkeypatch.setattr(archive, "_MEMBERS_PER_CHUNK", 3)
    if layout == "tree listed by executors":
        monkeypatch.setattr(selection, "_TARGET_TASK_COUNT", 1)
    if "zip" in layout:
        path = Path(shutil.make_archive(path, "zip", path))
    results = (
        parse_content(path.read_bytes(), path.name) if "remote" in layout else parse_path(path)
    )

    records = [result for result in results if result.status == "record"]
    assert sorted(
        select_fields(records, "record_id", "subject_id", "interpretation", "report")
    ) == [
        (["02"], ["10005439"], ["5 µV – low"], ["Sinus rhythm"]),
        (["1"], ["10005439"], ["5 µV – low"], ["Sinus rhythm"]),
        (["3"], ["10005439"], ["5 µV – low"], ["a", "bc"]),
    ]
    assert {Path(r.file).name: r.reason for r in results if r.status == "damaged"} == {
        "4.mat": "the file is empty",
        "5.mat": "the file is truncated",
        "6.mat": "the file is truncated",
        "7.mat": "a variable is not text",
    }
    assert sum(result.is_first_in_file for result in results) == 7


def test_mat_file_that_decompresses_past_limit_is_damaged(monkeypatch):
    monkeypatch.setattr(matlab, "MAX_MAT_BYTES", 100_000)
    assert "limit" in parse_content(build_mat_file(2, report="a" * 100_000), "2.mat")[0].reason


def test_unsupported_archive_or_workbook_is_refused(tmp_path):
    assert "Extract it" in parse_content(b"Rar!", "a.rar")[0].reason
    assert "Save its sheet as CSV" in parse_content(b"PK", "a.xlsx")[0].reason
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as zip_file:
        zip_file.writestr("1.mat", build_mat_file(1))
    write_files(tmp_path, {"last part.zip": stream.getvalue()[100:]})
    with pytest.raises(InputError, match="Extract it"):
        parse_path(tmp_path / "last part.zip")
