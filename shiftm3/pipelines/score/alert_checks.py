"""Running the checks of `shiftm3.monitoring` on a run's new and changed records."""

from dataclasses import replace
from datetime import datetime

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.monitoring.drift import check_site_drift, check_swap_recall, measure_swap_recall
from shiftm3.monitoring.site_statistics import StatisticsBySite, sum_statistics
from shiftm3.monitoring.source_checks import check_missing_ids, check_source_age, check_source_size
from shiftm3.pipelines.score.change_set import ChangeSet
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.pipelines.score.statistics import is_scored_since, summarize_scores
from shiftm3.schema.fields import VIEWS
from shiftm3.schema.tables.score import SCORES
from shiftm3.spark.joins import semi_join
from shiftm3.storage.identity import compute_subject_hash
from shiftm3.storage.model_registry import load_baseline
from shiftm3.storage.run_summary import CompletedRun, RunSummary
from shiftm3.storage.runs import load_last_completed_run
from shiftm3.storage.source import RowCounts
from shiftm3.text.text_batch import TextBatch

_SWAP_SAMPLE_SIZE = 1000
_MAX_SAMPLING_STRIDE = 20
_RECOMPUTED_ALERTS = {AlertName.SILENT_SOURCE, AlertName.FAILED_MAINTENANCE}


def check_source_shrinkage(context: ScoringContext, row_counts: RowCounts) -> list[Alert]:
    if context.settings.screen.allow_shrink or context.scores.commit is None:
        return []
    previous = context.previous_run
    previous_count = (
        previous.totals.with_id if previous else context.warehouse[SCORES].read().count()
    )
    return check_source_size(row_counts.with_id, previous_count)


def run_drift_checks(
    context: ScoringContext, run: RunSummary, changes: ChangeSet | None
) -> RunSummary:
    """Add `alerts`, `swap_recall` and `source_changed_at` to a run that has `totals` and `sites`."""
    previous, totals = context.previous_run, run.totals
    assert totals is not None
    if previous and not run.sites:
        sizes = [(t.with_id, t.without_id) for t in (previous.totals, totals)]
        if sizes[0] == sizes[1]:
            return _copy_previous_alerts(context, run, previous)

    if changes is not None and run.scored_count == _count_records(run.sites):
        records = changes.records
    else:  # a killed run scored some of the new records, or this run scored old ones again
        records = _read_texts(context, _read_scores_since(context, previous), run.sites)
    alerts, swap_recall = _check_records(context, records, run.sites)
    if previous:
        increase = totals.without_id - previous.totals.without_id
        alerts += check_missing_ids(increase, run.scored_count)
    return replace(
        run, alerts=tuple(alerts), swap_recall=swap_recall, source_changed_at=run.started_at
    )


def _copy_previous_alerts(
    context: ScoringContext, run: RunSummary, previous: CompletedRun
) -> RunSummary:
    """Repeat the last run's alerts, since an unchanged source still has the same problems."""
    changed_at = previous.source_changed_at
    alerts = [alert for alert in previous.alerts if alert.name not in _RECOMPUTED_ALERTS]
    if run.model_version != previous.model_version:  # another model has another baseline
        independent_of_model = [alert for alert in alerts if alert.name == AlertName.MISSING_IDS]
        alerts = _check_latest_records(context, changed_at) + independent_of_model
    alerts += check_source_age(run.started_at - changed_at, context.settings.screen.max_silent_days)
    return replace(run, alerts=tuple(alerts), source_changed_at=changed_at)


def _check_latest_records(context: ScoringContext, changed_at: datetime) -> list[Alert]:
    run_before_change = load_last_completed_run(context.warehouse, started_before=changed_at)
    scores = _read_scores_since(context, run_before_change)
    sites = summarize_scores(scores, context.run.run_id, F.lit(True)).new_records
    alerts, _ = _check_records(context, _read_texts(context, scores, sites), sites)
    return alerts


def _check_records(
    context: ScoringContext, records: DataFrame, sites: StatisticsBySite
) -> tuple[list[Alert], float | None]:
    """Return the alerts for `records`, whose statistics are `sites`, and their swap recall."""
    if not sites:
        return [], None
    model, rate = context.model, context.false_flag_rate
    baseline = load_baseline(context.model_entry)
    alerts = check_site_drift(sites, baseline, rate, model.calibration.error_share)
    sample = _sample_texts(records, _count_records(sites))
    flagged_count, swap_count = measure_swap_recall(model, sample, rate)
    alerts = alerts or check_swap_recall(flagged_count, swap_count, model.calibration, rate)
    return alerts, flagged_count / swap_count if swap_count else None


def _read_scores_since(context: ScoringContext, run: CompletedRun | None) -> DataFrame:
    return context.warehouse[SCORES].read().where(is_scored_since(run))


def _read_texts(context: ScoringContext, scores: DataFrame, sites: StatisticsBySite) -> DataFrame:
    return semi_join(context.source.rows, scores.select("record_id"), _count_records(sites))


def _count_records(sites: StatisticsBySite) -> int:
    return sum_statistics(sites.values()).record_count


def _sample_texts(records: DataFrame, record_count: int) -> TextBatch:
    """Sample by id hash. The stride is capped so that the first few files fill the sample."""
    stride = min(record_count // _SWAP_SAMPLE_SIZE + 1, _MAX_SAMPLING_STRIDE)
    sampled = records.where(F.pmod(F.xxhash64("record_id"), F.lit(stride)) == 0)
    rows = sampled.select(compute_subject_hash().alias("subject"), *VIEWS).head(_SWAP_SAMPLE_SIZE)
    schema = pa.schema({"subject": pa.int64(), **dict.fromkeys(VIEWS, pa.string())})
    return TextBatch.from_table(pa.Table.from_pylist([row.asDict() for row in rows], schema))
