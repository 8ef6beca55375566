"""The write to `records`, in one commit: the rows of each incoming id replace its stored rows."""

from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.storage.table import Table


class UpsertCounts(NamedTuple):
    new_ids: int
    replaced_ids: int
    unchanged_ids: int
    conflicting_ids: int  # ids that have several differing rows
    duplicate_rows: int  # rows dropped as exact copies of another


def upsert_records(table: Table, incoming: DataFrame, is_locked: bool) -> UpsertCounts:
    """Write the rows of `incoming` that differ from the stored ones.

    New ids are appended only if `is_locked`. Delta lets two concurrent appends both commit, which
    would duplicate rows, whereas it fails one of two concurrent merges.
    """
    if is_locked and not table.exists():
        id_count, row_count = incoming.agg(F.count_distinct("record_id"), F.count("*")).collect()[0]
        if id_count == row_count:  # the usual first load needs no comparison
            table.append(incoming)
            return UpsertCounts(id_count, 0, 0, 0, 0)
    comparison = _compare_digests(incoming, table.read_or_empty())
    counts = _count_changes(comparison)
    rows = incoming.distinct() if counts.duplicate_rows else incoming  # avoids shuffling the text
    if is_locked and not counts.replaced_ids and not counts.unchanged_ids:
        table.append(rows)
    elif counts.new_ids or counts.replaced_ids:
        is_changed = ~F.col("digests").eqNullSafe(F.col("stored_digests"))
        changed_ids = comparison.where(is_changed).select("record_id")
        _replace_rows(table, changed_ids, rows.join(changed_ids, "record_id", "left_semi"))
    return counts


def compute_record_digest() -> Column:
    """Hash a row of `records`. JSON keeps the fields distinct, and null distinct from empty."""
    time = F.unix_micros("event_time").alias("event_time")
    fields = (time if name == "event_time" else F.col(name) for name in RECORDS.names)
    return F.sha2(F.to_json(F.struct(*fields)), 256)


def _compare_digests(incoming: DataFrame, stored: DataFrame) -> DataFrame:
    digests = F.array_sort(F.collect_set(compute_record_digest()))
    incoming_digests = incoming.groupBy("record_id").agg(
        digests.alias("digests"), F.count("*").alias("row_count")
    )
    matched = stored.join(incoming.select("record_id"), "record_id", "left_semi")
    stored_digests = matched.groupBy("record_id").agg(digests.alias("stored_digests"))
    return incoming_digests.join(stored_digests, "record_id", "left")


def _count_changes(comparison: DataFrame) -> UpsertCounts:
    digests, stored_digests = F.col("digests"), F.col("stored_digests")
    counts = comparison.agg(
        F.count_if(stored_digests.isNull()),
        F.count_if(digests != stored_digests),
        F.count_if(digests == stored_digests),
        F.count_if(F.size(digests) > 1),
        F.coalesce(F.sum(F.col("row_count") - F.size(digests)), F.lit(0)),
    )
    return UpsertCounts(*counts.collect()[0])


def _replace_rows(table: Table, ids: DataFrame, rows: DataFrame) -> None:
    """Delete `ids` and insert `rows`. An update cannot work: an id can have several rows."""
    deletions = ids.withColumn("is_deletion", F.lit(True))
    insertions = rows.withColumn("is_deletion", F.lit(False))
    names = ", ".join(RECORDS.names)
    values = ", ".join(f"s.{name}" for name in RECORDS.names)
    table.merge(
        insertions.unionByName(deletions, allowMissingColumns=True),
        "s.is_deletion AND t.record_id = s.record_id",
        "WHEN MATCHED THEN DELETE"
        f" WHEN NOT MATCHED AND NOT s.is_deletion THEN INSERT ({names}) VALUES ({values})",
    )
