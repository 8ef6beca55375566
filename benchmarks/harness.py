"""Shared by the benchmarks: generated sources, fitted models, and time and memory measurement."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from shiftm3.commands.features import run_features
from shiftm3.commands.split import run_split
from shiftm3.commands.train import run_train
from shiftm3.config.settings import Settings, load_settings
from shiftm3.pipelines.generate import generate_records_dataframe
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.models import MODELS
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_table

DATA_DIRECTORY = Path("benchmark-data").resolve()
ERROR_RATE = 0.001
_TRAINING_RECORDS = 50_000  # enough for the default recipe to use its large-table configuration
_MEMORY_POLL_SECONDS = 0.5
_LATIN_TO_CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопярстужвьыз"
_INTERPRETATION_SQL_BY_SHAPE = {
    "original": "interpretation",
    "short": "substring(interpretation, 1, 150)",
    "long": "repeat(interpretation, 10)",
    "non-ASCII": "translate(lower(interpretation), '{}', '{}')".format(*_LATIN_TO_CYRILLIC),
}


class Measurement(NamedTuple):
    seconds: float
    worker_bytes: int  # the peak RSS of the largest Python worker
    driver_bytes: int  # the peak RSS of the driver's Python process
    shuffle_bytes: int  # written by this process's Spark session


def measure_workload(workload: Callable[[], object], *, is_subprocess: bool = False) -> Measurement:
    """Run and measure `workload`. With `is_subprocess`, the driver is a child of this process."""
    process, finished = psutil.Process(), threading.Event()
    peak_bytes = {"worker": 0, "driver": 0}

    def poll_memory() -> None:
        while not finished.wait(_MEMORY_POLL_SECONDS):
            if not is_subprocess:
                peak_bytes["driver"] = max(peak_bytes["driver"], process.memory_info().rss)
            for child in process.children(recursive=True):
                with suppress(psutil.Error):
                    if "python" in child.name():
                        role = "worker" if "pyspark.daemon" in child.cmdline() else "driver"
                        peak_bytes[role] = max(peak_bytes[role], child.memory_info().rss)

    threading.Thread(target=poll_memory, daemon=True).start()
    initial_shuffle_bytes, start = _get_shuffle_bytes(), time.perf_counter()
    try:
        workload()
    finally:
        finished.set()
    return Measurement(
        seconds=time.perf_counter() - start,
        worker_bytes=peak_bytes["worker"],
        driver_bytes=peak_bytes["driver"],
        shuffle_bytes=_get_shuffle_bytes() - initial_shuffle_bytes,
    )


def _get_shuffle_bytes() -> int:
    """Return the total shuffle write size of the active session's tasks."""
    context: Any = SparkSession.active().sparkContext
    return context._jsc.sc().statusStore().executorSummary("driver").totalShuffleWrite()


def print_measurements(title: str, measurements: dict[str, Measurement]) -> None:
    """Print one row per variant. Speedups are relative to the first."""
    baseline_seconds = next(iter(measurements.values())).seconds
    rows = []
    for name, (seconds, *byte_counts) in measurements.items():
        megabytes = (f"{byte_count >> 20:,}" for byte_count in byte_counts)
        rows.append((name, f"{seconds:.1f}", f"{baseline_seconds / seconds:.2f}", *megabytes))
    header = ["variant", "seconds", "speedup", "worker MB", "driver MB", "shuffle MB"]
    print_table(title, header, rows)


def ensure_source_table(spark: SparkSession, record_count: int) -> str:
    """Return the path of a Delta table of generated records, which is written on first use."""
    table = Warehouse(spark, str(DATA_DIRECTORY / f"records-{record_count}-{ERROR_RATE}"))[RECORDS]
    if not table.exists() or table.read().isEmpty():
        table.overwrite(
            generate_records_dataframe(spark, record_count, seed=1, error_rate=ERROR_RATE)
        )
    return str(table.location)


def build_settings(source_path: str) -> Settings:
    return load_settings(overrides=[f"source.table={source_path}"])


def create_empty_warehouse(spark: SparkSession, name: str) -> Warehouse:
    """Delete the benchmark warehouse `name` if it exists, and return it."""
    shutil.rmtree(DATA_DIRECTORY / name, ignore_errors=True)
    return Warehouse(spark, str(DATA_DIRECTORY / name))


def apply_text_shape(records: DataFrame, shape: str) -> DataFrame:
    return records.withColumn("interpretation", F.expr(_INTERPRETATION_SQL_BY_SHAPE[shape]))


def create_warehouse_with_model(
    spark: SparkSession, recipe_name: str, shape: str = "original"
) -> Warehouse:
    """Return a new warehouse with only a model, which is fitted once on other records of `shape`."""
    cache = Warehouse(spark, str(DATA_DIRECTORY / f"model-{recipe_name}-{shape}"))
    if not cache[MODELS].exists():
        records = generate_records_dataframe(spark, _TRAINING_RECORDS, seed=2)
        cache[RECORDS].overwrite(apply_text_shape(records, shape))
        for run_stage in (run_split, run_features, run_train):
            run_stage(cache, load_settings(overrides=[f"model.recipe={recipe_name}"]))
    warehouse = create_empty_warehouse(spark, f"scored-{recipe_name}")
    shutil.copytree(str(cache[MODELS].location), str(warehouse[MODELS].location))
    return warehouse
