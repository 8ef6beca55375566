"""`fit` at the paper's size against a baseline script, and the scaling of each distributed job."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from benchmarks.harness import (
    DATA_DIRECTORY,
    Measurement,
    build_settings,
    create_empty_warehouse,
    create_warehouse_with_model,
    ensure_source_table,
    measure_workload,
    print_measurements,
)
from benchmarks.training import run_baseline_fit
from shiftm3.commands.features import run_features
from shiftm3.commands.fit import run_fit
from shiftm3.commands.score import run_score
from shiftm3.commands.split import run_split
from shiftm3.commands.stressors import run_stressors

_DISTRIBUTED_JOBS: dict[str, Callable[..., object]] = {
    "score": run_score,
    "split": run_split,
    "features": run_features,
    "stressors": run_stressors,
}


def benchmark_fit(spark: SparkSession, record_count: int = 784_680) -> None:
    source_path = ensure_source_table(spark, record_count)
    warehouse = create_empty_warehouse(spark, "fitted")
    fit_measurement = measure_workload(partial(run_fit, warehouse, build_settings(source_path)))
    measurements = {
        "baseline script, paper": measure_workload(partial(run_baseline_fit, source_path)),
        "shiftm3 fit, default": fit_measurement,
    }
    print_measurements(f"Fitting on {record_count:,} records", measurements)


def benchmark_scaling(spark: SparkSession, record_count: int = 10_000_000) -> None:
    """Time each job on a tenth of `record_count`, with and without skew, and on all of it."""
    small_path, skewed_path = (
        ensure_source_table(spark, record_count // 10),
        str(DATA_DIRECTORY / "skewed"),
    )
    skewed_subject = F.expr("if(pmod(xxhash64(record_id), 10) = 0, 'one subject', subject_id)")
    skewed = spark.read.format("delta").load(small_path).withColumn("subject_id", skewed_subject)
    skewed.write.format("delta").mode("overwrite").save(skewed_path)
    source_paths = {
        "warm-up": ensure_source_table(spark, 50_000),
        f"{record_count // 10:,} records": small_path,
        f"{record_count // 10:,} records, 10% from one subject": skewed_path,
        f"{record_count:,} records": ensure_source_table(spark, record_count),
    }
    measurements_by_job: dict[str, dict[str, Measurement]] = defaultdict(dict)
    for label, source_path in source_paths.items():
        warehouse, settings = (
            create_warehouse_with_model(spark, "default"),
            build_settings(source_path),
        )
        for job_name, run_job in _DISTRIBUTED_JOBS.items():
            measurements_by_job[job_name][label] = measure_workload(
                partial(run_job, warehouse, settings)
            )
    for job_name, measurements in measurements_by_job.items():
        del measurements["warm-up"]
        print_measurements(job_name, measurements)
