"""The counts that a run reports and monitors, aggregated from `scores`."""

from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from shiftm3.monitoring.site_statistics import SiteStatistics, StatisticsBySite, sum_statistics
from shiftm3.schema.fields import VIEWS
from shiftm3.storage.run_summary import CompletedRun, RowTotals


class ScoreStatistics(NamedTuple):
    overall: SiteStatistics
    source_row_count: int  # the source rows behind `scores`, duplicates included
    scored_count: int  # the rows that this run wrote
    new_records: StatisticsBySite

    def to_totals(self, rows_without_id: int) -> RowTotals:
        overall = self.overall
        return RowTotals(
            passed=overall.scorable_count - overall.flagged_count,
            flagged=overall.flagged_count,
            unscorable=overall.unscorable_count,
            duplicate=self.source_row_count - overall.record_count,
            without_id=rows_without_id,
        )


def is_scored_since(run: CompletedRun | None) -> Column:
    """Select the records that are new or changed since `run`, including those of a killed run."""
    return F.lit(True) if run is None else F.col("first_scored_at") > run.started_at


def summarize_scores(scores: DataFrame, run_id: str, is_new: Column) -> ScoreStatistics:
    """Compute every count in one pass over a few narrow columns."""
    groups = aggregate_by_site(scores, run_id, is_new).collect()
    by_site = {group.site: SiteStatistics.from_columns(group.asDict()) for group in groups}
    return ScoreStatistics(
        overall=sum_statistics(by_site.values()),
        source_row_count=sum(group.source_rows for group in groups),
        scored_count=sum(group.scored for group in groups),
        new_records={site: value for site, value in by_site.items() if site is not None},
    )


def aggregate_by_site(scores: DataFrame, run_id: str, is_new: Column) -> DataFrame:
    """Group the rows where `is_new` holds by site ("" if unknown), and all others under null."""
    shares = {view: F.col(f"{view}_unknown_share") for view in VIEWS}
    # The texts of an id with differing rows are null, although no source column is empty.
    has_texts = F.col("source_rows") == 1
    sums = {
        "records": F.count("*"),
        "flagged": F.count_if(F.col("status") == "flagged"),
        "unscorable": F.count_if(F.col("status") == "unscorable"),
        **{f"{view}_empty": F.count_if(shares[view].isNull() & has_texts) for view in VIEWS},
        **{f"{view}_unknown": F.coalesce(F.sum(shares[view]), F.lit(0.0)) for view in VIEWS},
        "source_rows": F.sum("source_rows"),
        "scored": F.count_if(F.col("run_id") == run_id),
    }
    site = F.when(is_new, F.coalesce("site", F.lit(""))).alias("site")
    return scores.groupBy(site).agg(*(total.alias(name) for name, total in sums.items()))
