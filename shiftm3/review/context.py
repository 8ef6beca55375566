"""Read what the review page shows about a record: its texts and the subject's other visits."""

from collections.abc import Set

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from shiftm3.schema.tables.review import DECISION_KEY
from shiftm3.storage.identity import clear_oversized_subjects, deduplicate_records

MAX_VISITS = 4
MAX_DISPLAY_CHARACTERS = 5000


def select_nearest_visits(
    scores: DataFrame, record_ids: Set[str], max_subject_records: int | None = None
) -> DataFrame:
    """Return each record's number of other visits, and the ids of the `MAX_VISITS` nearest in time.

    A record without a subject, or whose subject has no other visit, has no row. Neither has one
    whose subject id is a placeholder, because it has over `max_subject_records` records.
    """
    subject_ids = scores.where(F.col("record_id").isin(*record_ids)).select("subject_id")
    scores = scores.join(F.broadcast(subject_ids), "subject_id", "left_semi")
    scores = clear_oversized_subjects(scores, max_subject_records)
    targets = scores.where(F.col("record_id").isin(*record_ids)).select(
        "record_id", "subject_id", F.unix_seconds("event_time").alias("target_seconds")
    )
    visits = scores.select("subject_id", F.col("record_id").alias("visit_id"), "event_time")
    time_gap = F.abs(F.unix_seconds("event_time") - F.col("target_seconds"))
    by_time_gap = Window.partitionBy("record_id").orderBy(time_gap.asc_nulls_last(), "visit_id")
    nearest_ids = F.collect_list(F.when(F.col("rank") <= MAX_VISITS, F.col("visit_id")))
    return (
        visits.join(F.broadcast(targets), "subject_id", "inner")
        .where("visit_id != record_id")
        .withColumn("rank", F.row_number().over(by_time_gap))
        .groupBy("record_id")
        .agg(
            F.count("*").alias("other_visit_count"),
            F.sort_array(nearest_ids).alias("nearest_ids"),
        )
    )


def select_scored_texts(
    source_rows: DataFrame, scores: DataFrame, case_ids: Set[str], context_ids: Set[str]
) -> DataFrame:
    """Return the requested records whose source texts still match the scored `content_hash`.

    The texts of `case_ids` are complete. Those that are only in `context_ids` are truncated.
    """
    requested = [(record_id, record_id in case_ids) for record_id in case_ids | context_ids]
    ids = F.broadcast(
        scores.sparkSession.createDataFrame(requested, "record_id string, is_case boolean")
    )
    scored_keys = scores.join(ids, "record_id", "inner").select(*DECISION_KEY, "is_case")
    records = deduplicate_records(source_rows.join(ids, "record_id", "left_semi"))

    def select_text(view: str) -> Column:
        text = F.coalesce(view, F.lit(""))
        return F.when(F.col("is_case"), text).otherwise(truncate_text(text)).alias(view)

    return records.join(scored_keys, DECISION_KEY, "inner").select(
        *DECISION_KEY,
        "subject_id",
        F.date_format("event_time", "yyyy-MM-dd HH:mm").alias("time"),
        "site",
        select_text("interpretation"),
        select_text("report"),
    )


def truncate_text(text: Column) -> Column:
    """Truncate `text` to `MAX_DISPLAY_CHARACTERS`, and mark it if it was longer."""
    truncated = F.concat(F.substring(text, 1, MAX_DISPLAY_CHARACTERS), F.lit(" [truncated]"))
    return F.when(F.length(text) > MAX_DISPLAY_CHARACTERS, truncated).otherwise(text)
