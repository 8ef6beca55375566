"""The disk cache of compiled kernels, tested on a small package that contains a copy of jit.py."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest

from shiftm3.kernels import jit

# No name matches the real package, so these tests fail if the cache key depends on one.
SOURCES = {
    "__init__.py": "",
    "nested/__init__.py": "",
    "nested/constants.py": "OFFSET = 1",
    "settings.py": "from .nested import constants\nOFFSET = constants.OFFSET",
    "unrelated.py": "",
    "functions.py": """
from sample_package.jit import CPU_TARGET, jit_compile
from sample_package.settings import OFFSET

IS_GENERIC_CPU = CPU_TARGET[1] == "generic"

@jit_compile
def add_offset(value):
    return value + OFFSET

@jit_compile
def is_generic_cpu():
    return IS_GENERIC_CPU
""",
}


@pytest.fixture
def package_directory(tmp_path):
    directory = tmp_path / "sample_package"
    (directory / "nested").mkdir(parents=True)
    for name, source in SOURCES.items():
        (directory / name).write_text(source)
    shutil.copy(jit.__file__, directory)
    return directory


@pytest.fixture(autouse=True)
def cache_next_to_source(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")


def import_kernel(search_path):
    """Import `add_offset` as a new process would: only the disk cache persists between calls."""
    sys.path.insert(0, str(search_path))
    try:
        return importlib.import_module("sample_package.functions").add_offset
    finally:
        sys.path.pop(0)
        for name in [name for name in sys.modules if name.startswith("sample_package")]:
            del sys.modules[name]


def simulate_write_race(package_directory, run_first, run_second):
    """Leave the index of one writer and the data of another, as when both saw an empty cache."""
    run_first()
    indexes = {path: path.read_bytes() for path in package_directory.rglob("*.nbi")}
    assert indexes
    for path in indexes:
        path.unlink()
    run_second()
    for path, content in indexes.items():
        path.write_bytes(content)


def test_cache_survives_change_to_unrelated_module(package_directory):
    assert import_kernel(package_directory.parent)(10) == 11
    (package_directory / "unrelated.py").write_text("VALUE = 2")
    kernel = import_kernel(package_directory.parent)
    assert kernel(10) == 11
    assert kernel.stats.cache_hits.total() == 1


def test_cache_is_invalidated_by_change_to_transitive_import(package_directory):
    assert import_kernel(package_directory.parent)(10) == 11
    (package_directory / "nested/constants.py").write_text("OFFSET = 22")
    assert import_kernel(package_directory.parent)(10) == 32


def test_write_race_does_not_load_code_of_another_cpu(package_directory):
    def run_kernel(**environment):
        script = "from sample_package.functions import is_generic_cpu; print(is_generic_cpu())"
        return subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=package_directory.parent,
            env=os.environ | environment,
            text=True,
        ).strip()

    simulate_write_race(package_directory, lambda: run_kernel(NUMBA_CPU_NAME="generic"), run_kernel)
    assert run_kernel(NUMBA_CPU_NAME="generic") == "True"


def test_write_race_does_not_load_code_of_another_signature(package_directory):
    def run_kernel(value):
        return import_kernel(package_directory.parent)(value)

    simulate_write_race(package_directory, lambda: run_kernel(0.5), lambda: run_kernel(1))
    assert run_kernel(0.5) == 1.5


def test_kernel_runs_uncached_from_zip_file(package_directory, tmp_path):
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path, package_directory.name)
    kernel = import_kernel(archive)
    assert kernel(10) == 11
    assert kernel.stats.cache_path is None


def test_kernel_runs_uncached_from_read_only_directory(package_directory, monkeypatch):
    package_directory.chmod(0o555)
    if os.geteuid() == 0:  # root ignores the permission bits
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    try:
        kernel = import_kernel(package_directory.parent)
        assert kernel(10) == 11
        assert kernel.stats.cache_path is None
    finally:
        package_directory.chmod(0o755)
