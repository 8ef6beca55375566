"""The data that the page template renders, and the text shown for each verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple


class VerdictText(NamedTuple):
    label: str
    headline: str
    advice: str


_VERDICT_TEXTS = {
    "swapped": VerdictText(
        "Swap",
        "Two patients' reports look swapped",
        "Each report fits the other record's interpretation, which makes an error likelier.",
    ),
    "partial": VerdictText(
        "Partly wrong",
        "Part of the interpretation looks like someone else's",
        "The shaded part does not fit the report.",
    ),
    "other_visit": VerdictText(
        "Other visit",
        "The report may belong to another visit of this patient",
        "It fits the related record better than its own.",
    ),
    "mismatch": VerdictText(
        "Mismatch",
        "The report does not fit its interpretation",
        "No other record explains it.",
    ),
    None: VerdictText(
        "Spot check",
        "Spot check: do these two texts belong together?",
        "This record passed, and was drawn at random to measure what the screen misses.",
    ),
}


@dataclass(frozen=True)
class RecordView:
    record_id: str
    content_hash: str
    interpretation: str
    report: str
    subject_id: str | None = None
    time: str | None = None
    site: str | None = None


@dataclass(frozen=True)
class CaseRecord:
    """A record that needs a decision. A record from the random sample has no verdict."""

    record: RecordView
    verdict: str | None = None
    priority: float | None = None
    probability: float | None = None
    evidence: Sequence[Mapping[str, Any]] = ()
    related_record: RecordView | None = None
    nearest_visits: Sequence[RecordView] = ()
    other_visit_count: int = 0  # all of the subject's other visits

    @property
    def is_sampled(self) -> bool:
        return self.verdict is None

    @property
    def probability_text(self) -> str:
        """The probability as a frequency, which readers interpret more accurately than a percentage."""
        if self.probability is None:
            return ""
        if self.probability >= 0.95:
            frequency = "over 9 in 10"
        elif self.probability >= 0.25:
            frequency = f"about {round(10 * self.probability)} in 10"
        elif self.probability >= 0.001:
            frequency = f"about 1 in {float(f'{1 / self.probability:.1g}'):,.0f}"
        else:
            frequency = "under 1 in 1,000"
        return f"Chance of an error, from its own texts: {frequency}."


@dataclass(frozen=True)
class Case:
    records: Sequence[CaseRecord]  # one record, or both records of a swap by descending priority

    @property
    def verdict_text(self) -> VerdictText:
        return _VERDICT_TEXTS[self.records[0].verdict]


@dataclass(frozen=True)
class ReviewQueue:
    cases: Sequence[Case]
    open_case_count: int  # in the whole warehouse
    filter_summary: str  # the number of matching cases and the filter; empty without a filter
    unscorable_count: int
    changed_count: int  # records omitted because their texts changed after scoring
    warehouse: str
    written_at: datetime

    @property
    def summary(self) -> str:
        sampled_count = sum(case.records[0].is_sampled for case in self.cases)
        flagged_count = len(self.cases) - sampled_count
        sentences = [f"Showing {flagged_count:,} of {self.open_case_count:,} open cases."]
        if self.filter_summary:
            sentences.append(f"Matching the filter: {self.filter_summary}.")
        if sampled_count:
            sentences.append(f"Spot checks: {sampled_count:,}.")
        sentences.append(f"Unscorable records: {self.unscorable_count:,}.")
        if self.changed_count:
            sentences.append(f"Changed since scoring and omitted: {self.changed_count:,}.")
        return " ".join(sentences)
