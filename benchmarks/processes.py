"""Whole `spark-submit` processes: the nightly job against the baseline, which only writes scores."""

import subprocess
import time
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks.harness import (
    DATA_DIRECTORY,
    create_warehouse_with_model,
    ensure_source_table,
    measure_workload,
    print_measurements,
)
from shiftm3.submit import build_submit_command
from shiftm3.terminal import print_message

_BASELINE_SCRIPT = Path(__file__).with_name("baseline_scorer.py")
_TIMED_SCRIPT = Path(__file__).with_name("timed_score.py")
_SESSION_MARKER = DATA_DIRECTORY / "session-started"


def benchmark_processes(spark: SparkSession, record_count: int = 5_000_000) -> None:
    source_path = ensure_source_table(spark, record_count)
    paper_warehouse, default_warehouse = (
        str(create_warehouse_with_model(spark, name).location) for name in ("paper", "default")
    )
    job_options = ["--warehouse", default_warehouse, "--set", f"source.table={source_path}"]
    job_command = build_submit_command(["score", *job_options])
    *launcher, _job_script = job_command[: -len(job_options)]
    baseline_arguments = [paper_warehouse, source_path, str(DATA_DIRECTORY / "baseline")]
    commands = {
        "baseline": [*launcher, str(_BASELINE_SCRIPT), *baseline_arguments],
        "shiftm3, default": job_command,
        "shiftm3, no new records": [
            *launcher,
            str(_TIMED_SCRIPT),
            str(_SESSION_MARKER),
            *job_options,
        ],
    }
    measurements = {
        name: measure_workload(partial(subprocess.run, command, check=True), is_subprocess=True)
        for name, command in commands.items()
    }
    session_seconds = time.time() - _SESSION_MARKER.stat().st_mtime
    print_measurements(f"Whole processes on {record_count:,} records", measurements)
    print_message(f"The last process exited {session_seconds:.1f} s after its session started.")
