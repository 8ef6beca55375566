"""Building `flags`, which depends only on `scores` and `reviews`."""

from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.pipelines.score.relations import find_relations
from shiftm3.pipelines.score.scores_table import UpdatedScores
from shiftm3.review.decisions import select_latest_decisions
from shiftm3.schema.checkpoint import CommitId
from shiftm3.schema.tables.review import DECISION_KEY, REVIEWS
from shiftm3.schema.tables.score import EVIDENCE_TYPE, FLAGS, FLAGS_SNAPSHOT
from shiftm3.spark.joins import broadcast_if_small

_ODDS_FACTORS = {"swapped": 10.0, "other_visit": 0.05}


def update_flags(context: ScoringContext, scores: UpdatedScores) -> CommitId:
    """Rewrite `flags` in one commit, and return its id."""
    warehouse, flagged_count = context.warehouse, scores.statistics.overall.flagged_count
    relations = find_relations(
        scores.rows, flagged_count, context.model.matcher, context.settings.screen
    )
    flags = build_flags(
        scores.rows, broadcast_if_small(relations, flagged_count), warehouse[REVIEWS].read()
    )
    table, started_at = warehouse[FLAGS], context.run.started_at
    if context.flags.commit is None:
        flags = flags.withColumn("first_flagged_at", F.lit(started_at))
    else:
        flags = add_first_flagged_at(flags, table.read(), started_at)
    # A killed run that overwrote `flags` had already copied the last completed run's rows.
    is_copied = any(commit.operation == "WRITE" for commit in context.flags.writes or ())
    if context.previous_run and context.flags.commit and not is_copied:
        warehouse[FLAGS_SNAPSHOT].overwrite(table.read())
    return table.write_exclusively(lambda: table.overwrite(flags), context.flags.commit)


def build_flags(scores: DataFrame, relations: DataFrame, reviews: DataFrame) -> DataFrame:
    """Select the flagged records and the confirmed errors, and add their verdict and priority."""
    decisions, is_flagged = select_latest_decisions(reviews), F.col("status") == "flagged"
    flagged = scores.where(is_flagged).join(F.broadcast(decisions), DECISION_KEY, "left")
    # Spark skips this scan of the other partitions if no error is confirmed.
    confirmed = F.broadcast(decisions.where("decision = 'confirmed'"))
    confirmed_only = scores.where(~is_flagged).join(confirmed, DECISION_KEY, "inner")
    rows = flagged.unionByName(confirmed_only).join(relations, "record_id", "left")
    verdict = F.coalesce("verdict", F.when(F.col("is_partial"), "partial"), F.lit("mismatch"))
    return rows.withColumns(
        {
            "verdict": verdict,
            "priority": compute_priority(F.col("mismatch_probability"), verdict),
            "evidence": F.from_json("evidence", EVIDENCE_TYPE),
        }
    )


def compute_priority(probability: Column, verdict: Column) -> Column:
    """Return `probability` in percent, after multiplying its odds by the verdict's factor."""
    factors = (F.when(verdict == name, factor) for name, factor in _ODDS_FACTORS.items())
    probability = F.coalesce(probability, F.lit(0.0))
    weighted = probability * F.coalesce(*factors, F.lit(1.0))
    return 100 * weighted / (weighted + 1 - probability)


def add_first_flagged_at(flags: DataFrame, stored: DataFrame, now: datetime) -> DataFrame:
    """Keep the stored `first_flagged_at` of a flag whose texts are unchanged; otherwise use `now`."""
    joined = flags.join(stored.select(*DECISION_KEY, "first_flagged_at"), DECISION_KEY, "left")
    return joined.withColumn("first_flagged_at", F.coalesce("first_flagged_at", F.lit(now)))
