"""The registry of commands. A new command is a handler module, an entry here and a file in jobs/.

A handler is referenced by name and imported only when its command runs, so that arguments and
settings are validated before pyspark is imported, and each job loads only the libraries it uses.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from shiftm3.config.study import EXPERIMENTS

MIN_DEMO_RECORDS = 1_000


class Argument:
    """The parameters of one `ArgumentParser.add_argument` call."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name = name
        self.options = options


@dataclass(frozen=True)
class Command:
    """A subcommand of `shiftm3`.

    `handler` is a `module:function` reference. The function receives the warehouse, the settings,
    and each of `arguments` by keyword. `default_warehouse` takes precedence over the settings file,
    but not over `--set` or `--warehouse`.
    """

    name: str
    summary: str
    handler: str
    arguments: Sequence[Argument] = ()
    default_warehouse: str | None = None


def _parse_demo_record_count(text: str) -> int:
    if not text.isdecimal() or int(text) < MIN_DEMO_RECORDS:
        raise argparse.ArgumentTypeError(
            f"must be an integer of at least {MIN_DEMO_RECORDS}, got {text!r}"
        )
    return int(text)


COMMON_ARGUMENTS = (
    Argument("--warehouse", metavar="DIR|catalog.schema", help="the location of the tables"),
    Argument("--config", metavar="FILE.yaml", help="a settings file"),
    Argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override one setting; repeatable",
    ),
)
_REPORT_OUTPUT = Argument("--output", metavar="FILE.html", help="write the report to this file")

COMMANDS = (
    Command(
        "demo",
        "generate records with injected errors, fit, score and show the result",
        "shiftm3.commands.demo:run_demo",
        [
            Argument(
                "--records",
                dest="record_count",
                type=_parse_demo_record_count,
                default=10_000,
                metavar="N",
                help="records to generate (default %(default)s)",
            )
        ],
        default_warehouse="demo-warehouse",
    ),
    Command(
        "ingest",
        "read files into the records table",
        "shiftm3.commands.ingest:run_ingest",
        [
            Argument(
                "--input",
                dest="path",
                required=True,
                metavar="PATH",
                help="a file, directory or glob",
            )
        ],
    ),
    Command(
        "fit",
        "run split, features, stressors, train and evaluate",
        "shiftm3.commands.fit:run_fit",
    ),
    Command(
        "split",
        "assign the source's subjects to the train, validation and test splits",
        "shiftm3.commands.split:run_split",
    ),
    Command(
        "features",
        "fit the vocabularies and compute TF-IDF features",
        "shiftm3.commands.features:run_features",
    ),
    Command(
        "stressors",
        "pair held-out records with donors, to simulate errors",
        "shiftm3.commands.stressors:run_stressors",
    ),
    Command("train", "train, calibrate and publish a model", "shiftm3.commands.train:run_train"),
    Command(
        "evaluate",
        "evaluate a model on the test split",
        "shiftm3.commands.evaluate:run_evaluate",
        [_REPORT_OUTPUT],
    ),
    Command(
        "study",
        "repeat the paper's experiments on the source, and write a report",
        "shiftm3.commands.study:run_study",
        [
            _REPORT_OUTPUT,
            Argument(
                "--only",
                nargs="+",
                choices=EXPERIMENTS,
                metavar="NAME",
                help="run only these experiments: %(choices)s",
            ),
        ],
    ),
    Command("score", "screen new and changed records", "shiftm3.commands.score:run_score"),
    Command(
        "review",
        "write the review page, or import reviewers' decisions",
        "shiftm3.commands.review:run_review",
        [
            Argument("--output", metavar="FILE.html", help="write the top undecided cases here"),
            Argument("--decisions", metavar="FILE.csv", help="import the decisions in this file"),
            Argument(
                "--limit",
                type=int,
                default=50,
                metavar="N",
                help="cases on the page (default %(default)s)",
            ),
            Argument("--site", help="include only this site's cases"),
            Argument(
                "--since",
                type=date.fromisoformat,
                metavar="YYYY-MM-DD",
                help="include only ECGs recorded on or after this date",
            ),
            Argument(
                "--sample", type=int, default=0, metavar="N", help="add N random passed records"
            ),
        ],
    ),
    Command(
        "status",
        "show the latest runs, the current model, the open cases and the precision",
        "shiftm3.commands.status:run_status",
    ),
    Command(
        "sql",
        "query the warehouse's tables by their unqualified names",
        "shiftm3.commands.sql:run_sql",
        [
            Argument("query", help="a query, or an INSERT INTO reviews"),
            Argument(
                "--limit",
                type=int,
                default=100,
                metavar="N",
                help="rows to show (default %(default)s)",
            ),
        ],
    ),
    Command(
        "models",
        "list the models, or set the current one",
        "shiftm3.commands.models:run_models",
        [Argument("--use", type=int, metavar="VERSION", help="make this version current")],
    ),
)
