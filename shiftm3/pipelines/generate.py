"""Synthetic records as a DataFrame, generated on the executors."""

import math
from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.synthetic.generator import BLOCK_SIZE, generate_block

_MAX_BLOCKS_PER_TASK = 50


def generate_records_dataframe(
    spark: SparkSession,
    count: int,
    *,
    seed: int,
    error_rate: float = 0.0,
    splice_fraction: float = 0.25,
) -> DataFrame:
    """Generate `count` rows of `records`, plus `planted` (the injected error) and `partner_id`."""

    def generate_batches(block_indices: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in block_indices:
            for block_index in batch["id"].to_pylist():
                rows = generate_block(
                    block_index, seed=seed, error_rate=error_rate, splice_fraction=splice_fraction
                )
                yield from rows.slice(0, count - block_index * BLOCK_SIZE).to_batches()

    block_count = math.ceil(count / BLOCK_SIZE)
    task_count = 2 * math.ceil(block_count / _MAX_BLOCKS_PER_TASK / 2)
    schema = f"{RECORDS.ddl}, planted string, partner_id string"
    return spark.range(block_count, numPartitions=task_count).mapInArrow(generate_batches, schema)
