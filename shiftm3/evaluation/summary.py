"""Prints a model's metrics as a table on stdout."""

from collections.abc import Sequence

from shiftm3.evaluation.detection import CLEAN, Metric
from shiftm3.terminal import print_message, print_table

STRESSOR_TITLES = {
    "full_swap": "Full swap (Type-I)",
    "feature_mix": "Feature mix (Type-III)",
    "text_splice": "Text splice",
    "hard_negative": "Hard negative",
    "next_record": "Next record at the site",
    "other_visit": "Other visit (Type-II)",
    CLEAN: "Clean",
}


def format_percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def print_metrics(title: str, metrics: Sequence[Metric]) -> None:
    """Print one row per stressor: its pair count, AUROC, and flagged and unscorable fractions."""
    values = {(stressor, name, rate): estimate.value for stressor, name, rate, estimate in metrics}
    rates = sorted({rate for _, _, rate in values if rate}, reverse=True)

    def format_cell(format_spec: str, stressor: str, *names: str, rate: float | None = None) -> str:
        """Format the first metric in `names` that was measured."""
        measured = [values[key] for name in names if (key := (stressor, name, rate)) in values]
        return format(measured[0], format_spec) if measured else ""

    rows = [
        (
            stressor_title,
            format_cell(",", stressor, "pairs"),
            format_cell(".3f", stressor, "auroc"),
            *(format_cell(".1%", stressor, "recall", "flagged", rate=rate) for rate in rates),
            format_cell(".1%", stressor, "unscorable"),
        )
        for stressor, stressor_title in STRESSOR_TITLES.items()
        if (stressor, "pairs", None) in values
    ]
    rate_headers = [f"flagged at {format_percent(rate)}" for rate in rates]
    print_table(title, ["pairs", "count", "AUROC", *rate_headers, "unscorable"], rows)
    print_message(
        "For clean records and other visits, the percentage flagged is the false-flag rate."
        " For the other rows, it is the recall."
    )
