"""Bounded samples of the stored split, collected to the driver for training and evaluation."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.errors import WarehouseError
from shiftm3.evaluation.stress import Stressor, StressTest
from shiftm3.pipelines.fit.splits import get_current_split
from shiftm3.schema.tables.fit import SPLITS, STRESSORS
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.spark.transfer import collect_arrow
from shiftm3.storage.warehouse import Warehouse


def sample_subjects(rows: DataFrame, split: str, max_records: int) -> DataFrame:
    """Select the rows of `split`, or a random sample of whole subjects if they exceed the limit.

    The sample is the lowest sample buckets that together have at most `max_records` rows.
    """
    rows, bucket = rows.where(F.col("split") == split), F.col("lot")
    bucket_counts = rows.groupBy(bucket).count().collect()
    buckets, sizes = np.array(sorted(bucket_counts), np.int64).reshape(-1, 2).T
    if sizes.sum() <= max_records:
        return rows
    # Oversized buckets are excluded, so that one subject cannot dominate the sample.
    is_oversized = sizes > max(max_records / 10, 20 * np.median(sizes))
    sampled_buckets = buckets[np.cumsum(sizes * ~is_oversized) <= max_records]
    last_bucket = int(sampled_buckets.max(initial=buckets[0]))
    return rows.where((bucket <= last_bucket) & ~bucket.isin(buckets[is_oversized].tolist()))


def collect_records(warehouse: Warehouse, split: str, max_records: int) -> pa.Table:
    """Collect a sample of one split's records to the driver, sorted by subject, time and id."""
    rows = sample_subjects(warehouse[SPLITS].read_required("split"), split, max_records)
    table = collect_arrow(rows.select(*RECORDS.names, "subject"))
    return table.sort_by([(name, "ascending") for name in ("subject", "event_time", "record_id")])


def load_stress_test(warehouse: Warehouse, max_records: int) -> StressTest:
    """Collect a sample of the test split, with the stressor pairs that lie within the sample."""
    pairs = warehouse[STRESSORS].read_required("stressors").where(F.col("split") == "test")
    pairs = pairs.where(F.col("split_id") == get_current_split(warehouse).split_id)
    sampled_ids = sample_subjects(warehouse[SPLITS].read(), "test", max_records).select("record_id")
    sampled_pairs = collect_arrow(pairs.join(sampled_ids, "record_id", "left_semi")).to_pandas()
    if sampled_pairs.empty:
        raise WarehouseError(
            "The stressors were not generated from the current split. Run `shiftm3 stressors`."
        )
    records = collect_records(warehouse, "test", max_records)
    return StressTest(records, _index_pairs(sampled_pairs, records))


def _index_pairs(
    pairs: pd.DataFrame, records: pa.Table
) -> dict[Stressor, tuple[np.ndarray, np.ndarray]]:
    """Convert each stressor's ids to indices into `records`, dropping donors outside of it."""
    record_ids = pd.Index(records["record_id"].to_pandas())
    pairs = pairs.assign(
        record_index=record_ids.get_indexer(pairs.record_id),
        donor_index=record_ids.get_indexer(pairs.donor_id),
    )
    pairs = pairs[pairs.donor_index >= 0].sort_values("record_index")
    return {
        stressor: (group.record_index.to_numpy(), group.donor_index.to_numpy())
        for stressor in Stressor
        if not (group := pairs[pairs.stressor == stressor.value]).empty
    }
