"""`shiftm3 status`: print the current model, the recent runs and the review figures."""

from pyspark.sql import Row

from shiftm3.config.settings import Settings
from shiftm3.review.precision import DecisionCounts
from shiftm3.review.status import ReviewStatus, compute_review_status, read_recent_runs
from shiftm3.storage.model_registry import require_models
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message, print_table


def run_status(warehouse: Warehouse, settings: Settings) -> None:
    _print_model(require_models(warehouse), settings.screen.model_version)
    if runs := read_recent_runs(warehouse):
        _print_runs(runs)
    if review_status := compute_review_status(warehouse):
        _print_review_status(review_status)
    else:
        print_message("Nothing has been scored yet. Run `shiftm3 score`.")


def _print_model(models: list[Row], pinned_version: int | None) -> None:
    descriptions = (
        f"{model.model_version} ({model.recipe} recipe,"
        f" trained on {model.training_records:,} records)"
        for model in models
        if model.is_current
    )
    print_message(f"Current model: {next(descriptions, 'none')}.")
    if pinned_version is not None:
        print_message(f"screen.model_version pins model {pinned_version}.")


def _print_runs(runs: list[Row]) -> None:
    header = ["started (UTC)", "status", "model", "scored", "flagged", "unscorable"]
    rows = []
    for run in runs:
        counts = run.records_scored, run.records_flagged, run.records_unscorable
        formatted_counts = (None if count is None else f"{count:,}" for count in counts)
        rows.append((run.started_at, run.status, run.model_version, *formatted_counts))
    print_table("Last runs", header, rows)
    for run in runs:
        for alert in run.alerts or ():
            print_message(f"{run.started_at} {run.status}: {alert}")


def _print_review_status(status: ReviewStatus) -> None:
    print_message(
        f"Open cases: {status.open_case_count:,}, of {status.open_record_count:,} flagged records."
    )
    if status.counts_by_band:
        header = ["priority", "decided", "confirmed", "precision (95% interval)"]
        rows = [
            (band, f"{counts.decided:,}", f"{counts.confirmed:,}", _format_rate(counts))
            for band, counts in status.counts_by_band.items()
        ]
        print_table("Flagged records that were decided", header, rows)
    if estimate := status.missed_errors:
        sample, (lower, upper) = estimate.sample, estimate.confidence_interval
        print_message(
            f"Random sample: {sample.confirmed:,} wrong among {sample.decided:,} decided, of"
            f" {sample.listed:,} drawn: {_format_rate(sample)}."
        )
        print_message(
            f"Missed among the {estimate.population_size:,} other passed records: about"
            f" {estimate.error_count:,.0f} (95% interval {lower:,.0f} to {upper:,.0f})."
        )


def _format_rate(counts: DecisionCounts) -> str:
    lower, upper = counts.confidence_interval
    return f"{counts.confirmed_rate:.1%} ({lower:.1%} to {upper:.1%})"
