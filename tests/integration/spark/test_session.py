from pathlib import Path

import pytest

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import SparkJobError
from shiftm3.schema.fields import MAX_TEXT_BYTES
from shiftm3.spark.redaction import redact_spark_errors
from shiftm3.spark.session import open_session


def test_parquet_batch_of_longest_texts_fits_in_task_heap(spark):
    row_count = int(spark.conf.get("spark.sql.parquet.columnarReaderBatchSize"))
    assert 2 * row_count * MAX_TEXT_BYTES < 200 << 20


@pytest.mark.parametrize(
    ("key", "damage_file"),
    [
        ("spark.sql.files.ignoreCorruptFiles", lambda file: file.write_bytes(b"corrupt" * 100)),
        ("spark.sql.files.ignoreMissingFiles", Path.unlink),
    ],
    ids=["corrupt", "missing"],
)
def test_unreadable_file_fails_job_although_cluster_ignores_it(spark, tmp_path, key, damage_file):
    spark.range(0, 2, 1, 2).write.parquet(str(tmp_path), mode="append")
    rows = spark.read.schema("id long").parquet(str(tmp_path))  # lists the files
    damage_file(next(tmp_path.glob("*.parquet")))

    spark.conf.set(key, "true")
    try:
        with (
            pytest.raises(SparkJobError, match="FAILED_READ_FILE"),
            open_session(SparkSettings()),
            redact_spark_errors(),
        ):
            rows.select("id").collect()
        assert len(rows.select("id").collect()) == 1  # the caller's value is restored
    finally:
        spark.conf.set(key, "false")


def test_full_disk_in_jvm_is_reported(spark):
    stream = spark._jvm.java.io.FileOutputStream("/dev/full")
    with pytest.raises(SparkJobError, match="the disk is full"), redact_spark_errors():
        stream.write(1)
    stream.close()


def test_full_disk_in_python_worker_is_reported(spark):
    def write_to_full_disk(batches):
        Path("/dev/full").write_text("text")
        yield from batches

    with pytest.raises(SparkJobError, match="the disk is full"), redact_spark_errors():
        spark.range(0, 1, 1, 1).mapInArrow(write_to_full_disk, "id long").collect()
