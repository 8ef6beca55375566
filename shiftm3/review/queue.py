"""Select the cases that await a reviewer.

Decisions are read from `reviews`, because `flags.decision` is only updated by the next `score`.
"""

from dataclasses import dataclass
from datetime import date

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from shiftm3.review.decisions import select_undecided
from shiftm3.schema.tables.review import DECISION_KEY

_FLAG_COLUMNS = (
    *DECISION_KEY,
    "subject_id",
    "verdict",
    "related_record_id",
    "mismatch_probability",
    "evidence",
)


@dataclass(frozen=True)
class QueueFilter:
    """The `--site` and `--since` options of `review`."""

    site: str | None = None
    since: date | None = None

    def build_condition(self) -> Column:
        """Build the predicate on `flags`. A null `event_time` falls back to `first_flagged_at`."""
        condition = F.lit(True) if self.site is None else F.col("site").eqNullSafe(self.site)
        if self.since is None:
            return condition
        flag_date = F.to_date(F.coalesce("event_time", "first_flagged_at"))
        return condition & (flag_date >= F.lit(self.since))

    @property
    def description(self) -> str:
        """The filter in words; empty if it matches every case."""
        options = {"from": self.site, "since": self.since}
        return " ".join(f"{word} {value}" for word, value in options.items() if value is not None)


def select_open_cases(flags: DataFrame, reviews: DataFrame, queue_filter: QueueFilter) -> DataFrame:
    """Group the undecided flags into cases: one flag, or both records of a swap.

    `records` is sorted by descending priority. `matches_filter` is true if any of them matches.
    """
    undecided = select_undecided(flags, reviews)
    swap_partners = undecided.where("verdict = 'swapped'").select(
        F.col("related_record_id").alias("record_id"),
        F.col("record_id").alias("related_record_id"),
        F.least("record_id", "related_record_id").alias("pair_id"),
    )
    records = F.collect_list(F.struct("priority", *_FLAG_COLUMNS))
    return (
        undecided.join(swap_partners, ["record_id", "related_record_id"], "left")
        .groupBy(F.coalesce("pair_id", "record_id").alias("case_id"))
        .agg(
            F.max("priority").alias("priority"),
            F.bool_or(queue_filter.build_condition()).alias("matches_filter"),
            F.sort_array(records, asc=False).alias("records"),
        )
    )


def select_top_cases(open_cases: DataFrame, limit: int) -> DataFrame:
    """Return the `limit` cases with the highest priority among those that match the filter."""
    return open_cases.where("matches_filter").orderBy(F.desc("priority"), "case_id").limit(limit)


def sample_passed_records(
    scores: DataFrame, reviews: DataFrame, cases: DataFrame, sample_size: int
) -> DataFrame:
    """Draw a uniform random sample of the passed, undecided records.

    Previously sampled records that are still undecided come first. If reviewers could skip the
    difficult records permanently, the estimate would be biased toward the easy ones.
    """
    previous_sample = (
        cases.where("sampled").groupBy(*DECISION_KEY).agg(F.min("listed_at").alias("sampled_at"))
    )
    return (
        select_undecided(scores.where("status = 'passed'"), reviews)
        .join(previous_sample, DECISION_KEY, "left")
        .select(*DECISION_KEY, "subject_id", "sampled_at", F.rand().alias("random_key"))
        .orderBy(F.asc_nulls_last("sampled_at"), "random_key")
        .limit(sample_size)
        .select(*DECISION_KEY, "subject_id")
    )
