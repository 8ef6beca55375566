"""`shiftm3 review`: import a decisions file, write the review page, or both."""

from datetime import date

from shiftm3.config.settings import Settings
from shiftm3.errors import InputError, UsageError
from shiftm3.review.decisions_file import LineMessage
from shiftm3.review.page.rendering import resolve_page_path
from shiftm3.review.queue import QueueFilter
from shiftm3.review.queue_builder import build_review_queue, publish_review_queue
from shiftm3.review.reconcile import ImportResult
from shiftm3.review.recording import import_decisions_file
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message

MAX_CASES = 500


def run_review(
    warehouse: Warehouse,
    settings: Settings,
    output: str | None = None,
    decisions: str | None = None,
    limit: int = 50,
    site: str | None = None,
    since: date | None = None,
    sample: int = 0,
) -> None:
    """Import `decisions` first, so that the page at `output` omits the cases that it decides."""
    if output is None and decisions is None:
        raise UsageError("Pass --output FILE.html, --decisions FILE.csv, or both.")
    if min(limit, sample) < 0 or not 1 <= limit + sample <= MAX_CASES:
        raise UsageError(
            f"--limit and --sample must be non-negative and total 1 to {MAX_CASES} cases,"
            f" got {limit} and {sample}."
        )
    page_path = None if output is None else resolve_page_path(output)
    if decisions is not None:
        result = import_decisions_file(warehouse, decisions, settings.ingest.encoding)
        _report_import(result, decisions)
    if page_path is not None:
        queue_filter = QueueFilter(site, since)
        queue = build_review_queue(warehouse, settings, queue_filter, limit, sample)
        publish_review_queue(warehouse, queue, page_path)
        print_message(queue.summary)
        print_message(
            f"The review page contains patient text, so only its owner can read it: {page_path}"
        )


def _report_import(result: ImportResult, path: str) -> None:
    """Print the counts and warnings, and raise `InputError` if any row was rejected."""
    print_message(
        f"Decisions recorded: {len(result.new_rows):,} new,"
        f" {result.duplicate_count:,} known already."
    )
    if result.warnings:
        print_message(f"These decisions are not in effect:{_format_messages(result.warnings)}")
    if result.errors:
        raise InputError(
            f"These rows of {path} were not recorded. Correct them and import the file again."
            + _format_messages(result.errors)
        )


def _format_messages(messages: list[LineMessage]) -> str:
    return "".join(f"\n  line {line_number}: {text}" for line_number, text in sorted(messages))
