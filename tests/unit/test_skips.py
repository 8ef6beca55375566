"""The plugin in tests/support/skips.py, in a pytest subprocess."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

TEST_MODULE = """
import pytest

@pytest.mark.skipif(True, reason="no CUDA device")
def test_cuda(): ...

def test_real_data():
    pytest.skip("SHIFTM3_REAL_DATA is not set")

@pytest.fixture
def browser():
    pytest.skip("chromium is not on the PATH")

def test_fixture(browser): ...

def test_body():
    pytest.skip("the model cannot be downloaded")

@pytest.mark.xfail
def test_expected_failure():
    raise ValueError
"""
UNEXPECTED_SKIPS = {"test_fixture", "test_body", "test_import.py"}


@pytest.mark.parametrize(
    ("ci", "real_data", "worker_count", "expected_failures"),
    [
        ("", "", 0, set()),
        ("true", "", 1, UNEXPECTED_SKIPS),
        ("true", "/data", 0, UNEXPECTED_SKIPS | {"test_real_data"}),
    ],
)
def test_unexpected_skips_fail_only_in_ci(tmp_path, ci, real_data, worker_count, expected_failures):
    (tmp_path / "test_module.py").write_text(TEST_MODULE)
    (tmp_path / "test_import.py").write_text("import pytest\npytest.importorskip('not_installed')")
    variables = {"CI": ci, "SHIFTM3_REAL_DATA": real_data, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["-c", ROOT / "pyproject.toml", "--rootdir", tmp_path, "--confcutdir", tmp_path]
    options += ["-p", "xdist.plugin", "-n", str(worker_count), "--continue-on-collection-errors"]
    options += ["-o", f"pythonpath={ROOT}"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, tmp_path],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    failures = re.findall(r"^(?:FAILED|ERROR) (?:\S+::)?(\S+)", result.stdout, re.M)
    assert set(failures) == expected_failures, result.stdout
    assert result.returncode == bool(expected_failures), result.stdout + result.stderr
