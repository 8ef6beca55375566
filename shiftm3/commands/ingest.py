"""`shiftm3 ingest`: read files into `records`."""

from shiftm3.config.settings import Settings
from shiftm3.pipelines.ingest.counts import IngestCounts
from shiftm3.pipelines.ingest.run import ingest_files
from shiftm3.pipelines.ingest.upsert import UpsertCounts
from shiftm3.schema.tables.ingest import RECORDS, REJECTS
from shiftm3.storage.location import Location
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message


def run_ingest(warehouse: Warehouse, settings: Settings, path: str) -> None:
    summary = ingest_files(warehouse, settings, path)
    for input_path, counts in summary.input_counts.items():
        _print_input_counts(counts, input_path, warehouse[REJECTS].location)
    if count := summary.missing_mimic_time_count:
        print_message(f"{count:,} records have no time in ingest.mimic_csv.")
    if count := summary.numbered_file_count:
        print_message(
            f"{count:,} file(s) have the same name as another ingested file, so `_file` in their"
            " ids is the name and a number, such as export.csv/2."
        )
    _print_upsert_counts(summary.upsert_counts, warehouse[RECORDS].location)


def _print_input_counts(counts: IngestCounts, path: str, rejects: Location) -> None:
    print_message(f"Read {counts.records:,} rows from {counts.files:,} file(s) in {path}.")
    if counts.skipped_files:
        print_message(f"Skipped {counts.skipped_files:,} file(s) of other kinds.")
    if counts.rejects:
        print_message(
            f"Rejected {counts.rejected_rows:,} row(s) and {counts.damaged_files:,} file(s), listed"
            f" in {rejects}. The first is {counts.first_reject}."
        )
    if counts.unreadable_times:
        print_message(
            f"{counts.unreadable_times:,} row(s) have an impossible or unreadable time, which is"
            f" stored as null. The first is {counts.first_unreadable_time}. For another time"
            " format, set ingest.time_format."
        )


def _print_upsert_counts(counts: UpsertCounts, records: Location) -> None:
    print_message(
        f"Records in {records}: {counts.new_ids:,} new, {counts.replaced_ids:,} replaced,"
        f" {counts.unchanged_ids:,} unchanged."
    )
    if counts.duplicate_rows:
        print_message(
            f"{counts.duplicate_rows:,} row(s) were exact duplicates, and are stored once."
        )
    if counts.conflicting_ids:
        print_message(
            f"{counts.conflicting_ids:,} id(s) are shared by differing rows. All are kept, and"
            " `score` will report them. If ids restart in each file, ingest into a new warehouse"
            " with source.columns.record_id=[_file, <your id column>]."
        )
