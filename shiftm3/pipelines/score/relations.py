"""Running the visit and swap-partner matching of `model.verdicts` over `scores` in Spark.

Rows are processed as sorted streams rather than joined, so the cost is linear in the size of a
subject or a site.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.settings import ScreenSettings
from shiftm3.model.matcher import Matcher
from shiftm3.model.verdicts import (
    MAX_NEIGHBORS,
    MAX_VISITS,
    FlaggedRecords,
    Visits,
    decode_profiles,
    find_other_visits,
    find_swap_partners,
)
from shiftm3.spark.frames import map_in_pandas
from shiftm3.spark.joins import semi_join
from shiftm3.spark.transfer import broadcast_model
from shiftm3.storage.identity import clear_oversized_subjects, compute_subject_hash

_CHUNK_ROWS = 20_000
_CANDIDATE_COLUMNS = {
    "record_id": pa.string(),
    "subject": pa.int64(),
    "site": pa.int64(),
    "hours": pa.float64(),
    "profile": pa.binary(),
}
_VISIT_SCHEMA = pa.schema(_CANDIDATE_COLUMNS | {"visit_id": pa.string()})
_RELATION_SCHEMA = pa.schema(
    dict.fromkeys(["record_id", "verdict", "related_record_id"], pa.string())
)


def find_relations(
    scores: DataFrame, flagged_count: int, matcher: Matcher, settings: ScreenSettings
) -> DataFrame:
    """Return `record_id`, `verdict` and `related_record_id` for each flag with a related record."""
    get_matcher = broadcast_model(scores.sparkSession, matcher)
    window_hours = settings.partner_window_hours
    # Integers are cheaper than strings to join, sort and send.
    subject = compute_subject_hash()
    flagged_subjects = scores.where("status = 'flagged'").select(subject.alias("subject"))
    history = semi_join(scores.withColumn("subject", subject), flagged_subjects, flagged_count)
    history = clear_oversized_subjects(history, settings.max_subject_records).select(
        "record_id",
        subject.alias("subject"),
        F.xxhash64("site").alias("site"),
        (F.col("event_time").cast("double") / 3600).alias("hours"),
        "profile",
        "report_fingerprint",
        "signature",
    )
    flags = map_in_pandas(
        _sort_by_time(history, "subject"),
        lambda batches: match_visits(batches, get_matcher),
        _VISIT_SCHEMA,
    )
    return map_in_pandas(
        _sort_by_time(flags, "site"),
        lambda batches: match_partners(batches, get_matcher, window_hours),
        _RELATION_SCHEMA,
    )


def match_visits(
    batches: Iterator[pd.DataFrame], get_matcher: Callable[[], Matcher]
) -> Iterator[pd.DataFrame]:
    """Yield each flag with its `visit_id`, once MAX_VISITS rows on both sides of it are buffered."""
    buffer, start = pd.DataFrame(), 0

    def match_range(stop: int) -> Iterator[pd.DataFrame]:
        indices = start + np.flatnonzero(buffer.profile.iloc[start:stop].notna())
        if len(indices):
            visits, flags = (
                Visits.from_scores(buffer.subject.to_numpy(), buffer),
                buffer.iloc[indices],
            )
            matches = find_other_visits(
                get_matcher(), visits, FlaggedRecords.from_scores(indices, flags)
            )
            visit_ids = buffer.record_id.iloc[matches].where(matches >= 0)
            yield flags[list(_CANDIDATE_COLUMNS)].assign(visit_id=visit_ids.array)

    for batch in batches:
        buffer = pd.concat([buffer, batch], ignore_index=True) if len(buffer) else batch
        if len(buffer) >= _CHUNK_ROWS:
            yield from match_range(len(buffer) - MAX_VISITS)
            buffer, start = buffer.iloc[-2 * MAX_VISITS :], MAX_VISITS
    if len(buffer):
        yield from match_range(len(buffer))


def match_partners(
    batches: Iterator[pd.DataFrame], get_matcher: Callable[[], Matcher], window_hours: float
) -> Iterator[pd.DataFrame]:
    """Match each site's flags in fixed chunks. A chunk's last unmatched flags join the next one."""
    buffer: list[pd.DataFrame] = []
    current_site, new_row_count = None, 0

    def match_buffer() -> Iterator[pd.DataFrame]:
        rows = pd.concat(buffer, ignore_index=True)
        hours = rows.hours.to_numpy(float)
        partners = find_swap_partners(get_matcher(), decode_profiles(rows), hours, window_hours)
        buffer[:] = [rows.iloc[-MAX_NEIGHBORS:][partners[-MAX_NEIGHBORS:] < 0]]
        matched, others = rows[partners >= 0], rows.iloc[partners[partners >= 0]]
        verdicts = np.where(matched.subject == others.subject.to_numpy(), "other_visit", "swapped")
        yield _build_relations(matched, verdicts, others.record_id)

    for batch in batches:
        explained = batch[batch.visit_id.notna()]
        yield _build_relations(explained, "other_visit", explained.visit_id)
        for site, group in batch[batch.visit_id.isna()].groupby("site", sort=False):
            if site != current_site:
                yield from match_buffer() if new_row_count else ()
                current_site, buffer[:], new_row_count = site, [], 0
            while len(group):
                buffer.append(group.iloc[: _CHUNK_ROWS - new_row_count])
                group = group.iloc[len(buffer[-1]) :]
                new_row_count += len(buffer[-1])
                if new_row_count == _CHUNK_ROWS:
                    yield from match_buffer()
                    new_row_count = 0
    yield from match_buffer() if new_row_count else ()


def _sort_by_time(rows: DataFrame, key: str) -> DataFrame:
    return rows.repartition(key).sortWithinPartitions(key, F.asc_nulls_last("hours"), "record_id")


def _build_relations(
    flags: pd.DataFrame, verdict: np.ndarray | str, related_ids: pd.Series
) -> pd.DataFrame:
    return flags[["record_id"]].assign(verdict=verdict, related_record_id=related_ids.to_numpy())
