"""python -m benchmarks [NAME ...] [--records N]"""

import argparse
import pkgutil

_BENCHMARKS = {
    "trainer": "training:benchmark_trainer",
    "scoring": "scoring:benchmark_scoring",
    "shapes": "scoring:benchmark_text_shapes",
    "nights": "nightly_job:benchmark_incremental_runs",
    "partners": "nightly_job:measure_partner_accuracy",
    "processes": "processes:benchmark_processes",
    "ingest": "ingest:benchmark_ingest",
    "fitting": "fitting:benchmark_fit",
    "scaling": "fitting:benchmark_scaling",
}


def run_benchmark(name: str, record_count: int | None) -> None:
    """Run one benchmark, at its default size if `record_count` is None."""
    benchmark = pkgutil.resolve_name(f"benchmarks.{_BENCHMARKS[name]}")
    size_arguments = [record_count] if record_count else []
    if name == "trainer":
        benchmark(*size_arguments)
        return
    # Deferred imports: `trainer` runs on machines without pyspark.
    from shiftm3.config.settings import SparkSettings
    from shiftm3.spark.session import open_session

    with open_session(SparkSettings()) as spark:
        benchmark(spark, *size_arguments)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(_BENCHMARKS)} (default: all)")
    parser.add_argument("--records", type=int, help="override the benchmark's number of records")
    arguments = parser.parse_args()
    if unknown_names := [name for name in arguments.names if name not in _BENCHMARKS]:
        parser.error(f"unknown benchmark {unknown_names[0]}; choose from {', '.join(_BENCHMARKS)}")
    for name in arguments.names or _BENCHMARKS:
        run_benchmark(name, arguments.records)


main()
