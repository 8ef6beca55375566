"""The Delta build for each Spark release, and the download and validation of its jars."""

import logging
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from shiftm3.errors import PlatformError, UsageError
from shiftm3.spark.installation import get_spark_home, get_spark_submit_path, get_spark_version
from shiftm3.spark.packaging import get_cache_directory

logger = logging.getLogger(__name__)

_DELTA_VERSIONS = {
    "4.0": "4.4.1",
    "4.1": "4.5.0",
    "4.2": "4.5.0",
    "4.3": "4.5.0",
}  # by Spark release
_JAR_NAME_PATTERN = re.compile(r"delta-(?:spark|core)_(?:(\d\.\d+)_)?2\.\d+-(\d+\.\d+)[\w.-]*\.jar")
_RESOLVER_ERROR_PATTERN = re.compile(r"Server access error|SERVER ERROR|Exception|Error:", re.I)


def get_delta_coordinate(spark_version: str) -> str:
    """Return the Maven coordinate of the Delta build for `spark_version`."""
    release = ".".join(spark_version.split(".")[:2])
    if release not in _DELTA_VERSIONS:
        raise PlatformError(
            f"No Delta build is known for Spark {spark_version}. Use Spark"
            f" {', '.join(_DELTA_VERSIONS)}, or set spark.delta_jars to a directory of matching jars."
        )
    return f"io.delta:delta-spark_{release}_2.13:{_DELTA_VERSIONS[release]}"


def describe_required_jars(spark_version: str) -> str:
    return (
        f"Spark {spark_version} requires {get_delta_coordinate(spark_version)} and the delta-storage"
        " jar of the same version. They are downloaded unless you supply your own. Without internet"
        " access, set spark.delta_jars to a directory that contains them."
    )


def require_matching_jar(jar_name: str, spark_version: str) -> None:
    """Raise PlatformError if `jar_name` names a Delta build for another Spark release."""
    if not (match := _JAR_NAME_PATTERN.search(jar_name)):
        return
    spark_release, delta_release = match.groups()
    # A name without a Spark release: Delta 4.0 is for Spark 4.0, and Delta N for Spark N.
    spark_release = spark_release or ("4.0" if delta_release == "4.0" else delta_release[0])
    if not spark_version.startswith(f"{spark_release}."):
        raise PlatformError(
            f"{match[0]} does not match Spark. {describe_required_jars(spark_version)}"
        )


def get_delta_jars(directory: str | None) -> list[Path]:
    """Return the jars in `directory`. If it is None, download them once into the user's cache."""
    spark_version = get_spark_version()
    if directory is None:
        cache_directory = get_cache_directory() / get_delta_coordinate(spark_version).replace(
            ":", "-"
        )
        with FileLock(f"{cache_directory}.lock"):
            if not cache_directory.exists():
                _download_jars(spark_version, cache_directory)
        return sorted(cache_directory.glob("*.jar"))

    jars = sorted(Path(directory).expanduser().resolve().glob("*.jar"))
    for artifact in ("delta-spark", "delta-storage"):
        if not any(artifact in jar.name for jar in jars):
            raise UsageError(
                f"spark.delta_jars={directory} contains no {artifact} jar."
                f" {describe_required_jars(spark_version)}"
            )
    for jar in jars:
        require_matching_jar(jar.name, spark_version)
    return jars


def _download_jars(spark_version: str, output_directory: Path) -> None:
    """Run Spark's resolver, and keep only Delta's own jars: Spark ships their dependencies."""
    logger.info("Downloading Delta's jars to %s", output_directory)
    with tempfile.TemporaryDirectory(dir=output_directory.parent) as ivy_directory:
        empty_script = Path(ivy_directory, "empty.py")
        empty_script.touch()
        command = [
            *(get_spark_submit_path(), "--master", "local", "--deploy-mode", "client"),
            *("--packages", get_delta_coordinate(spark_version)),
            *("--conf", f"spark.jars.ivy={ivy_directory}"),
            *("--conf", f"spark.pyspark.driver.python={sys.executable}"),
            str(empty_script),
        ]
        result = subprocess.run(
            command,
            env=os.environ | {"SPARK_HOME": str(get_spark_home())},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if result.returncode:
            raise PlatformError(
                f"Delta's jars could not be downloaded: {_summarize_resolver_output(result.stdout)}."
                f" {describe_required_jars(spark_version)}"
            )
        jars_directory = Path(ivy_directory, "jars")
        for jar in jars_directory.iterdir():
            if not jar.name.startswith(("io.delta", "io.unitycatalog")):
                jar.unlink()
        jars_directory.rename(output_directory)


def _summarize_resolver_output(output: str) -> str:
    """Return the first and last error lines, which are the network error and the failed artifact."""
    lines = [line.strip() for line in output.splitlines() if not re.match(r"\s*(at |$)", line)]
    error_lines = list(filter(_RESOLVER_ERROR_PATTERN.search, lines)) or lines[-1:] or ["no output"]
    summary = "; ".join(dict.fromkeys([error_lines[0], error_lines[-1]]))
    return re.sub(r"(?<=://)[^/\s]*@", "", summary)  # a repository's URL can contain a password
