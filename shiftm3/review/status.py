"""Compute the figures that `shiftm3 status` prints."""

from dataclasses import dataclass

from pyspark.sql import Row
from pyspark.sql import functions as F

from shiftm3.review.cases import select_model_flags
from shiftm3.review.decisions import select_undecided
from shiftm3.review.precision import (
    PRIORITY_BANDS,
    SAMPLE_BAND,
    DecisionCounts,
    count_decisions_by_band,
)
from shiftm3.review.queue import QueueFilter, select_open_cases
from shiftm3.schema.tables.review import CASES, REVIEWS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.storage.warehouse import Warehouse

RECENT_RUN_COUNT = 7


@dataclass(frozen=True)
class MissedErrorEstimate:
    """The random sample's error rate, extrapolated to the passed, undecided records."""

    sample: DecisionCounts
    population_size: int

    @property
    def error_count(self) -> float:
        return self.population_size * self.sample.confirmed_rate

    @property
    def confidence_interval(self) -> tuple[float, float]:
        lower, upper = self.sample.confidence_interval
        return self.population_size * lower, self.population_size * upper


@dataclass(frozen=True)
class ReviewStatus:
    open_case_count: int
    open_record_count: int
    counts_by_band: dict[str, DecisionCounts]  # the priority bands with a decision, highest first
    missed_errors: MissedErrorEstimate | None  # None until a sampled record is decided


def read_recent_runs(warehouse: Warehouse) -> list[Row]:
    """Return the latest rows of `runs`, newest first, with `started_at` formatted as text."""
    if not warehouse[RUNS].exists():
        return []
    recent_runs = warehouse[RUNS].read().orderBy(F.desc("run_id")).limit(RECENT_RUN_COUNT)
    return recent_runs.select(
        F.date_format("started_at", "yyyy-MM-dd HH:mm").alias("started_at"),
        "status",
        "model_version",
        "records_scored",
        "records_flagged",
        "records_unscorable",
        "alerts",
    ).collect()


def compute_review_status(warehouse: Warehouse) -> ReviewStatus | None:
    """Count the open cases and the decisions. Return None if `score` has not run yet."""
    if not warehouse[FLAGS].exists():
        return None
    scores, flags, reviews, cases = (
        warehouse[table].read_or_empty() for table in (SCORES, FLAGS, REVIEWS, CASES)
    )
    open_cases = select_open_cases(flags, reviews, QueueFilter())
    case_count, record_count = open_cases.agg(F.count("*"), F.sum(F.size("records"))).head(1)[0]

    band_rows = count_decisions_by_band(cases, select_model_flags(flags, scores), reviews).collect()
    counts = {
        row.band: DecisionCounts(row.confirmed, row.decided, row.listed)
        for row in band_rows
        if row.decided
    }
    missed_errors = None
    if SAMPLE_BAND in counts:
        population = select_undecided(scores.where("status = 'passed'"), reviews)
        missed_errors = MissedErrorEstimate(counts[SAMPLE_BAND], population.count())
    return ReviewStatus(
        open_case_count=case_count,
        open_record_count=record_count or 0,
        counts_by_band={band: counts[band] for band in PRIORITY_BANDS if band in counts},
        missed_errors=missed_errors,
    )
