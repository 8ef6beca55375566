"""Compare the entries of a decisions file with the stored reviews, to find the rows to append.

Messages identify a row by its line number, because record ids must stay out of logs.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from shiftm3.errors import ParseError
from shiftm3.review.decisions_file import DecisionEntry, LineMessage
from shiftm3.schema.ids import normalize_id

_FUTURE_TIME_ERROR = (
    "the time in case_key is in the future; check the clock of the reviewer's computer, and import"
    " the file later or empty this row's case_key"
)


class ReviewRow(NamedTuple):
    """A row of `reviews`, with `decided_at` as Unix time in microseconds."""

    record_id: str
    content_hash: str
    decision: str
    reviewer: str | None
    note: str | None
    decided_at_micros: int


@dataclass
class ImportResult:
    new_rows: list[ReviewRow] = field(default_factory=list)
    duplicate_count: int = 0  # entries that `reviews` already contains
    warnings: list[LineMessage] = field(default_factory=list)  # recorded, but not in effect
    errors: list[LineMessage] = field(default_factory=list)  # not recorded


def list_candidate_ids(entry: DecisionEntry) -> list[str]:
    """List the record ids that `entry` may refer to, in order of precedence."""
    candidate_ids = [entry.record_id, entry.cell_id]
    with suppress(ParseError):
        candidate_ids.append(normalize_id(entry.cell_id) or "")
    return candidate_ids


def reconcile_entries(
    entries: Sequence[DecisionEntry],
    scored_hashes: Mapping[str, str],
    history: Iterable[ReviewRow],
    now_micros: int,
) -> ImportResult:
    """Classify each entry. `scored_hashes` maps a record id to its last scored `content_hash`."""
    reviews_by_key = defaultdict(list)
    for review in history:
        reviews_by_key[review.record_id, review.content_hash].append(review)
    result = ImportResult()
    resolved = _resolve_entries(entries, scored_hashes, reviews_by_key, now_micros, result.errors)
    for entry in _drop_conflicts(resolved, result.errors):
        assert entry.content_hash is not None
        reviews = reviews_by_key[entry.record_id, entry.content_hash]
        micros = _assign_timestamp(entry, reviews, now_micros)
        if any(row.decided_at_micros == micros and _is_duplicate(entry, row) for row in reviews):
            result.duplicate_count += 1
        else:
            review = ReviewRow(
                entry.record_id,
                entry.content_hash,
                entry.decision,
                entry.reviewer,
                entry.note,
                micros,
            )
            result.new_rows.append(review)
            reviews.append(review)
        if scored_hashes.get(entry.record_id) != entry.content_hash:
            message = "the record has changed, so this decision applies only to its earlier text"
            result.warnings.append(LineMessage(entry.line_number, message))
        elif (latest := _get_latest_decision(reviews)) != entry.decision:
            message = f"the record was {latest} later; to override that, empty this row's case_key"
            result.warnings.append(LineMessage(entry.line_number, message))
    return result


def _resolve_entries(
    entries: Sequence[DecisionEntry],
    scored_hashes: Mapping[str, str],
    reviewed_keys: Container[tuple[str, str]],
    now_micros: int,
    errors: list[LineMessage],
) -> list[DecisionEntry]:
    """Return the valid entries with their exact id and hash, and append the rest to `errors`."""
    resolved = []
    for entry in entries:
        has_case_key = entry.decided_at_micros is not None
        candidate_ids = [entry.record_id] if has_case_key else list_candidate_ids(entry)
        record_id = next(filter(scored_hashes.__contains__, candidate_ids), entry.record_id)
        content_hash = entry.content_hash or scored_hashes.get(record_id)
        if record_id not in scored_hashes and (record_id, content_hash) not in reviewed_keys:
            message = "no scored record has this record_id"
        elif _has_conflicting_id(entry, scored_hashes):
            message = "record_id and case_key refer to different records"
        elif (entry.decided_at_micros or 0) > now_micros:
            message = _FUTURE_TIME_ERROR
        else:
            resolved.append(entry._replace(record_id=record_id, content_hash=content_hash))
            continue
        errors.append(LineMessage(entry.line_number, message))
    return resolved


def _has_conflicting_id(entry: DecisionEntry, scored_hashes: Mapping[str, str]) -> bool:
    """Return whether the `record_id` cell names a scored record other than the case key's.

    A numeric cell is ignored, because a spreadsheet may have reformatted it.
    """
    with suppress(ValueError):
        float(entry.cell_id)
        return False
    return entry.cell_id != entry.record_id and entry.cell_id in scored_hashes


def _drop_conflicts(entries: list[DecisionEntry], errors: list[LineMessage]) -> list[DecisionEntry]:
    """Move to `errors` the entries that disagree about the same texts at the same time."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.record_id, entry.content_hash, entry.decided_at_micros].append(entry)
    consistent = []
    for group in groups.values():
        if len({entry.decision for entry in group}) == 1:
            consistent += group
        else:
            message = "the file both confirms and dismisses this record"
            errors += [LineMessage(entry.line_number, message) for entry in group]
    return consistent


def _assign_timestamp(entry: DecisionEntry, reviews: Sequence[ReviewRow], now_micros: int) -> int:
    """Return the case key's time, so that an old download cannot override a newer decision.

    An entry without a case key becomes the latest decision, unless it duplicates one in effect.
    """
    if (key_micros := entry.decided_at_micros) is not None:
        # A decision edited in a spreadsheet sorts one microsecond after the downloaded one.
        simultaneous = {row.decision for row in reviews if row.decided_at_micros == key_micros}
        return key_micros + 1 if simultaneous and entry.decision not in simultaneous else key_micros
    last_opposite_micros = max(
        (row.decided_at_micros for row in reviews if row.decision != entry.decision), default=-1
    )
    for row in reviews:
        if row.decided_at_micros > last_opposite_micros and _is_duplicate(entry, row):
            return row.decided_at_micros
    return max([now_micros, *(row.decided_at_micros + 1 for row in reviews)])


def _get_latest_decision(reviews: Sequence[ReviewRow]) -> str:
    """Apply the precedence of `decisions.select_latest_decisions` to rows on the driver."""
    return max(
        reviews, key=lambda row: (row.decided_at_micros, row.decision == "confirmed")
    ).decision


def _is_duplicate(entry: DecisionEntry, review: ReviewRow) -> bool:
    """Return whether `review` already contains every value that `entry` provides."""
    return (
        entry.decision == review.decision
        and entry.reviewer in (None, review.reviewer)
        and entry.note in (None, review.note)
    )
