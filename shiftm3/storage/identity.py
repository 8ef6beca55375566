"""Record and subject identity: hashes, and the handling of rows that share an id."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from shiftm3.schema.fields import MAX_TEXT_BYTES, VIEWS

_CONTEXT_FIELDS = ("subject_id", "event_time", "site")


def compute_content_hash(interpretation: Column, report: Column) -> Column:
    """Hash a pair of texts. Stored decisions refer to this value, so it must never change."""
    return F.lpad(F.lower(F.hex(_hash_values(interpretation, report))), 16, "0")


def compute_subject_hash() -> Column:
    """Hash `subject_id`, or `record_id` if it is null. Stored models' folds depend on this value."""
    return F.xxhash64(F.col("subject_id").isNull(), F.coalesce("subject_id", "record_id"))


def clear_oversized_subjects(rows: DataFrame, max_records: int | None) -> DataFrame:
    """Set `subject_id` to null where more than `max_records` rows share it.

    Such an id is a placeholder, such as a cart's default id, and not one patient.
    """
    if max_records is None:
        return rows
    counts = rows.where(F.col("subject_id").isNotNull()).groupBy("subject_id").count()
    oversized = counts.where(F.col("count") > max_records).select(
        "subject_id", F.lit(True).alias("is_oversized")
    )
    joined = rows.join(F.broadcast(oversized), "subject_id", "left")
    subject_id = F.when(F.col("is_oversized").isNull(), F.col("subject_id"))
    return joined.withColumn("subject_id", subject_id).select(*rows.columns)


def replace_oversized_text(text: Column) -> Column:
    """Replace a text over MAX_TEXT_BYTES with MAX_TEXT_BYTES + 1 spaces, to bound Arrow batches."""
    is_oversized = F.octet_length(text) > MAX_TEXT_BYTES
    # The expression depends on the row, or Spark would fold it into a literal in every plan.
    replacement = F.repeat(F.when(is_oversized, " "), MAX_TEXT_BYTES + 1)
    return F.when(is_oversized, replacement).otherwise(text)


def add_hashes(rows: DataFrame) -> DataFrame:
    """Add `content_hash`, of the texts, and `row_hash`, of every field except `record_id`."""
    hashed = rows.withColumn("content_hash", compute_content_hash(*map(F.col, VIEWS)))
    row_hash = _hash_values(*map(F.col, ("content_hash", *_CONTEXT_FIELDS)))
    texts = {view: replace_oversized_text(F.col(view)) for view in VIEWS}
    return hashed.withColumns({"row_hash": row_hash} | texts)


def deduplicate_records(rows: DataFrame) -> DataFrame:
    """Reduce `rows` to one row per `record_id`, and add `source_rows` and `rows_differ`.

    Identical rows collapse. If the rows of an id differ, all its fields become null, and both
    hashes are derived from the whole group.
    """
    by_hash = Window.partitionBy("record_id").orderBy("row_hash")
    whole_group = by_hash.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    first_rows = rows.withColumns(
        {
            "source_rows": F.count("*").over(whole_group),
            "max_hash": F.max("row_hash").over(whole_group),
            "row_number": F.row_number().over(by_hash),
        }
    ).where("row_number = 1")
    rows_differ = F.col("row_hash") != F.col("max_hash")
    row_hash = compute_group_hash(F.col("row_hash"), F.col("max_hash"))
    group_content_hash = compute_content_hash(row_hash, F.lit(None).cast("string"))
    return first_rows.select(
        "record_id",
        *(F.when(~rows_differ, F.col(name)).alias(name) for name in (*_CONTEXT_FIELDS, *VIEWS)),
        F.when(rows_differ, group_content_hash)
        .otherwise(F.col("content_hash"))
        .alias("content_hash"),
        row_hash.alias("row_hash"),
        "source_rows",
        rows_differ.alias("rows_differ"),
    )


def mark_records_unique(rows: DataFrame) -> DataFrame:
    """Add the columns of `deduplicate_records` to rows with unique ids, without its shuffle."""
    return rows.withColumns({"source_rows": F.lit(1), "rows_differ": F.lit(False)})


def compute_group_hash(min_hash: Column, max_hash: Column) -> Column:
    """Combine the smallest and largest `row_hash` of an id's rows into the id's `row_hash`."""
    return F.when(min_hash == max_hash, min_hash).otherwise(F.xxhash64(min_hash, max_hash))


def _hash_values(*values: Column) -> Column:
    # xxhash64 skips nulls, so without the null markers (null, x) would equal (x, null).
    return F.xxhash64(*(part for value in values for part in (value.isNull(), value)))
