"""Writing a run's changes to `scores`, in one commit."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.errors import SourceChangedError
from shiftm3.pipelines.score.change_set import ChangeSet
from shiftm3.pipelines.score.changes import DetectedChanges
from shiftm3.pipelines.score.comparison import SOURCE_CHANGED_MARKER
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.pipelines.score.scores import score_records
from shiftm3.pipelines.score.statistics import ScoreStatistics, is_scored_since, summarize_scores
from shiftm3.schema.checkpoint import CommitId
from shiftm3.schema.tables.score import SCORES
from shiftm3.storage.run_summary import ChangeMethod
from shiftm3.storage.source import RowCounts
from shiftm3.storage.table import Table, conform_to_schema

_MAX_BROADCAST_ROWS = 200_000  # below MAX_BROADCAST_KEYS, because these are whole rows
_SOURCE_CHANGED = "The source view changed while it was read. Run again."


class UpdatedScores(NamedTuple):
    commit: CommitId
    rows: DataFrame
    statistics: ScoreStatistics


def update_scores(
    context: ScoringContext, changes: DetectedChanges, row_counts: RowCounts
) -> UpdatedScores:
    """Score the changed records and commit them, or restore `scores` if a view lost its rows."""
    table, commit = context.warehouse[SCORES], context.scores.commit
    restore_version = None
    if changes.change_set is not None:
        if commit is not None and context.source.commit is None:
            restore_version = table.create_restore_point(commit)
        commit = _write_changes(context, changes, changes.change_set)
    assert commit is not None

    rows = table.read(commit.version)
    is_new = is_scored_since(context.previous_run)
    statistics = summarize_scores(rows, context.run.run_id, is_new)
    if 2 * statistics.source_row_count < row_counts.with_id:  # a view was emptied after the count
        if restore_version is not None:
            table.restore(restore_version, commit)
        raise SourceChangedError(_SOURCE_CHANGED)
    return UpdatedScores(commit, rows, statistics)


def keep_first_scored_at(scored: DataFrame, stored: DataFrame) -> DataFrame:
    """Keep the stored `first_scored_at` of a record that is unchanged and only scored again."""
    keys = ["record_id", "row_hash"]
    stored_times = stored.select(*keys, F.col("first_scored_at").alias("stored_at"))
    joined = scored.join(stored_times, keys, "left")
    first_scored_at = F.coalesce("stored_at", "first_scored_at")
    return joined.withColumn("first_scored_at", first_scored_at).select(*scored.columns)


def merge_changes(table: Table, scored: DataFrame, changes: ChangeSet) -> None:
    """Upsert the `scored` rows, and delete the removed ids, whose `status` is null in the union."""
    rows = conform_to_schema(scored.unionByName(changes.removed_ids, True), SCORES)
    if changes.id_count <= _MAX_BROADCAST_ROWS:
        rows = F.broadcast(rows)  # otherwise finding the files to rewrite shuffles every stored id
    table.merge(
        rows,
        "t.record_id = s.record_id",
        "WHEN MATCHED AND s.status IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET *"
        " WHEN NOT MATCHED AND s.status IS NOT NULL THEN INSERT *",
    )


def _write_changes(
    context: ScoringContext, changes: DetectedChanges, change_set: ChangeSet
) -> CommitId:
    table, run = context.warehouse[SCORES], context.run
    scored = score_records(
        change_set.records,
        context.model,
        context.false_flag_rate,
        context.settings.screen.prior,
        run_id=run.run_id,
        basis=context.model_key,
        first_scored_at=run.started_at,
    )
    # The change feed only yields records whose values changed.
    if changes.stored_scores is not None and changes.method != ChangeMethod.CHANGE_FEED:
        scored = keep_first_scored_at(scored, changes.stored_scores)

    def write_scores() -> None:
        if changes.method == ChangeMethod.FULL:
            table.overwrite(scored)
        else:
            merge_changes(table, scored, change_set)

    try:
        return table.write_exclusively(write_scores, context.scores.commit)
    except Exception as error:  # classic Spark and Spark Connect raise unrelated classes
        if SOURCE_CHANGED_MARKER in str(error):
            raise SourceChangedError(_SOURCE_CHANGED) from None
        raise
