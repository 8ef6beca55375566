"""Change detection by comparing every source record's hash with the one in `scores`."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.pipelines.score.change_set import ChangeSet
from shiftm3.pipelines.score.scores import compute_status
from shiftm3.schema.tables.score import PENDING
from shiftm3.spark.joins import semi_join
from shiftm3.storage.identity import compute_group_hash, deduplicate_records
from shiftm3.storage.source import Source
from shiftm3.storage.table import Table

# Spark raises this inside the write, and the job converts it to SourceChangedError.
SOURCE_CHANGED_MARKER = "shiftm3: the source changed while it was read"


def detect_changes_by_hash(
    source: Source, scores: DataFrame, rate: float, model_key: str, pending: Table
) -> ChangeSet:
    """Store the ids that differ in `pending`, and return their records.

    A view has no versions. If its changed records no longer have the stored hashes when they are
    read, the query that reads them fails, and `scores` stays as it was.
    """
    differences = compare_hashes(source.rows, scores, rate, model_key)
    base = pending.ensure_exists().get_last_commit().id
    commit = pending.write_exclusively(lambda: pending.overwrite(differences), base)
    changed = pending.read(commit.version)
    id_count, is_present = changed.count(), F.col("row_hash").isNotNull()
    expected = changed.where(is_present)
    records = deduplicate_records(semi_join(source.rows, expected.select("record_id"), id_count))
    if source.commit is None:
        rows_differ = F.coalesce("rows_differ", F.raise_error(SOURCE_CHANGED_MARKER))
        records = expected.join(records, PENDING.names, "left").withColumn(
            "rows_differ", rows_differ
        )
    return ChangeSet(records, changed.where(~is_present).select("record_id"), id_count)


def compare_hashes(rows: DataFrame, scores: DataFrame, rate: float, model_key: str) -> DataFrame:
    """Return the rows of `pending`: each id whose row in `scores` is missing, extra or outdated.

    A row is also outdated if `rate` changes its status, or if it has another `model_key`.
    """
    current = rows.groupBy("record_id").agg(
        compute_group_hash(F.min("row_hash"), F.max("row_hash")).alias("row_hash"),
        F.count("*").alias("source_rows"),
    )
    identity = F.struct("row_hash", "source_rows")
    is_valid = (F.col("status") == compute_status(rate)) & (F.col("basis") == model_key)
    stored = scores.select("record_id", F.when(is_valid, identity).alias("stored"))
    joined = current.join(stored, "record_id", "full")
    return joined.where(~identity.eqNullSafe(F.col("stored"))).select(*PENDING.names)
