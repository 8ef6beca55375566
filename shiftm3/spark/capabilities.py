"""What a Spark session supports: Spark Connect and serverless compute restrict several APIs."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import SparkSession

_PROBE_KEY = "spark.shiftm3.probe"


@dataclass(frozen=True)
class Capabilities:
    is_databricks: bool
    has_spark_context: bool  # required for broadcast variables
    can_read_conf: bool  # serverless compute rejects all but a few keys
    local_cores: int | None  # the task slots if tasks run inside the driver, otherwise None
    can_set_conf: bool = True  # if false, only the session time zone is set


def get_capabilities(spark: SparkSession) -> Capabilities:
    """Probe `spark` for the APIs that a platform can restrict."""

    def set_probe_key() -> None:
        spark.conf.set(_PROBE_KEY, "true")
        spark.conf.unset(_PROBE_KEY)

    has_spark_context = _is_supported(lambda: spark.sparkContext)
    can_read_conf = _is_supported(lambda: spark.conf.get("spark.master", ""))
    is_local = has_spark_context and is_local_master(spark.sparkContext.master)
    return Capabilities(
        is_databricks=is_databricks(),
        has_spark_context=has_spark_context,
        can_read_conf=can_read_conf,
        local_cores=spark.sparkContext.defaultParallelism if is_local else None,
        can_set_conf=can_read_conf and _is_supported(set_probe_key),
    )


def is_databricks() -> bool:
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def is_local_master(master: str | None) -> bool:
    """Return whether tasks run inside the driver. False for `local-cluster[...]`."""
    return re.fullmatch(r"local(\[.*\])?", master or "") is not None


def _is_supported(probe: Callable[[], object]) -> bool:
    try:
        probe()
    except Exception:  # each restricted platform raises its own exception class
        return False
    return True
