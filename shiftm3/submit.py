"""./spark-submit.sh JOB [job options] [spark-submit options] [--environment ARCHIVE]

Runs jobs/JOB.py through spark-submit. `JOB --help` lists the job's options.
--environment ships a packed Python environment, such as `make environment` builds, to a cluster.
"""

import os
import sys
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

from shiftm3.cli import JOBS, build_parser, exit_on_user_error
from shiftm3.config.settings import load_settings
from shiftm3.errors import UsageError
from shiftm3.spark.installation import get_spark_submit_path
from shiftm3.spark.launch import (
    ENVIRONMENT_PROPERTY,
    build_cluster_mode_error,
    build_launch_options,
    open_stderr_filter,
)

_JOBS_DIRECTORY = Path(__file__).resolve().parents[1] / "jobs"
# These are forwarded to spark-submit without being interpreted.
_SPARK_FLAGS = {"--load-spark-defaults", "--verbose"}
_SPARK_OPTIONS = {
    *("--master", "--deploy-mode", "--name", "--queue", "--proxy-user", "--principal", "--keytab"),
    *("--conf", "-c", "--properties-file", "--extra-properties-file"),
    *("--jars", "--packages", "--exclude-packages", "--repositories"),
    *("--py-files", "--files", "--archives"),
    *("--driver-memory", "--driver-cores", "--driver-java-options"),
    *("--driver-class-path", "--driver-library-path"),
    *("--executor-memory", "--executor-cores", "--num-executors", "--total-executor-cores"),
}


def build_submit_command(arguments: Sequence[str]) -> list[str]:
    """Validate the script's `arguments` and the settings, and return the command to execute."""
    spark_arguments, job_arguments = _extract_options(arguments, _SPARK_OPTIONS, _SPARK_FLAGS)
    environment_arguments, job_arguments = _extract_options(job_arguments, {"--environment"})
    job = build_parser().parse_args(job_arguments)
    settings = load_settings(job.config, job.set).spark
    if _is_cluster_mode(spark_arguments):
        raise build_cluster_mode_error()

    options = build_launch_options(settings, spark_arguments)
    properties = options.properties | {
        "spark.app.name": f"shiftm3 {job_arguments[0]}",
        "spark.pyspark.driver.python": sys.executable,
    }
    if environment_arguments:
        archive = Path(environment_arguments[-1])
        if not archive.is_file():
            raise UsageError(f"--environment {archive} does not exist. Run `make environment`.")
        properties[ENVIRONMENT_PROPERTY] = archive.absolute().as_uri()
    return [
        "env",
        *(f"{name}={value}" for name, value in options.variables.items()),
        get_spark_submit_path(),
        *(f"--conf={key}={value}" for key, value in properties.items()),
        *spark_arguments,  # last, so that they take precedence
        str(_JOBS_DIRECTORY / f"{job_arguments[0]}.py"),
        *job_arguments[1:],
    ]


def _extract_options(
    arguments: Sequence[str], options: Collection[str], flags: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Split `arguments` into the `flags` and `options`, each followed by its value, and the rest."""
    extracted, remaining = [], []
    iterator = iter(arguments)
    for argument in iterator:
        name, separator, inline_value = argument.partition("=")
        if name in options:
            if (value := inline_value if separator else next(iterator, None)) is None:
                raise UsageError(f"{name} requires a value.")
            if name in ("--conf", "-c") and "=" not in value:
                raise UsageError(f"{name} requires key=value, got {value}.")
            extracted += [name, value]
        elif argument in flags:
            extracted.append(argument)
        else:
            remaining.append(argument)
    return extracted, remaining


def _is_cluster_mode(spark_arguments: Sequence[str]) -> bool:
    is_option = ("--deploy-mode", "cluster") in pairwise(spark_arguments)
    return is_option or "spark.submit.deployMode=cluster" in spark_arguments


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(f"{__doc__}\nJobs: {', '.join(JOBS)}")
        sys.exit(0 if sys.argv[1:] else 2)
    with exit_on_user_error():
        command = build_submit_command(sys.argv[1:])
    with open_stderr_filter() as stderr:
        os.dup2(stderr.fileno(), sys.stderr.fileno())
    # Replace this process, so that a scheduler's signals and the exit status are not intercepted.
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
