"""The nightly job: bring `scores` and `flags` up to date with one version of the source.

Each table changes in one commit, and the checkpoint in `runs` is written last. A run uses the
change feed only if `scores` still matches that checkpoint. After a kill or an overlap it does not,
so the next run compares every record, which repairs any partial result.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from shiftm3.config.settings import Settings
from shiftm3.errors import InputError, ShiftM3Error
from shiftm3.pipelines.score.alert_checks import check_source_shrinkage, run_drift_checks
from shiftm3.pipelines.score.changes import detect_changes
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.pipelines.score.flags import update_flags
from shiftm3.pipelines.score.maintenance import is_maintenance_due, run_maintenance
from shiftm3.pipelines.score.scores_table import update_scores
from shiftm3.schema.checkpoint import CommitId
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.spark.redaction import describe_error
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.run_summary import ChangeMethod, RunSummary
from shiftm3.storage.runs import append_run
from shiftm3.storage.source import RowCounts
from shiftm3.storage.warehouse import Warehouse
from shiftm3.timing import log_duration

logger = logging.getLogger(__name__)


def run_scoring(warehouse: Warehouse, settings: Settings) -> RunSummary:
    """Score the source, record the run in `runs`, and return it. Alerts are returned, not raised."""
    with acquire_lock(warehouse, "score"):
        run = RunSummary.start()
        try:
            with log_duration("Reading the checkpoint"):
                context = ScoringContext.open(warehouse, settings, run)
            run = context.run
            context.require_expected_fields()
            is_noop = context.is_up_to_date and not is_maintenance_due(context)
            run = _build_noop_run(context) if is_noop else _update_tables(context)
        except Exception as error:
            _record_failure(warehouse, run, error)
            raise
        return _record_run(warehouse, run)


def _update_tables(context: ScoringContext) -> RunSummary:
    with log_duration("Detecting changes"):
        row_counts = _count_source_rows(context)
        if alerts := check_source_shrinkage(context, row_counts):
            return replace(context.run, alerts=tuple(alerts), source_row_count=row_counts.total)
        changes = detect_changes(context, row_counts)
    with log_duration("Scoring records"):
        scores = update_scores(context, changes, row_counts)
    with log_duration("Writing flags"):
        reviews_commit = context.reviews.commit or _create_reviews_table(context)
        flags_commit = update_flags(context, scores)

    totals = scores.statistics.to_totals(row_counts.without_id)
    run = replace(
        context.run,
        method=changes.method,
        scored_count=scores.statistics.scored_count,
        source_row_count=totals.with_id + totals.without_id,
        totals=totals,
        sites=scores.statistics.new_records,
    )
    with log_duration("Checking for drift"):
        run = run_drift_checks(context, run, changes.change_set)
    if is_maintenance_due(context):
        with log_duration("Weekly maintenance"):
            run = replace(run, alerts=run.alerts + run_maintenance(context))
    written = {
        "scores_commit": scores.commit,
        "flags_commit": flags_commit,
        "reviews_commit": reviews_commit,
        "flags_run_id": run.run_id,
    }
    return replace(run, checkpoint=context.checkpoint.model_copy(update=written))


def _build_noop_run(context: ScoringContext) -> RunSummary:
    assert context.previous_run is not None
    totals = context.previous_run.totals
    run = replace(
        context.run,
        method=ChangeMethod.UNCHANGED,
        source_row_count=totals.with_id + totals.without_id,
        totals=totals,
        checkpoint=context.checkpoint,
    )
    return run_drift_checks(context, run, changes=None)


def _count_source_rows(context: ScoringContext) -> RowCounts:
    row_counts = context.source.count_rows()
    if not row_counts.with_id and context.scores.commit is None:
        raise InputError(f"{context.source.table.location} is empty: it has no record with an id.")
    if row_counts.unreadable_time:
        logger.warning(
            "%d source row(s) have an unreadable time, and are scored with a null event_time.",
            row_counts.unreadable_time,
        )
    return row_counts


def _create_reviews_table(context: ScoringContext) -> CommitId:
    """Create `reviews`, so that users can insert decisions with any SQL engine."""
    return context.warehouse[REVIEWS].ensure_exists().get_last_commit().id


def _record_run(warehouse: Warehouse, run: RunSummary) -> RunSummary:
    run = replace(run, finished_at=datetime.now(UTC))
    append_run(warehouse, run)
    return run


def _record_failure(warehouse: Warehouse, run: RunSummary, error: Exception) -> None:
    """Append a failed run, unless it is a first run that was refused before it wrote anything."""
    is_refusal = isinstance(error, ShiftM3Error)
    with suppress(Exception):  # the cause may also prevent this write, and must still be reported
        if not is_refusal or warehouse[RUNS].exists():
            reason = str(error) if is_refusal else describe_error(error)
            _record_run(warehouse, replace(run, failure=reason))
