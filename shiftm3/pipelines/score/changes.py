"""Choosing the cheapest sound method of finding the records to score."""

import logging
from typing import NamedTuple

from pyspark.sql import DataFrame

from shiftm3.pipelines.score.change_feed import (
    ChangeFeedUnusableError,
    read_changes_from_cdf,
    require_row_operations,
)
from shiftm3.pipelines.score.change_set import ChangeSet
from shiftm3.pipelines.score.comparison import detect_changes_by_hash
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.schema.tables.score import PENDING, SCORES
from shiftm3.storage.run_summary import ChangeMethod
from shiftm3.storage.source import RowCounts

logger = logging.getLogger(__name__)


class DetectedChanges(NamedTuple):
    method: ChangeMethod
    change_set: ChangeSet | None  # None if no row of `scores` changes
    stored_scores: DataFrame | None  # what the changes are relative to; None on the first run


def detect_changes(context: ScoringContext, row_counts: RowCounts) -> DetectedChanges:
    source, commit = context.source, context.scores.commit
    scores = context.warehouse[SCORES].read(commit.version) if commit else None
    if context.are_scores_at_checkpoint and context.source_writes == []:
        return DetectedChanges(ChangeMethod.UNCHANGED, None, scores)

    if scores is not None and source.commit is not None:
        try:
            changes = _read_change_feed(context, scores, row_counts)
            return DetectedChanges(ChangeMethod.CHANGE_FEED, _drop_if_empty(changes), scores)
        except ChangeFeedUnusableError as reason:
            logger.info("The change feed is not used: %s.", reason)

    if scores is None or scores.select("basis").head(1) != [(context.model_key,)]:
        records = source.records()
        changes = ChangeSet(records, records.select("record_id").limit(0), row_counts.with_id)
        return DetectedChanges(ChangeMethod.FULL, changes, scores)

    rate, pending = context.false_flag_rate, context.warehouse[PENDING]
    changes = detect_changes_by_hash(source, scores, rate, context.model_key, pending)
    return DetectedChanges(ChangeMethod.COMPARISON, _drop_if_empty(changes), scores)


def _read_change_feed(context: ScoringContext, scores: DataFrame, counts: RowCounts) -> ChangeSet:
    previous, saved_commit = context.previous_run, context.saved_checkpoint.source_commit
    if previous is None or not context.scores.matches_checkpoint:
        raise ChangeFeedUnusableError("`scores` was written after the last completed run")
    if not context.are_scores_at_checkpoint:
        raise ChangeFeedUnusableError("the model, a setting or the source's columns changed")
    if saved_commit is None or context.source_writes is None:
        raise ChangeFeedUnusableError("the source's history lacks the commit that was last scored")
    require_row_operations(context.source_writes)
    increase = counts.with_id - previous.totals.with_id
    return read_changes_from_cdf(context.source, saved_commit.version, scores, increase)


def _drop_if_empty(changes: ChangeSet) -> ChangeSet | None:
    return changes if changes.id_count else None
