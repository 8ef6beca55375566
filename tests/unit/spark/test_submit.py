"""spark-submit.sh, with a stub in place of spark-submit."""

import subprocess
import sys

import pytest

from shiftm3.errors import UsageError
from shiftm3.spark.launch import ENVIRONMENT_PROPERTY
from shiftm3.submit import build_submit_command
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("spark_home")


def run_script(environment, *arguments, **variables):
    """Read the output from pipes, which also waits for the stderr filter to exit."""
    return subprocess.run(
        [ROOT / "spark-submit.sh", *arguments],
        env=environment.variables | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )


def test_spark_options_are_forwarded_after_settings_and_before_script():
    command = build_submit_command(
        [
            *("sql", "--conf", "a=b=c", "--set", "spark.master=local[3]", "--master=yarn"),
            *("SELECT 1", "--driver-java-options", "-Dx=y", "--verbose", "--limit", "5"),
        ]
    )
    script_index = command.index(str(ROOT / "jobs/sql.py"))
    expected = [
        "--conf",
        "a=b=c",
        "--master",
        "yarn",
        "--driver-java-options",
        "-Dx=y",
        "--verbose",
    ]
    assert command[script_index - len(expected) : script_index] == expected
    assert "--conf=spark.master=local[3]" in command[: script_index - len(expected)]
    assert command[script_index + 1 :] == [
        "--set",
        "spark.master=local[3]",
        "SELECT 1",
        "--limit",
        "5",
    ]


def test_environment_archive_is_passed_to_driver(tmp_path):
    archive = tmp_path / "environment.tar.gz"
    archive.touch()
    command = build_submit_command(["score", "--environment", str(archive)])
    assert f"--conf={ENVIRONMENT_PROPERTY}={archive.as_uri()}" in command
    assert "--environment" not in command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--deploy-mode", "cluster"], "Use --deploy-mode client"),
        (["--deploy-mode=cluster"], "Use --deploy-mode client"),
        (["-c", "spark.submit.deployMode=cluster"], "Use --deploy-mode client"),
        (["--environment", "missing.tar.gz"], "make environment"),
        (["--conf", "spark.master"], "requires key=value"),
        (["--master"], "requires a value"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(UsageError, match=message):
        build_submit_command(["score", *arguments])


def test_script_exits_with_2_on_invalid_setting_before_spark_starts(environment):
    result = run_script(environment, "score", "--set", "screen.prio=0.1")
    assert result.returncode == 2
    (message,) = result.stderr.splitlines()
    assert "screen.prior" in message


def test_script_returns_exit_status_and_filters_only_jvm_module_warnings(
    environment, spark_home, write_spark_submit
):
    write_spark_submit(
        """
        echo "WARNING: Using incubator modules: jdk.incubator.vector" >&2
        echo "WARNING: package sun.security.action not in java.base" >&2
        echo "WARNING: café" >&2
        echo "$SPARK_DRIVER_MEMORY"
        exit 3
        """
    )
    result = run_script(environment, "score", SPARK_HOME=spark_home, JAVA_HOME=spark_home)
    assert (result.returncode, result.stdout, result.stderr) == (3, "4g\n", "WARNING: café\n")


def test_missing_java_is_reported_in_one_line(environment):
    command = [sys.executable, "-m", "shiftm3", "status"]
    variables = {"PATH": environment.directory, "JAVA_HOME": "", "PYTHONPATH": ROOT}
    (message,) = environment.run(*command, **variables, exit_status=1).splitlines()
    assert "Java was not found on the PATH" in message
