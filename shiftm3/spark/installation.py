"""The Spark and Java installations on this machine."""

import os
import shutil
from pathlib import Path

from shiftm3.errors import PlatformError

JAVA_REQUIREMENT = "Spark requires Java 17 or 21, or Java 25 with Spark 4.2 or later"


def get_spark_home() -> Path:
    """Return `SPARK_HOME`, or the directory of the installed pyspark if it is not set."""
    if spark_home := os.getenv("SPARK_HOME"):
        return Path(spark_home)
    import pyspark  # with SPARK_HOME, it is importable only under spark-submit

    return Path(pyspark.__file__).parent


def get_spark_version() -> str:
    for jar in get_spark_home().glob("jars/spark-core_*.jar"):
        return jar.stem.split("-", 2)[2]
    raise PlatformError(
        f"Spark is not installed in {get_spark_home()}. Correct or unset SPARK_HOME."
    )


def get_spark_submit_path() -> str:
    return str(get_spark_home() / "bin" / "spark-submit")


def get_conf_directory() -> Path:
    return Path(os.getenv("SPARK_CONF_DIR") or get_spark_home() / "conf")


def require_java() -> None:
    """Raise PlatformError unless the `java` executable that Spark would run exists."""
    java_home = os.getenv("JAVA_HOME")
    if not shutil.which(str(Path(java_home, "bin", "java")) if java_home else "java"):
        location = f"in JAVA_HOME ({java_home})" if java_home else "on the PATH"
        raise PlatformError(f"Java was not found {location}. {JAVA_REQUIREMENT}.")


def require_compatible_java(java_version: int, spark_version: str) -> None:
    """Reject Java 23 and later before Spark 4.2, whose Hadoop calls an API that they disabled."""
    if java_version >= 23 and spark_version.startswith(("4.0.", "4.1.")):
        raise PlatformError(
            f"Spark {spark_version} does not run on Java {java_version}. {JAVA_REQUIREMENT}."
            " Set JAVA_HOME."
        )
