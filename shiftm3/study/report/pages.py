"""Renders and saves the study report and the model report."""

import logging
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

import jinja2

from shiftm3.config.settings import Settings
from shiftm3.config.study import EXPERIMENTS
from shiftm3.errors import UsageError
from shiftm3.study.conclusions import Conclusion, evaluate_conclusions
from shiftm3.study.data import StudyData
from shiftm3.study.report.sections import ReportSection, build_section
from shiftm3.study.report.tables import build_workload_table
from shiftm3.study.results import ExperimentResult
from shiftm3.terminal import print_message

logger = logging.getLogger(__name__)


def render_study_page(
    results: Mapping[str, ExperimentResult], data: StudyData, settings: Settings
) -> str:
    """Return the HTML report of the experiments in `results`."""
    sections = [build_section(name, result) for name, result in results.items()]
    if "main" in results:
        workload = _build_workload_section(results["main"], settings)
        sections.insert(list(results).index("main") + 1, workload)
    summary = [
        f"{len(data.train):,} training, {len(data.validation):,} validation and"
        f" {len(data.test.records):,} test records.",
        f"Seeds: {', '.join(map(str, settings.study.seeds))}. The curves use the first seed.",
        *(
            f"In the {settings.model.recipe} recipe, {name} is {value:g}."
            for name, value in settings.model.overrides.items()
        ),
    ]
    if skipped := [name for name in EXPERIMENTS if name not in results]:
        summary.append(f"Not run: {', '.join(skipped)}.")
    return _render_template("Study", summary, sections, list(evaluate_conclusions(results)))


def render_model_page(
    result: ExperimentResult, version: int, record_count: int, settings: Settings
) -> str:
    """Return the HTML report of one model's evaluation."""
    sections = [_build_workload_section(result, settings), build_section("evaluate", result)]
    return _render_template(f"Model {version}", [f"{record_count:,} test records."], sections)


def save_report(
    page: str, output: str | None, warehouse_directory: Path | None, file_name: str
) -> None:
    """Write `page` to `output`, else into a local warehouse, else into the working directory.

    A failure raises UsageError if `output` is set, and is only logged for a default path.
    """
    if output:
        path = Path(output).expanduser()
    elif warehouse_directory:
        path = warehouse_directory / "reports" / file_name
    else:
        path = Path(f"shiftm3-{file_name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, "utf-8")
    except OSError as error:
        message = (
            f"The results are in the table `metrics`, but the report could not be written to {path}:"
            f" {error.strerror}. Pass another path to --output of `evaluate` or `study`."
        )
        if output:
            raise UsageError(message) from None
        logger.warning(message)
    else:
        print_message(f"Report: {path.resolve()}")


def _build_workload_section(result: ExperimentResult, settings: Settings) -> ReportSection:
    """Build the workload section for the last model in `result.scores`."""
    name = list(result.scores)[-1]
    estimates = next(values for variant, values in result.estimates.items() if variant.name == name)
    table = build_workload_table(estimates, settings.screen.prior, settings.study.records_per_day)
    note = (
        f"These values are for the {name} recipe, and follow from its measured recall and each"
        " nominal false-flag rate. The error rate is the setting screen.prior, and the volume is"
        " study.records_per_day."
    )
    return ReportSection("workload", "Expected precision and workload", [note], [table], [])


def _render_template(
    title: str,
    summary: list[str],
    sections: list[ReportSection],
    conclusions: Sequence[Conclusion] = (),
) -> str:
    source = (resources.files("shiftm3.study.report") / "report.html").read_text("utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    rows = (row for section in sections for table in section.tables for row in table.rows)
    return template.render(
        title=title,
        summary=summary,
        sections=sections,
        conclusions=conclusions,
        has_published_rows=any(row.is_published for row in rows),
    )
