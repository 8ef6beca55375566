"""spark-submit benchmarks/timed_score.py MARKER_FILE [options]

Runs `score` as `jobs/score.py` does, and touches MARKER_FILE when the Spark session has started.
"""

import sys
from pathlib import Path
from unittest import mock

from pyspark.sql import SparkSession

from shiftm3.cli import main

_get_or_create = SparkSession.Builder.getOrCreate


def _create_session_and_touch_marker(builder: SparkSession.Builder) -> SparkSession:
    spark = _get_or_create(builder)
    Path(sys.argv[1]).touch()
    return spark


with mock.patch.object(SparkSession.Builder, "getOrCreate", _create_session_and_touch_marker):
    main(["score", *sys.argv[2:]])
