"""shiftm3 installed outside the checkout, with the newest libraries and with Databricks 17.3's."""

import os
import re
import shutil
import sys

import pytest

from shiftm3.spark.delta_jars import get_delta_jars
from tests.support.paths import ROOT
from tests.support.processes import (
    BIN_DIRECTORY,
    NO_SILENCE_ALERT_OPTIONS,
    SHORT_FIT_OPTIONS,
    append_records,
    read_run_summaries,
    read_table,
)

pytestmark = pytest.mark.slow

UV = BIN_DIRECTORY / "uv"
GIT_URL = f"git+{ROOT.as_uri()}"  # installs the last commit, not the working tree
# Runs a script as a Databricks task does: it has no __file__, and any SystemExit is a failure.
DATABRICKS_TASK = """
import importlib.util, sys
import shiftm3
assert ".zip" in shiftm3.__file__ and not importlib.util.find_spec("torch")
sys.argv = sys.argv[1:]
try:
    exec(compile(open(sys.argv[0]).read(), "task", "exec"), {"__name__": "__main__"})
except SystemExit as exit:
    raise RuntimeError("the task exited") from exit
"""


@pytest.fixture
def venv(environment):
    return environment.directory / "venv"


@pytest.fixture
def wheel(environment):
    project = environment.directory / "project"
    shutil.copytree(ROOT / "shiftm3", project / "shiftm3")
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, project)
    environment.run(UV, "build", "--python", sys.executable, "--wheel", project)
    (path,) = project.glob("dist/*.whl")
    return path


@pytest.fixture
def databricks_venv(environment, venv):
    """Python 3.12, Java 17 and Spark 4.0, with the libraries of Databricks Runtime 17.3 ML."""
    python, java_home = os.getenv("SHIFTM3_PYTHON_3_12"), os.getenv("SHIFTM3_JAVA_17_HOME")
    if not (python and java_home):
        pytest.skip("SHIFTM3_PYTHON_3_12 or SHIFTM3_JAVA_17_HOME is not set")
    environment.variables["JAVA_HOME"] = java_home
    create_venv(environment, venv, python)
    install(
        environment, "--requirements", ROOT / "requirements/databricks-17.3.txt", "pyspark==4.0.*"
    )
    return venv


def create_venv(environment, venv, python):
    environment.run(UV, "venv", "--python", python, venv)
    environment.variables["VIRTUAL_ENV"] = str(venv)


def install(environment, *arguments):
    environment.run(UV, "pip", "install", *arguments)


def list_packages(environment):
    output = environment.run(UV, "pip", "freeze", "--quiet")
    return {line for line in output.splitlines() if not line.startswith("shiftm3")}


def install_with_pinned_versions(environment, venv, url):
    create_venv(environment, venv, sys.executable)
    install(
        environment, f"shiftm3[local] @ {url}", "--constraints", ROOT / "requirements/local.txt"
    )


def assert_demo_runs(environment, venv):
    output = environment.run(venv / "bin/shiftm3", "demo", "--records", 1000, *SHORT_FIT_OPTIONS)
    assert not re.search(r"WARN|Warning|log level|log4j", output), output
    warehouse = environment.directory / "demo-warehouse"
    assert read_run_summaries(warehouse) == [("ok", "full", 1000)]
    assert len(read_table(warehouse / "flags", "record_id")) > 0


def assert_new_records_are_scored(environment, *command, **variables):
    warehouse = environment.directory / "demo-warehouse"
    record_ids = append_records(warehouse / "records", 100, seed=7, null_report_count=1)
    environment.run(*command, "--warehouse", warehouse, *NO_SILENCE_ALERT_OPTIONS, **variables)

    assert read_run_summaries(warehouse) == [("ok", "full", 1000), ("ok", "feed", 100)]
    scores = read_table(warehouse / "scores", "record_id").set_index("record_id")
    assert len(scores) == 1100
    assert scores.status[record_ids[0]] == "unscorable"
    assert "report" in scores.reason[record_ids[0]]
    assert (scores.status[record_ids] == "passed").sum() > 80


def test_wheel_installs_on_databricks_libraries_without_index(environment, databricks_venv, wheel):
    expected_packages = list_packages(environment)
    install(environment, "--no-index", f"{wheel}[train]")
    assert list_packages(environment) == expected_packages

    assert_demo_runs(environment, databricks_venv)
    assert_new_records_are_scored(environment, databricks_venv / "bin/shiftm3", "score")


def test_git_url_installs_on_databricks_libraries(environment, databricks_venv):
    expected_packages = list_packages(environment)
    install(environment, f"shiftm3[train] @ {GIT_URL}")
    assert list_packages(environment) == expected_packages

    assert_demo_runs(environment, databricks_venv)


def test_wheel_runs_demo_and_spark_submit_exits_with_3_on_alert(environment, venv, wheel):
    install_with_pinned_versions(environment, venv, wheel.as_uri())
    assert_demo_runs(environment, venv)

    # The source has not changed since the demo, which raises the silent source alert.
    output = environment.run(
        *(ROOT / "spark-submit.sh", "score", "--warehouse", "demo-warehouse"),
        *("--set", "screen.max_silent_days=0.00001"),
        PYSPARK_DRIVER_PYTHON=venv / "bin/python",
        exit_status=3,
    )
    assert not re.search(r"WARN|Exception", output), output


def test_git_url_runs_demo_then_scores_from_zip_without_torch_or_home(environment, venv):
    install_with_pinned_versions(environment, venv, GIT_URL)
    assert_demo_runs(environment, venv)

    (site_packages,) = venv.glob("lib/python*/site-packages")
    package_zip = shutil.make_archive(
        environment.directory / "package", "zip", site_packages, "shiftm3"
    )
    environment.run(UV, "pip", "uninstall", "torch", "shiftm3")
    regular_file = environment.directory / "file"  # even root cannot create a directory under it
    regular_file.touch()
    assert_new_records_are_scored(
        environment,
        *(venv / "bin/python", "-c", DATABRICKS_TASK, ROOT / "jobs/score.py"),
        PYTHONPATH=package_zip,
        HOME=regular_file / "home",
        XDG_CACHE_HOME="",
        SHIFTM3_DELTA_JARS=get_delta_jars(None)[0].parent,
    )
