"""Apply the decisions in the `reviews` table.

A decision belongs to a `record_id` and a `content_hash`, so it expires when either text changes.

- `select_latest_decisions` picks the decision in effect. `pipelines.score.flags.build_flags` joins
  it to the scores to fill `flags.decision`.
- `select_undecided` removes decided records from the review queue and from the random sample.
- `drop_confirmed_errors` removes confirmed errors from the training data.
"""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.schema.tables.review import DECISION_KEY, DECISIONS


def select_valid_reviews(reviews: DataFrame) -> DataFrame:
    """Normalize the case and padding of `decision`, and drop rows with an unknown value.

    Other SQL clients can insert into `reviews` without validation.
    """
    normalized = reviews.withColumn("decision", F.lower(F.trim("decision")))
    return normalized.where(F.col("decision").isin(*DECISIONS))


def select_latest_decisions(reviews: DataFrame) -> DataFrame:
    """Return the latest `decision` per `record_id` and `content_hash`; `confirmed` wins a tie."""
    precedence = F.struct("decided_at", (F.col("decision") == "confirmed").alias("is_confirmed"))
    return (
        select_valid_reviews(reviews)
        .groupBy(*DECISION_KEY)
        .agg(F.max_by("decision", precedence).alias("decision"))
    )


def drop_confirmed_errors(records: DataFrame, reviews: DataFrame) -> DataFrame:
    """Drop the records whose latest decision is `confirmed`."""
    confirmed = select_latest_decisions(reviews).where("decision = 'confirmed'")
    return records.join(F.broadcast(confirmed), DECISION_KEY, "left_anti")


def select_undecided(rows: DataFrame, reviews: DataFrame) -> DataFrame:
    """Keep the rows that have no decision for their `record_id` and `content_hash`."""
    return rows.join(select_latest_decisions(reviews), DECISION_KEY, "left_anti")
