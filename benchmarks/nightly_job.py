"""The nightly job: full, incremental and no-op runs, and the accuracy of its swap partners."""

import os
import shutil
from functools import partial

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from benchmarks.harness import (
    DATA_DIRECTORY,
    ERROR_RATE,
    build_settings,
    create_empty_warehouse,
    create_warehouse_with_model,
    ensure_source_table,
    measure_workload,
    print_measurements,
)
from shiftm3.commands.score import run_score
from shiftm3.pipelines.generate import generate_records_dataframe
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.score import FLAGS
from shiftm3.terminal import print_message


def benchmark_incremental_runs(spark: SparkSession, record_count: int = 5_000_000) -> None:
    """Time the three kinds of run. A first pass on a small table excludes the start-up costs."""
    for count in (50_000, record_count):
        source = create_empty_warehouse(spark, "incremental-source")[RECORDS]
        source_path = str(source.location)
        # Delta never modifies a data file, so a hard link is equivalent to a copy.
        shutil.copytree(ensure_source_table(spark, count), source_path, copy_function=os.link)
        warehouse = create_warehouse_with_model(spark, "default")
        run_job = partial(run_score, warehouse, build_settings(source_path))
        measurements = {"full run": measure_workload(run_job)}
        # Revisits: new record ids for subjects that the table already has.
        added = generate_records_dataframe(spark, count // 100, seed=3, error_rate=ERROR_RATE)
        source.append(added.withColumn("record_id", F.concat(F.lit("new-"), "record_id")))
        # If there is a confirmed error, each run also searches the passed records for it.
        confirmed = warehouse[FLAGS].read().limit(100).withColumn("decision", F.lit("confirmed"))
        reviews = warehouse[REVIEWS]
        reviews.append(reviews.create_dataframe(row.asDict() for row in confirmed.collect()))
        measurements["1% new records"] = measure_workload(run_job)
        measurements["no new records"] = measure_workload(run_job)
    print_measurements(f"Nightly runs on {record_count:,} stored records", measurements)


def measure_partner_accuracy(spark: SparkSession, record_count: int = 1_000_000) -> None:
    """Print how often a flag names its true swap partner, with 2% of the records swapped."""
    source_path = str(DATA_DIRECTORY / "swapped")
    records = generate_records_dataframe(
        spark, record_count, seed=4, error_rate=0.02, splice_fraction=0
    )
    records.write.format("delta").mode("overwrite").save(source_path)
    warehouse = create_warehouse_with_model(spark, "default")
    run_score(warehouse, build_settings(source_path))
    labels = spark.read.format("delta").load(source_path).select("record_id", "partner_id")
    flags = warehouse[FLAGS].read().join(labels, "record_id")
    flagged_pairs = flags.join(flags.select(F.col("record_id").alias("partner_id")), "partner_id")
    correct_count = flagged_pairs.where("related_record_id = partner_id").count()
    print_message(
        f"The true partner is named for {correct_count:,} of {flagged_pairs.count():,} flags whose"
        " partner is flagged."
    )
    false_flags = flags.where("partner_id IS NULL")
    swapped_count = false_flags.where("verdict = 'swapped'").count()
    print_message(
        f"{swapped_count:,} of {false_flags.count():,} false flags have the verdict swapped."
    )
