"""`shiftm3 score`"""

from shiftm3.config.settings import Settings
from shiftm3.errors import AlertError
from shiftm3.pipelines.score.job import run_scoring
from shiftm3.storage.run_summary import RunSummary
from shiftm3.storage.warehouse import Warehouse
from shiftm3.terminal import print_message


def run_score(warehouse: Warehouse, settings: Settings) -> RunSummary:
    """Run the nightly job and print its totals. Raise AlertError if the run has alerts."""
    run = run_scoring(warehouse, settings)
    if totals := run.totals:
        print_message(
            f"Scored {run.scored_count:,} records. Of {run.source_row_count:,} source rows,"
            f" {totals.passed:,} passed, {totals.flagged:,} are flagged and {totals.unscorable:,}"
            f" are unscorable; {totals.duplicate:,} repeat an id and {totals.without_id:,} have none."
        )
    if run.alerts:
        raise AlertError(f"alert: {'; '.join(map(str, run.alerts))}.")
    return run
