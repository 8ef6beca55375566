"""The `stressors` stage: each held-out record is paired with a donor from the same split."""

from functools import reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from shiftm3.evaluation.stress import Stressor
from shiftm3.pipelines.fit.splits import SAMPLE_BUCKET_COUNT, get_current_split
from shiftm3.schema.tables.fit import SPLITS, STRESSORS
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

_RECORDS_PER_POOL = 500
_MAX_DONOR_CANDIDATES = 16
_SECONDS_PER_YEAR = 365 * 86400
# The stressors whose donor is a random other subject, and the columns that the donor must match.
_MATCH_COLUMNS_BY_STRESSOR = {
    Stressor.FULL_SWAP: [],
    Stressor.FEATURE_MIX: [],
    Stressor.TEXT_SPLICE: [],
    Stressor.HARD_NEGATIVE: ["abnormal"],
}


@log_duration("stressors")
def write_stressors(warehouse: Warehouse, seed: int) -> int:
    """Write the donor pairs of the current split to `stressors`, and return their count."""
    split_id = get_current_split(warehouse).split_id
    pairs = pair_with_donors(warehouse[SPLITS].read(), seed)
    warehouse[STRESSORS].overwrite(pairs.withColumn("split_id", F.lit(split_id)))
    return warehouse[STRESSORS].read().count()


def pair_with_donors(splits: DataFrame, seed: int) -> DataFrame:
    """Return `stressor`, `split`, `record_id` and `donor_id`, omitting records without a donor."""
    held_out = splits.where("split != 'train'")
    # A pool is a range of sample buckets, so a sample of whole subjects keeps nearly all its donors.
    pool_count = min(max(held_out.count() // (2 * _RECORDS_PER_POOL), 1), SAMPLE_BUCKET_COUNT)
    pooled = held_out.withColumn("pool", F.floor(F.col("lot") / SAMPLE_BUCKET_COUNT * pool_count))
    pairs_by_stressor = {
        stressor: _pair_with_other_subjects(pooled, f"{seed}:{stressor.value}", match_columns)
        for stressor, match_columns in _MATCH_COLUMNS_BY_STRESSOR.items()
    }
    pairs_by_stressor[Stressor.OTHER_VISIT] = _pair_with_other_visits(held_out, f"{seed}")
    pairs_by_stressor[Stressor.NEXT_RECORD] = _pair_with_next_records(held_out)
    labeled_pairs = (
        pairs.select(F.lit(stressor.value).alias("stressor"), "split", "record_id", "donor_id")
        for stressor, pairs in pairs_by_stressor.items()
    )
    return reduce(DataFrame.unionByName, labeled_pairs).where(F.col("donor_id").isNotNull())


def _pair_with_other_subjects(records: DataFrame, salt: str, match_columns: list[str]) -> DataFrame:
    """Shuffle each pool, and pair each record with the cyclically next one of another subject."""
    member = F.struct(F.xxhash64(F.lit(salt), "record_id").alias("order"), "record_id", "subject")
    members = F.col("members")

    def find_donor(record: Column, index: Column) -> Column:
        offsets = F.sequence(F.lit(1), F.lit(_MAX_DONOR_CANDIDATES))
        candidates = F.transform(
            offsets, lambda offset: members[(index + offset) % F.size(members)]
        )
        donors = F.filter(candidates, lambda candidate: candidate["subject"] != record["subject"])
        donor_id = F.get(donors, 0)["record_id"]
        return F.struct(record["record_id"].alias("record_id"), donor_id.alias("donor_id"))

    pools = records.groupBy("split", "pool", *match_columns).agg(
        F.sort_array(F.collect_list(member)).alias("members")
    )
    return pools.select("split", F.inline(F.transform(members, find_donor)))


def _pair_with_other_visits(records: DataFrame, salt: str) -> DataFrame:
    """Shuffle each subject's records, and pair each with the cyclically next one."""
    shuffled = Window.partitionBy("subject").orderBy(
        F.xxhash64(F.lit(salt), "record_id"), "record_id"
    )
    first_id = F.first("record_id").over(shuffled.rowsBetween(Window.unboundedPreceding, 0))
    donor_id = F.coalesce(F.lead("record_id").over(shuffled), first_id)
    return records.withColumn("donor_id", donor_id).where("donor_id != record_id")


def _pair_with_next_records(records: DataFrame) -> DataFrame:
    """Pair each record with the next one in time at its site, if that is of another subject."""
    # Also partitioned by year, so that a large site does not become a single task.
    year = F.floor(F.unix_seconds("event_time") / _SECONDS_PER_YEAR)
    by_time = Window.partitionBy("split", "site", year).orderBy("event_time", "record_id")
    pairs = records.where(F.col("event_time").isNotNull()).withColumns(
        {
            "donor_id": F.lead("record_id").over(by_time),
            "donor_subject": F.lead("subject").over(by_time),
        }
    )
    return pairs.where("donor_subject != subject")
