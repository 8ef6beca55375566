"""The options that must be chosen before the driver's JVM starts.

Defaults are passed as environment variables, which Spark ranks below the user's properties. Spark
therefore resolves the precedence, and its options and properties files are not parsed here.
"""

import os
import re
import signal
import sys
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import UsageError
from shiftm3.spark.installation import get_conf_directory, get_spark_home, require_java

Properties = dict[str, str]

# The URI of the archive of `spark-submit.sh --environment`, which the driver ships to executors.
ENVIRONMENT_PROPERTY = "spark.shiftm3.environment"

# 20 times HotSpot's defaults. With the defaults, C2 spends a sixth of a small machine's CPU time
# on Spark's planner, which delays the compilation of the per-row loops.
_JIT_OPTIONS = (
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=12000",
    "-XX:Tier4CompileThreshold=300000",
    "-XX:Tier4BackEdgeThreshold=800000",
)
_JAVA_VARIABLES = ("SPARK_SUBMIT_OPTS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")

# Spark's launcher adds module options that cause these warnings, and no JVM flag disables them.
_STDERR_FILTER = """
import sys
WARNINGS = ("WARNING: Using incubator modules", "WARNING: package sun.security.action not in")
for line in open(0, encoding="latin-1", newline=""):
    if not line.startswith(WARNINGS):
        sys.stderr.buffer.write(line.encode("latin-1"))
        sys.stderr.flush()
"""


@dataclass(frozen=True)
class LaunchOptions:
    variables: dict[str, str]  # added to the environment of spark-submit
    properties: Properties  # rank below the command line and above spark-defaults.conf


def build_launch_options(settings: SparkSettings, arguments: Sequence[str]) -> LaunchOptions:
    """Return what to add to a spark-submit command that has the user's `arguments`."""
    require_java()
    user_configuration = _read_user_configuration(arguments)

    java_options = [os.getenv("SPARK_SUBMIT_OPTS", "")]
    if not re.search(r"-XX:\+Use\w+GC", user_configuration):  # the JVM rejects two collectors
        java_options.append("-XX:+UseParallelGC")
    if "-XX:Tier4" not in user_configuration:
        java_options += _JIT_OPTIONS
    if "-Dlog4j" not in user_configuration and not has_log4j_file():
        java_options.append(f"-Dlog4j2.configurationFile={get_log4j_uri()}")
    variables = {
        "SPARK_HOME": str(get_spark_home()),
        "SPARK_SUBMIT_OPTS": " ".join(java_options).strip(),
        "SPARK_DRIVER_MEMORY": os.getenv("SPARK_DRIVER_MEMORY") or settings.driver_memory,
        "PYSPARK_PYTHON": os.getenv("PYSPARK_PYTHON") or sys.executable,
    }

    properties = {"spark.submit.deployMode": "client"}
    if settings.master:
        properties["spark.master"] = settings.master
    if "driver_memory" in settings.model_fields_set:
        properties["spark.driver.memory"] = settings.driver_memory
    if "spark.ui.showConsoleProgress" not in user_configuration:
        properties["spark.ui.showConsoleProgress"] = "false"
    return LaunchOptions(variables, properties)


def build_cluster_mode_error() -> UsageError:
    return UsageError(
        "--deploy-mode cluster is not supported: Kubernetes would report an alert as success, YARN"
        " would rerun the job after an alert, and files at relative paths would be deleted with the"
        " driver's container. Use --deploy-mode client."
    )


def open_stderr_filter() -> BinaryIO:
    """Return a pipe to a process that copies it to stderr, without the JVM's module warnings.

    The process exits when the last writer closes the pipe. It blocks SIGINT and SIGTERM, so that
    it outlives the JVM's shutdown.
    """
    read_descriptor, write_descriptor = os.pipe()
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-I", "-S", "-c", _STDERR_FILTER],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, read_descriptor, 0)],
        setsigmask=[signal.SIGINT, signal.SIGTERM],
    )
    os.close(read_descriptor)
    return os.fdopen(write_descriptor, "wb")


def has_log4j_file() -> bool:
    return any(file.suffix != ".template" for file in get_conf_directory().glob("log4j*"))


def get_log4j_uri() -> str:
    """Return the URI of the package's log4j configuration, which can be inside a zip."""
    file = resources.files("shiftm3.spark") / "log4j2.properties"
    if isinstance(file, zipfile.Path):
        return f"jar:{Path(str(file.root.filename)).absolute().as_uri()}!/{file.at}"
    return Path(str(file)).absolute().as_uri()


def _read_user_configuration(arguments: Sequence[str]) -> str:
    """Concatenate the arguments, variables and files in which the user can set driver options."""
    tokens = [token for argument in arguments for token in argument.split("=", 1)]
    files = [Path(value) for name, value in pairwise(tokens) if name.endswith("properties-file")]
    files += [get_conf_directory() / name for name in ("spark-defaults.conf", "spark-env.sh")]
    lines = [*arguments, *(os.getenv(name, "") for name in _JAVA_VARIABLES)]
    for file in filter(Path.is_file, files):  # spark-submit reports a missing file
        lines += file.read_text("latin-1").splitlines()
    return "\n".join(line for line in lines if not re.match(r"\s*(#|spark\.executor\.)", line))
