"""Change detection from the source's Delta change data feed (CDF)."""

import re
from collections.abc import Sequence

from pyspark.sql import DataFrame, Row, Window
from pyspark.sql import functions as F

from shiftm3.pipelines.score.change_set import ChangeSet
from shiftm3.spark.joins import semi_join
from shiftm3.storage.history import Commit
from shiftm3.storage.identity import deduplicate_records, mark_records_unique
from shiftm3.storage.source import Source

# Any other operation, such as DROP COLUMNS or RESTORE, can change values without a row in the feed.
_ROW_OPERATIONS = {
    "WRITE",
    "MERGE",
    "UPDATE",
    "DELETE",
    "TRUNCATE",
    "STREAMING UPDATE",
    "COPY INTO",
}
_KNOWN_FEED_ERRORS = {
    "it was not enabled for every version": "DELTA_MISSING_CHANGE_DATA|FEED_DISABLED",
    "the source's schema changed": "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE|CDC_MISSING_EXTENDED",
    "its first version is past the retention period": (
        "BEYOND_DELETED_FILE_RETENTION|DELTA_(VERSION_NOT_FOUND|VERSIONS_NOT_CONTIGUOUS"
        "|TRUNCATED_TRANSACTION_LOG|LOG_FILE_NOT_FOUND|NO_RECREATABLE_HISTORY)"
    ),
    "its files were vacuumed": "FILE_NOT_EXIST|DELTA_FILE_NOT_FOUND|FileNotFoundException",
}


class ChangeFeedUnusableError(Exception):
    """The feed does not determine the changes. The message completes "the feed is not used:"."""


def require_row_operations(writes: Sequence[Commit]) -> None:
    for commit in writes:
        if commit.operation not in _ROW_OPERATIONS:
            raise ChangeFeedUnusableError(f"version {commit.id.version} ran {commit.operation}")


def read_changes_from_cdf(
    source: Source, after_version: int, scores: DataFrame, row_count_increase: int
) -> ChangeSet:
    """Read the changes since `after_version`, or raise ChangeFeedUnusableError."""
    try:
        return reduce_change_feed(
            source.read_change_feed(after_version), scores, row_count_increase
        )
    except Exception as error:  # classic Spark and Spark Connect raise unrelated classes
        for reason, pattern in _KNOWN_FEED_ERRORS.items():
            if re.search(pattern, str(error)):
                raise ChangeFeedUnusableError(reason) from None
        raise


def reduce_change_feed(feed: DataFrame, scores: DataFrame, row_count_increase: int) -> ChangeSet:
    """Reduce the feed's rows to their net effect on each id.

    The feed must account for `row_count_increase`, the source's gain in rows with an id, and must
    remove every stored row of each id that it changes.
    """
    ids = _count_changes_by_id(feed)
    is_changed, is_present = F.expr("added + removed > 0"), F.col("added") > 0
    totals: Row = ids.agg(
        F.count("*").alias("ids"),
        F.count_if(is_changed).alias("changed_ids"),
        F.count_if(is_present).alias("present_ids"),
        *(F.coalesce(F.sum(name), F.lit(0)).alias(name) for name in ids.columns[1:]),
    ).collect()[0]
    if totals.added - totals.removed != row_count_increase:
        raise ChangeFeedUnusableError("it does not account for the source's row count")

    changed_ids = ids.where(is_changed)
    # If no row cancels another, the feed's own ids serve as keys, and no text is hashed for them.
    has_no_cancellation = totals.ids == totals.changed_ids and totals.written == totals.added
    keys, key_count = (
        (feed, totals.added + totals.removed)
        if has_no_cancellation
        else (changed_ids, totals.changed_ids)
    )
    stored_rows = semi_join(scores, keys.select("record_id"), key_count).agg(F.sum("source_rows"))
    if totals.changed_ids and (stored_rows.collect()[0][0] or 0) != totals.removed:
        raise ChangeFeedUnusableError("a changed id has other rows in the source")

    if totals.written == totals.present_ids:  # the usual case: one written row per id
        records = mark_records_unique(feed.where("sign > 0"))
    else:
        records = deduplicate_records(_select_net_added_rows(feed))
    removed_ids = changed_ids.where(~is_present).select("record_id")
    if totals.changed_ids == totals.present_ids:
        removed_ids = removed_ids.limit(0)  # lets Spark skip the query
    return ChangeSet(records, removed_ids, totals.changed_ids)


def _count_changes_by_id(feed: DataFrame) -> DataFrame:
    """Count each id's net `added` and `removed` rows, and all rows `written`, cancelled or not."""
    by_value = feed.groupBy("record_id", "row_hash").agg(
        F.sum("sign").alias("net"), F.count_if(F.col("sign") > 0).alias("written")
    )
    return by_value.groupBy("record_id").agg(
        F.sum(F.greatest("net", F.lit(0))).alias("added"),
        F.sum(F.greatest(-F.col("net"), F.lit(0))).alias("removed"),
        F.sum("written").alias("written"),
    )


def _select_net_added_rows(feed: DataFrame) -> DataFrame:
    """Select the rows that the feed added and did not remove again."""
    equal_rows = Window.partitionBy("record_id", "row_hash").orderBy("sign")
    whole_group = equal_rows.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    numbered = feed.withColumns(
        {"net": F.sum("sign").over(whole_group), "row_number": F.row_number().over(equal_rows)}
    )
    return numbered.where("row_number <= net")
