"""`shiftm3 study`"""

from collections.abc import Sequence

from shiftm3.commands.split import print_split_sizes
from shiftm3.config.settings import Settings
from shiftm3.pipelines.study.run import run_experiments
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.conclusions import evaluate_conclusions
from shiftm3.study.report.pages import render_study_page, save_report
from shiftm3.terminal import print_message, print_table


def run_study(
    warehouse: Warehouse,
    settings: Settings,
    only: Sequence[str] | None = None,
    output: str | None = None,
) -> None:
    """Run the experiments, print which of the paper's conclusions hold, and write the report."""
    split_sizes, data, results = run_experiments(warehouse, settings, only)

    print_split_sizes(split_sizes)
    for result in results.values():
        for note in result.notes:
            print_message(note)
    rows = [
        (conclusion.claim, "yes" if conclusion.held else "no", conclusion.evidence)
        for conclusion in evaluate_conclusions(results)
    ]
    if rows:
        print_table("The paper's conclusions on these records", ["claim", "held", "evidence"], rows)
    print_message("The results are in the table `metrics`.")
    page = render_study_page(results, data, settings)
    save_report(page, output, warehouse.location.local_directory, "study.html")
