"""The report's SVG charts. They show rates and densities, never an individual record's score."""

import base64
import io
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from shiftm3.evaluation.detection import CLEAN
from shiftm3.evaluation.stress import Stressor, StressTestScores
from shiftm3.evaluation.summary import STRESSOR_TITLES, format_percent
from shiftm3.study.report.tables import format_variant_name
from shiftm3.study.results import PAPER_RATE, ExperimentResult, MetricKey

# Okabe and Ito's colorblind-safe palette.
_PALETTE = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777", "#000000")
_RECIPE_COLORS = {"paper": "#D55E00", "default": "#0072B2"}
_STRESSOR_COLORS = dict(
    zip((CLEAN, "full_swap", "feature_mix", "text_splice", "other_visit"), _PALETTE, strict=False)
)
_PERCENT_FORMATTER = FuncFormatter(lambda value, _: format_percent(round(value, 6)))
_SWAP_RECALL = MetricKey("full_swap", "recall", PAPER_RATE)
_VISITS_FLAGGED = MetricKey("other_visit", "flagged", PAPER_RATE)


class Chart(NamedTuple):
    caption: str
    data_uri: str


def plot_roc_curves(runs: Mapping[str, StressTestScores]) -> Chart:
    stressors = (Stressor.FULL_SWAP, Stressor.TEXT_SPLICE, Stressor.HARD_NEGATIVE)
    figure, panels = _create_figure(len(stressors), sharey=True)
    for axes, stressor in zip(panels, stressors, strict=True):
        for (name, run), color in zip(runs.items(), _assign_colors(runs), strict=True):
            if stressor in run.stressed:
                points = compute_roc_points(run.clean, run.stressed[stressor])
                axes.step(*points, where="post", color=color, label=_format_label(name))
        axes.set(xscale="log", ylim=(0, 1.01), title=STRESSOR_TITLES[stressor.value])
        _set_percent_axes(axes, "Clean records flagged", "Recall" if axes is panels[0] else "")
    return _render_chart("ROC curves, with a logarithmic false-flag axis", figure)


def compute_roc_points(
    clean_scores: np.ndarray, error_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return log-spaced false-flag rates and the highest recall at each. NaN is never flagged."""
    thresholds = np.sort(np.nan_to_num(clean_scores, nan=-1))[::-1]
    false_flag_counts = np.unique(np.geomspace(1, max(len(thresholds) - 1, 1), 200).astype(int))
    recalls = [np.mean(error_scores > thresholds[count]) for count in false_flag_counts]
    return false_flag_counts / len(thresholds), np.array(recalls)


def plot_score_densities(runs: Mapping[str, StressTestScores]) -> Chart:
    figure, panels = _create_figure(len(runs))
    for axes, (name, run) in zip(panels, runs.items(), strict=True):
        groups = {CLEAN: run.clean}
        groups |= {stressor.value: scores for stressor, scores in run.stressed.items()}
        edges = np.histogram_bin_edges([], 40, (0, np.nanmax(np.concatenate([*groups.values()]))))
        for stressor, color in _STRESSOR_COLORS.items():
            if (scores := groups.get(stressor)) is not None:
                counts, _ = np.histogram(scores[~np.isnan(scores)], edges)
                densities = counts / len(scores) / np.diff(edges)
                axes.stairs(densities, edges, color=color, lw=1.5, label=STRESSOR_TITLES[stressor])
        axes.set(title=_format_label(name), xlabel="Conflict score", ylabel="Density")
    return _render_chart("Distribution of conflict scores by stressor", figure)


def plot_reliability(runs: Mapping[str, StressTestScores]) -> Chart:
    figure, (axes,) = _create_figure(1)
    axes.plot([0, 1], [0, 1], ":", color="gray", label="Perfect calibration")
    for (name, run), color in zip(runs.items(), _assign_colors(runs), strict=True):
        clean, swapped = (
            run.calibration.compute_probabilities(scores[~np.isnan(scores)], 0.5)
            for scores in (run.clean, run.stressed.get(Stressor.FULL_SWAP, np.zeros(0)))
        )
        predicted = np.concatenate([clean, swapped])
        is_swap = np.arange(len(predicted)) >= len(clean)
        bins = np.minimum((predicted * 10).astype(int), 9)
        bin_masks = [bins == index for index in range(10) if (bins == index).sum() >= 10]
        points = ([values[mask].mean() for mask in bin_masks] for values in (predicted, is_swap))
        axes.plot(*points, "o-", color=color, label=_format_label(name))
    _set_percent_axes(axes, "Predicted probability of a swap", "Share that were swaps")
    caption = "Reliability on equal numbers of clean and swapped pairs, in bins of 10 or more pairs"
    return _render_chart(caption, figure)


def plot_ablation(result: ExperimentResult) -> Chart:
    figure, (axes,) = _create_figure(1)
    recall_keys = [
        MetricKey(stressor, "recall", PAPER_RATE)
        for stressor in ("full_swap", "feature_mix", "text_splice")
    ]
    for offset, key in enumerate([*recall_keys, _VISITS_FLAGGED]):
        if estimates := [metrics[key] for metrics in result.estimates.values() if key in metrics]:
            values, low, high = np.array(estimates, float).T
            x, color = np.arange(len(values)) + (offset - 1.5) / 5, _STRESSOR_COLORS[key.stressor]
            axes.bar(x, values, 0.2, color=color, label=STRESSOR_TITLES[key.stressor])
            axes.vlines(x, low, high, color="black", lw=0.8)
    names = [format_variant_name(variant.name) for variant in result.estimates]
    axes.set_xticks(range(len(names)), names)
    axes.set_ylabel("Flagged at 5%")
    axes.yaxis.set_major_formatter(_PERCENT_FORMATTER)
    return _render_chart("Each loss removed in turn, with 95% intervals", figure)


def plot_temporal_tradeoff(result: ExperimentResult) -> Chart | None:
    """Plot recall against flagged other visits. Return None unless both were measured."""
    points = {
        variant.name: np.array([metrics[_VISITS_FLAGGED], metrics[_SWAP_RECALL]], float)
        for variant, metrics in result.estimates.items()
        if _SWAP_RECALL in metrics and _VISITS_FLAGGED in metrics
    }
    if not points:
        return None
    figure, (axes,) = _create_figure(1)
    for (name, point), color, marker in zip(points.items(), _PALETTE, "osD^vP", strict=False):
        (x, *x_bounds), (y, *y_bounds) = point
        axes.plot([*x_bounds, math.nan, x, x], [y, y, math.nan, *y_bounds], color=color, alpha=0.3)
        axes.plot(x, y, marker, color=color, ms=8, label=format_variant_name(name))
    _set_percent_axes(axes, "Other visits flagged (lower is better)", "Full-swap recall")
    return _render_chart("The temporal trade-off at 5% false flags, with 95% intervals", figure)


def _format_label(name: str) -> str:
    return format_variant_name(name).replace("$", r"\$")  # Matplotlib parses $...$ as mathtext


def _assign_colors(runs: Mapping[str, StressTestScores]) -> list[str]:
    return [
        _RECIPE_COLORS.get(name, _PALETTE[index % len(_PALETTE)]) for index, name in enumerate(runs)
    ]


def _create_figure(panel_count: int, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, 3.8), layout="constrained")
    panels = list(figure.subplots(1, panel_count, sharey=sharey, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        axes.grid(color="#eeeeee")
    return figure, panels


def _set_percent_axes(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(_PERCENT_FORMATTER)
    axes.yaxis.set_major_formatter(_PERCENT_FORMATTER)


def _render_chart(caption: str, figure: Figure) -> Chart:
    """Add one legend for all panels, and encode `figure` as SVG."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    column_count = 5 if sum(map(len, handles)) < 90 else 3
    figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=column_count, frameon=False
    )
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return Chart(
        caption, "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    )
