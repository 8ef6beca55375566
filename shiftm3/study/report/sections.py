"""The title, notes, tables and charts of each experiment's section in the report."""

from typing import NamedTuple

from shiftm3.evaluation.detection import ALL_RATES, CLEAN, MAIN_RATES
from shiftm3.evaluation.summary import format_percent
from shiftm3.study.published import PUBLISHED
from shiftm3.study.report import charts
from shiftm3.study.report.tables import (
    ReportColumn,
    ReportTable,
    build_flagged_columns,
    build_frontier_table,
    build_stressor_columns,
    build_table,
)
from shiftm3.study.results import PAPER_RATE, RECIPE_NAMES, ExperimentResult, MetricKey

_Layout = dict[str, list[ReportColumn]]  # each table's columns, by caption


class ReportSection(NamedTuple):
    name: str
    title: str
    notes: list[str]
    tables: list[ReportTable]
    charts: list[charts.Chart]


def _build_flagged_layout(*rates: float) -> _Layout:
    return {
        f"Share flagged at {format_percent(rate)} false flags": build_flagged_columns(rate)
        for rate in rates
    }


def _build_clean_column(
    metric: str, title: str, rate: float | None = None, format_spec: str = ",.0f"
) -> ReportColumn:
    return ReportColumn(title, MetricKey(CLEAN, metric, rate), format_spec)


def _build_swap_column(
    metric: str, title: str, rate: float | None = None, format_spec: str = ".1%"
) -> ReportColumn:
    return ReportColumn(title, MetricKey("full_swap", metric, rate), format_spec)


def _build_visit_columns(rate: float) -> list[ReportColumn]:
    titles = {
        "flagged": "Other visits flagged",
        "unexplained": "Flagged with another verdict",
        "unexplained_if_withheld": "Flagged with another verdict, source visit withheld",
    }
    return [
        *(
            ReportColumn(title, MetricKey("other_visit", name, rate))
            for name, title in titles.items()
        ),
        _build_swap_column("called_other_visit", "Flagged swaps with verdict other_visit", rate),
    ]


def _build_hidden_error_columns(rate: float) -> list[ReportColumn]:
    return [
        _build_swap_column("recall", "Recall, test rows", rate),
        _build_swap_column("recall_lost", "Recall lost", rate),
        _build_swap_column("recall_on_training_rows", "Recall, swapped training rows", rate),
        _build_clean_column("flagged", "Clean flagged", rate, ".2%"),
        _build_clean_column("estimated_error_share", "Estimated error share", format_spec=".2%"),
    ]


_SHORT_LAYOUT = _build_flagged_layout(PAPER_RATE) | {
    "AUROC": build_stressor_columns("auroc", ".3f")
}
_FULL_LAYOUT: _Layout = {
    **_build_flagged_layout(*ALL_RATES),
    **_SHORT_LAYOUT,
    **{
        f"Recall at the threshold that flags {format_percent(rate)} of clean test records": (
            build_flagged_columns(rate, "recall_on_roc")
        )
        for rate in MAIN_RATES
    },
    "Full swaps": [
        _build_swap_column("calibration_error", "Calibration error", format_spec=".3f"),
        _build_swap_column("invisible", "Undetectable swaps"),
    ],
    **{
        f"The other_visit verdict at {format_percent(rate)}": _build_visit_columns(rate)
        for rate in MAIN_RATES
    },
    "Unscorable pairs, which count as missed": build_stressor_columns("unscorable", ".1%"),
    "Pairs tested": build_stressor_columns("pairs", ",.0f"),
}
_MEAN_NOTE = "A recipe's values are means over the seeds."
_FIRST_SEED_NOTE = "This experiment uses the paper's recipe and the first seed."
_FEATURE_MIX_NOTE = (
    "The feature mix has no text, so only the paper's recipe is scored on it. For every other"
    " scorer, the text splice is the test of partial errors."
)

# Each section's title, note and layout.
# fmt: off
_SECTIONS: dict[str, tuple[str, str, _Layout]] = {
    "evaluate": ("Detection", "The errors are simulated from the test split.", _FULL_LAYOUT),
    "splits": ("Splits", "All records of a subject are in the same split.", {"Sizes": [
        _build_clean_column("records", "Records"),
        _build_clean_column("subjects", "Subjects"),
        _build_clean_column("multi_visit", "Subjects with several visits")]}),
    "main": ("Main results", f"{_MEAN_NOTE} {_FEATURE_MIX_NOTE} A swap is undetectable if the two"
             " records have the same words in either view.", _FULL_LAYOUT),
    "baselines": ("Lexical baselines", _FEATURE_MIX_NOTE, _SHORT_LAYOUT),
    "encoders": ("Frozen encoders", "An encoder's score is the cosine distance of the two texts'"
                 f" mean-pooled embeddings. {_FEATURE_MIX_NOTE}", _SHORT_LAYOUT),
    "seeds": ("Seeds", "Each seed trains a new model on the same split.",
              _SHORT_LAYOUT | {"AUROC": build_stressor_columns("auroc", ".4f")}),
    "frontier": ("Operating points", f"{_MEAN_NOTE} A false-flag rate is omitted if the model was"
                 " calibrated on too few records to support it.", {}),
    "ablation": ("Loss ablation", _FIRST_SEED_NOTE, _SHORT_LAYOUT | {
        "Difference from the full model": [
            _build_clean_column("largest_score_change", "Largest score change", format_spec=".3g")]}),
    "temporal": ("Temporal weight and margin", _FIRST_SEED_NOTE, _SHORT_LAYOUT),
    "vocabulary": ("Vocabulary size", f"{_FIRST_SEED_NOTE} Coverage is the share of the training"
                   " split's TF-IDF weight that is in the vocabulary's terms.", {
        "Interpretation vocabularies": [
            *(column for view in ("interpretation", "report") for column in (
                _build_clean_column(f"{view}_terms", f"{view.capitalize()} terms"),
                _build_clean_column(f"{view}_coverage", "Coverage", format_spec=".1%"))),
            _build_swap_column("recall", "Full-swap recall at 5%", PAPER_RATE),
            _build_swap_column("auroc", "Full-swap AUROC", format_spec=".3f")]}),
    "masking": ("Shared terms masked", f"{_FIRST_SEED_NOTE} The terms that a pair's two views share"
                " are set to zero in both.", _SHORT_LAYOUT | {"Scores": [
        _build_clean_column("threshold", "Threshold at 5%", PAPER_RATE, ".3f"),
        _build_clean_column("mean_score", "Mean on clean records", format_spec=".3f")]}),
    "audit": ("Audit tables", "These tables list the worst misclassifications of the paper's recipe"
              " at 5% false flags. They contain record ids, so they are stored only in the warehouse.",
              {"Tables": [_build_clean_column("rows", "Rows")]}),
    "hidden_errors": ("Errors hidden in the training data", "Before training, 2% of the training and"
                      f" validation records exchange reports. {_MEAN_NOTE}", {
        f"Full swaps at {format_percent(rate)} false flags": _build_hidden_error_columns(rate)
        for rate in sorted(MAIN_RATES)}),
    "cross_validation": ("Five-fold cross-validation", "Every record is tested once, with a model and"
                         f" a threshold fitted on other subjects. {_MEAN_NOTE}", _FULL_LAYOUT),
}
# fmt: on


def build_section(name: str, result: ExperimentResult) -> ReportSection:
    """Build the section of the experiment `name`, omitting empty tables."""
    (title, note, layout), published = _SECTIONS[name], PUBLISHED.get(name, {})
    tables = [build_table(caption, result, layout[caption], published) for caption in layout]
    if name == "frontier":
        tables = [build_frontier_table(recipe, result, published) for recipe in RECIPE_NAMES]
    tables = [table for table in tables if table.rows]
    return ReportSection(name, title, [note, *result.notes], tables, _plot_charts(name, result))


def _plot_charts(name: str, result: ExperimentResult) -> list[charts.Chart]:
    plots = [charts.plot_roc_curves(result.scores)] if result.scores else []
    if name in ("main", "evaluate"):
        runs = {variant: run for variant, run in result.scores.items() if variant in RECIPE_NAMES}
        runs = runs or result.scores
        plots += [charts.plot_score_densities(runs), charts.plot_reliability(runs)]
    if name == "ablation":
        plots.append(charts.plot_ablation(result))
    if name == "temporal" and (chart := charts.plot_temporal_tradeoff(result)):
        plots.append(chart)
    return plots
