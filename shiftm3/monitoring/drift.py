"""Drift checks: compare a run's new and changed records with the model's training baseline.

Each limit is the baseline plus a wide margin, and a value must also exceed it significantly. A
broken feed affects most of a site's records, whereas sites and small runs vary a little every day.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, bdtrc, ndtri

from shiftm3.model.calibration import Calibration
from shiftm3.model.model import Model
from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.monitoring.site_statistics import SiteStatistics, StatisticsBySite, sum_statistics
from shiftm3.schema.fields import VIEWS
from shiftm3.text.error_injection import swap_reports
from shiftm3.text.text_batch import TextBatch

_SIGNIFICANCE_LEVEL = 1e-4  # for each kind of alert in one run, divided among the sites
_SITE_MARGIN, _OVERALL_MARGIN = 0.15, 0.10
_MAX_UNKNOWN_SHARE_STD = 0.25  # bounds the standard deviation of a record's unknown-word share
_MIN_BASELINE_RECORDS = 20  # a site with fewer is compared with the baseline of all sites
_MIN_SWAP_COUNT = 100
_MAX_ALERTS = 10

_WeightedBaselines = Sequence[tuple[SiteStatistics, float]]


def check_site_drift(
    current: StatisticsBySite, baseline: StatisticsBySite, rate: float, error_share: float
) -> list[Alert]:
    """Return one alert for the whole source or, if there is none, one for each drifting site."""
    significance_level = _SIGNIFICANCE_LEVEL / (len(current) + 1)
    overall, overall_baseline = sum_statistics(current.values()), sum_statistics(baseline.values())
    usable = {site: b for site, b in baseline.items() if b.record_count >= _MIN_BASELINE_RECORDS}
    baselines = {site: usable.get(site, overall_baseline) for site in current}

    # Sites differ, so each baseline is weighted by its site's share of the current records.
    weighted = [
        (baselines[site], statistics.record_count / max(overall.record_count, 1))
        for site, statistics in current.items()
    ]
    flag_limit = 2 * rate + error_share + _OVERALL_MARGIN
    if alert := _find_drift(overall, weighted, flag_limit, _OVERALL_MARGIN, significance_level):
        return [alert]

    alerts = []
    for site in sorted(current):
        flag_limit = 3 * rate + error_share + baselines[site].flag_rate + _SITE_MARGIN
        own = [(baselines[site], 1.0)]
        if alert := _find_drift(current[site], own, flag_limit, _SITE_MARGIN, significance_level):
            alerts.append(replace(alert, site=site))
    return alerts[:_MAX_ALERTS]


def measure_swap_recall(model: Model, texts: TextBatch, rate: float) -> tuple[int, int]:
    """Swap reports among `texts` in memory, and count the flagged and the scorable swaps."""
    _, swapped = swap_reports(texts)
    scores = model.scorer.compute_conflict_scores(swapped.interpretations, swapped.reports)
    is_flagged = model.calibration.compute_p_values(scores) <= rate
    return int(is_flagged.sum()), int((~np.isnan(scores)).sum())


def check_swap_recall(
    flagged_count: int, swap_count: int, calibration: Calibration, rate: float
) -> list[Alert]:
    """Alert if recall is significantly below half of the recall at calibration."""
    expected = calibration.compute_recall(rate)
    if swap_count < _MIN_SWAP_COUNT:
        return []
    if bdtr(flagged_count, swap_count, expected / 2) > _SIGNIFICANCE_LEVEL:
        return []
    message = (
        f"{flagged_count / swap_count:.0%} of simulated swaps were flagged, against {expected:.0%}"
        " when the model was fitted. This run's records may all have similar texts"
    )
    return [Alert(AlertName.LOW_RECALL, message)]


def _find_drift(
    current: SiteStatistics,
    baselines: _WeightedBaselines,
    flag_limit: float,
    margin: float,
    significance_level: float,
) -> Alert | None:
    """Return the first alert that applies. An earlier cause also raises the later statistics."""

    def average_baseline(statistic: Callable[..., float], *arguments: str) -> float:
        return sum(weight * statistic(baseline, *arguments) for baseline, weight in baselines)

    def exceeds_limit(count: int, total: int, limit: float) -> bool:
        return count > 0 and limit < 1 and bdtrc(count - 1, total, limit) < significance_level

    for view in VIEWS:
        expected = average_baseline(SiteStatistics.get_empty_share, view)
        if exceeds_limit(current.empty_counts[view], current.record_count, expected + margin):
            message = (
                f"the {view} is empty in {current.get_empty_share(view):.0%} of this run's records,"
                f" against {expected:.0%} in training"
            )
            return Alert(AlertName.EMPTIED_COLUMN, message)
    for view in VIEWS:
        expected = average_baseline(SiteStatistics.get_unknown_share, view)
        sample_size = max(current.record_count - current.empty_counts[view], 1)
        noise = -ndtri(significance_level) * _MAX_UNKNOWN_SHARE_STD / np.sqrt(sample_size)
        if (actual := current.get_unknown_share(view)) > expected + margin + noise:
            message = (
                f"{actual:.0%} of the words in this run's {view}s are unknown to the model,"
                f" against {expected:.0%} in training"
            )
            return Alert(AlertName.NEW_TEMPLATE, message)
    expected = average_baseline(lambda baseline: baseline.unscorable_share)
    if exceeds_limit(current.unscorable_count, current.record_count, expected + margin):
        message = (
            f"{current.unscorable_share:.0%} of this run's records, against {expected:.0%} in"
            " training. scores.reason gives the causes"
        )
        return Alert(AlertName.UNSCORABLE_RECORDS, message)
    if exceeds_limit(current.flagged_count, current.scorable_count, flag_limit):
        message = (
            f"{current.flag_rate:.0%} of this run's records are flagged although their vocabulary"
            " is unchanged, as when each report is joined to the wrong row"
        )
        return Alert(AlertName.SHIFTED_JOIN, message)
    return None
