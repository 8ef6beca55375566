"""Estimate the precision of the flags, and the error rate of passed records, from the decisions."""

from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.review.decisions import select_latest_decisions
from shiftm3.schema.tables.review import DECISION_KEY

SAMPLE_BAND = "sample"
PRIORITY_BANDS = {"80 to 100": 80, "50 to 80": 50, "10 to 50": 10, "0 to 10": 0}  # lower bounds


class DecisionCounts(NamedTuple):
    confirmed: int
    decided: int
    listed: int

    @property
    def confirmed_rate(self) -> float:
        return self.confirmed / self.decided

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval, which stays valid when `confirmed` is 0."""
        from scipy.stats import binomtest  # takes a second to import, and only `status` needs it

        lower, upper = binomtest(self.confirmed, self.decided).proportion_ci()
        return float(lower), float(upper)


def count_decisions_by_band(cases: DataFrame, flags: DataFrame, reviews: DataFrame) -> DataFrame:
    """Compute the fields of `DecisionCounts` for each priority `band` and for the random sample.

    `flags` supplies the priority of a flag that is not in `cases`, such as one that another SQL
    client decided.
    """
    columns = (*DECISION_KEY, "sampled", "priority")
    unlisted_flags = flags.withColumn("sampled", F.lit(False)).join(
        cases, [*DECISION_KEY, "sampled"], "left_anti"
    )
    unique_cases = (
        cases.select(*columns)
        .unionByName(unlisted_flags.select(*columns))
        .groupBy(*DECISION_KEY, "sampled")  # concurrent `review` jobs can append duplicates
        .agg(F.max("priority").alias("priority"))
    )
    band = F.when(F.col("sampled"), SAMPLE_BAND)
    for name, lower_bound in PRIORITY_BANDS.items():
        band = band.when(F.col("priority") >= lower_bound, name)
    return (
        unique_cases.join(select_latest_decisions(reviews), DECISION_KEY, "left")
        .groupBy(band.alias("band"))
        .agg(
            F.count_if(F.col("decision") == "confirmed").alias("confirmed"),
            F.count("decision").alias("decided"),
            F.count("*").alias("listed"),
        )
    )
