"""Assemble the review queue from the warehouse, and publish it as a page."""

from datetime import UTC, datetime
from pathlib import Path

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.config.settings import Settings
from shiftm3.errors import UsageError
from shiftm3.review.cases import append_new_cases
from shiftm3.review.context import select_nearest_visits, select_scored_texts
from shiftm3.review.page.rendering import write_page
from shiftm3.review.page.view_model import Case, CaseRecord, RecordView, ReviewQueue
from shiftm3.review.queue import (
    QueueFilter,
    sample_passed_records,
    select_open_cases,
    select_top_cases,
)
from shiftm3.schema.tables.review import CASES, REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.source import Source
from shiftm3.storage.warehouse import Warehouse

_MAX_LISTED_SITES = 20


def build_review_queue(
    warehouse: Warehouse,
    settings: Settings,
    queue_filter: QueueFilter,
    limit: int,
    sample_size: int,
) -> ReviewQueue:
    """Collect the top `limit` open cases and `sample_size` passed records, with their texts."""
    flags, scores = (warehouse[table].read_required("score") for table in (FLAGS, SCORES))
    reviews = warehouse[REVIEWS].read_or_empty()
    source = Source.open(warehouse, settings.source)
    if queue_filter.site is not None:
        _require_known_site(scores, queue_filter.site)

    open_cases = select_open_cases(flags, reviews, queue_filter)
    open_count, match_count = open_cases.agg(F.count("*"), F.count_if("matches_filter")).head(1)[0]
    row_groups = [case.records for case in select_top_cases(open_cases, limit).collect()]
    if sample_size:
        listed_cases = warehouse[CASES].read_or_empty()
        sample = sample_passed_records(scores, reviews, listed_cases, sample_size)
        row_groups += [[row] for row in sample.collect()]
    cases = _build_cases(row_groups, source.rows, scores, settings.screen.max_subject_records)

    description = queue_filter.description
    return ReviewQueue(
        cases=cases,
        open_case_count=open_count,
        filter_summary=f"{match_count:,} {description}" if description else "",
        unscorable_count=scores.where("status = 'unscorable'").count(),
        changed_count=sum(map(len, row_groups)) - sum(len(case.records) for case in cases),
        warehouse=str(warehouse.location),
        written_at=datetime.now(UTC),
    )


def publish_review_queue(warehouse: Warehouse, queue: ReviewQueue, path: Path) -> None:
    """Append the queue's records to `cases`, and then write the page.

    In this order, a sampled record cannot be decided before `cases` marks it as sampled.
    """
    rows = [
        vars(case_record.record)
        | {"sampled": case_record.is_sampled, "priority": case_record.priority}
        for case in queue.cases
        for case_record in case.records
    ]
    append_new_cases(warehouse, warehouse[CASES].create_dataframe(rows))
    write_page(queue, path)


def _require_known_site(scores: DataFrame, site: str) -> None:
    if scores.where(F.col("site") == site).isEmpty():
        rows = scores.select("site").dropna().distinct().orderBy("site").head(_MAX_LISTED_SITES)
        known_sites = ", ".join(row.site for row in rows) or "none"
        raise UsageError(f"--site {site!r} matches no record. Sites in the table: {known_sites}.")


def _build_cases(
    row_groups: list[list[Row]],
    source_rows: DataFrame,
    scores: DataFrame,
    max_subject_records: int | None,
) -> list[Case]:
    """Build one case per group, omitting the records whose texts changed after scoring."""
    rows = {row.record_id: row.asDict(recursive=True) for group in row_groups for row in group}
    if not rows:
        return []
    visit_rows = select_nearest_visits(scores, set(rows), max_subject_records).collect()
    visits = {row.record_id: row for row in visit_rows}
    context_ids = {
        row["related_record_id"] for row in rows.values() if row.get("related_record_id")
    }
    context_ids.update(*(row.nearest_ids for row in visits.values()))
    texts = select_scored_texts(source_rows, scores, set(rows), context_ids)
    records = {row.record_id: RecordView(**row.asDict()) for row in texts.collect()}

    def build_case_record(record_id: str) -> CaseRecord:
        row = rows[record_id]
        _, other_visit_count, nearest_ids = visits.get(record_id, (None, 0, []))
        nearest_visits = [records[visit_id] for visit_id in nearest_ids if visit_id in records]
        return CaseRecord(
            records[record_id],
            verdict=row.get("verdict"),
            priority=row.get("priority"),
            probability=row.get("mismatch_probability"),
            evidence=row.get("evidence") or [],
            related_record=records.get(row.get("related_record_id", "")),
            nearest_visits=sorted(nearest_visits, key=lambda visit: visit.time or ""),
            other_visit_count=other_visit_count,
        )

    current_keys = {(record.record_id, record.content_hash) for record in records.values()}
    id_groups = (
        [row.record_id for row in group if (row.record_id, row.content_hash) in current_keys]
        for group in row_groups
    )
    return [Case([build_case_record(record_id) for record_id in ids]) for ids in id_groups if ids]
