"""The report's tables. Each variant has one row, followed by the paper's published row if any."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shiftm3.evaluation.detection import CLEAN
from shiftm3.evaluation.metrics import Estimate
from shiftm3.evaluation.summary import STRESSOR_TITLES, format_percent
from shiftm3.study.published import PublishedValues
from shiftm3.study.results import ExperimentResult, MetricKey, Variant

_RECIPE_TITLES = {"paper": "Paper's recipe", "default": "Default recipe"}


class ReportColumn(NamedTuple):
    title: str
    key: MetricKey
    format_spec: str = ".1%"


class ReportCell(NamedTuple):
    value: str
    interval: str = ""


class ReportRow(NamedTuple):
    title: str
    cells: list[ReportCell]
    is_published: bool = False


class ReportTable(NamedTuple):
    caption: str
    header: list[str]
    rows: list[ReportRow]


def format_variant_name(name: str) -> str:
    """Return a variant's display name. The names of audit tables and encoders are unchanged."""
    prefix, *rest = name.split("_")
    if prefix in _RECIPE_TITLES:
        return ", ".join([_RECIPE_TITLES[prefix], *([" ".join(rest)] if rest else [])])
    if name.startswith("audit_") or not re.fullmatch(r"[a-z][a-z\d_.]*", name):
        return name
    return name.replace("_", " ").replace(" margin", ", margin").capitalize()


def build_flagged_columns(rate: float, metric: str = "recall") -> list[ReportColumn]:
    """Return `metric` for each stressor. With `recall`, the pairs without an error use `flagged`."""
    non_errors = ("other_visit", CLEAN) if metric == "recall" else ()
    return [
        ReportColumn(title, MetricKey(name, "flagged" if name in non_errors else metric, rate))
        for name, title in STRESSOR_TITLES.items()
    ]


def build_stressor_columns(metric: str, format_spec: str) -> list[ReportColumn]:
    """Return one column per stressor, for a `metric` that has no false-flag rate."""
    return [
        ReportColumn(title, MetricKey(name, metric), format_spec)
        for name, title in STRESSOR_TITLES.items()
    ]


def build_table(
    caption: str,
    result: ExperimentResult,
    columns: Sequence[ReportColumn],
    published: PublishedValues,
) -> ReportTable:
    """Build a table with one row per variant, omitting rows and columns with no measurement."""
    measured_keys = {key for estimates in result.estimates.values() for key in estimates}
    columns = [column for column in columns if column.key in measured_keys]
    names, rows = [variant.name for variant in result.estimates], []
    for variant, estimates in result.estimates.items():
        title = format_variant_name(variant.name)
        if names.count(variant.name) > 1:
            title += ", mean" if variant.seed is None else f", seed {variant.seed}"
            published_values = published.get(variant, {})
        else:
            published_values = published.get(Variant(variant.name), {})
        rows += _build_rows(title, columns, estimates, published_values)
    return ReportTable(caption, [column.title for column in columns], rows)


def build_frontier_table(
    name: str, result: ExperimentResult, published: PublishedValues
) -> ReportTable:
    """Build the table of the recipe `name`, with one row per false-flag rate."""
    estimates, published_values = result.estimates[Variant(name)], published.get(Variant(name), {})
    rows, columns = [], []
    for rate in sorted({key.rate for key in estimates if key.rate}):
        columns = [column for column in build_flagged_columns(rate) if column.key in estimates]
        rows += _build_rows(f"At {format_percent(rate)}", columns, estimates, published_values)
    caption = f"{format_variant_name(name)}: share flagged"
    return ReportTable(caption, [column.title for column in columns], rows)


def build_workload_table(
    estimates: Mapping[MetricKey, Estimate], prior: float, records_per_day: int
) -> ReportTable:
    """Build the expected precision and daily counts at each rate, if all errors are full swaps."""
    rows = []
    for (stressor, metric, rate), recall in estimates.items():
        if (stressor, metric) == ("full_swap", "recall") and rate:
            true_positives = prior * recall.value  # as a fraction of all records
            flagged = true_positives + (1 - prior) * rate
            cells = [
                _format_cell(recall, ".1%"),
                ReportCell(f"{true_positives / flagged:.1%}"),
                *(
                    ReportCell(f"{records_per_day * fraction:,.2f}")
                    for fraction in (flagged, true_positives, prior - true_positives)
                ),
            ]
            rows.append(ReportRow(f"At {format_percent(rate)}", cells))
    header = ["Recall", "Precision", "Flags a day", "Errors detected a day", "Errors missed a day"]
    caption = f"With {records_per_day:,} records a day, {format_percent(prior)} of them swapped"
    return ReportTable(caption, header, rows)


def _build_rows(
    title: str,
    columns: Sequence[ReportColumn],
    measured: Mapping[MetricKey, Estimate],
    published_values: Mapping[MetricKey, float],
) -> list[ReportRow]:
    """Return the measured row and then the published one. Both need a measured value."""
    if not any(column.key in measured for column in columns):
        return []
    published = {key: Estimate(value) for key, value in published_values.items()}
    return [
        ReportRow(
            row_title,
            [_format_cell(estimates.get(column.key), column.format_spec) for column in columns],
            is_published=estimates is published,
        )
        for row_title, estimates in ((title, measured), ("published, MEETI", published))
        if any(column.key in estimates for column in columns)
    ]


def _format_cell(estimate: Estimate | None, format_spec: str) -> ReportCell:
    if estimate is None or math.isnan(estimate.value):
        return ReportCell("–")
    value = format(estimate.value, format_spec)
    if estimate.low is None:
        return ReportCell(value)
    return ReportCell(value, f"{estimate.low:{format_spec}} to {estimate.high:{format_spec}}")
