"""`shiftm3 demo`"""

import shlex
from pathlib import Path

from shiftm3.commands.fit import run_fit
from shiftm3.commands.review import run_review
from shiftm3.commands.score import run_score
from shiftm3.config.settings import Settings
from shiftm3.pipelines.demo import (
    build_demo_settings,
    count_detections,
    select_top_flags,
    write_demo_records,
)
from shiftm3.schema.tables.ingest import PLANTED
from shiftm3.schema.tables.score import FLAGS
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message, print_table

_TOP_FLAG_COUNT = 8


def run_demo(warehouse: Warehouse, settings: Settings, record_count: int) -> None:
    """Generate records, fit and score them, and compare the flags with the injected errors."""
    settings = build_demo_settings(settings)
    write_demo_records(warehouse, record_count)
    run_fit(warehouse, settings)
    run_score(warehouse, settings)
    _print_detections(warehouse)

    query = "SELECT verdict, count(*) FROM flags GROUP BY verdict"
    print_message(f'Try: shiftm3 sql --warehouse {shlex.quote(str(warehouse.location))} "{query}"')
    output_directory = warehouse.location.local_directory or Path()
    run_review(warehouse, settings, output=str(output_directory / "demo-review.html"))


def _print_detections(warehouse: Warehouse) -> None:
    flags, injected_errors = warehouse[FLAGS].read(), warehouse[PLANTED].read()
    for error_type, total, flagged in count_detections(flags, injected_errors).collect():
        if error_type is None:
            print_message(f"Also flagged {flagged:,} clean records.")
        else:
            print_message(f"Caught {flagged:,} of {total:,} records with an injected {error_type}.")
    top_flags = select_top_flags(flags, injected_errors, _TOP_FLAG_COUNT)
    header = ["record", "priority", "verdict", "related", "evidence terms", "injected error"]
    print_table("Top flags (synthetic records)", header, top_flags.collect())
