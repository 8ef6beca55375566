"""The command line: `shiftm3 <job> [options]`, which `jobs/<job>.py` also calls.

Exit statuses: 0 success, 1 failure, 2 invalid arguments or settings, 3 alert.
"""

import argparse
import logging
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import NoReturn

from shiftm3.commands.registry import COMMANDS, COMMON_ARGUMENTS, Command
from shiftm3.config.settings import Settings, load_settings
from shiftm3.errors import PlatformError, ShiftM3Error, UsageError

JOBS = {command.name: command for command in COMMANDS}
_EXTRA_BY_MODULE = {"pyspark": "spark", "torch": "train", "matplotlib": "train"}


class _ArgumentParser(argparse.ArgumentParser):
    """A parser whose errors exit like all other usage errors."""

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        _exit_with_error(UsageError(message))


def build_parser() -> argparse.ArgumentParser:
    """Build the argument parser, with one subparser for each registered command."""
    parser = _ArgumentParser(
        prog="shiftm3", description="Find reports that were filed under another patient's ECG."
    )
    subparsers = parser.add_subparsers(dest="job", required=True, metavar="JOB")
    for name, command in JOBS.items():
        subparser = subparsers.add_parser(name, help=command.summary, description=command.summary)
        for argument in (*COMMON_ARGUMENTS, *command.arguments):
            subparser.add_argument(argument.name, **argument.options)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one job. Return on success, because Databricks fails a task on any `SystemExit`."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("shiftm3").setLevel(logging.INFO)
    options = vars(build_parser().parse_args(arguments))
    command = JOBS[options.pop("job")]
    with exit_on_user_error():
        settings = _resolve_settings(
            command, options.pop("config"), options.pop("set"), options.pop("warehouse")
        )
        _run_command(command, settings, options)


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with a message and no traceback on a `ShiftM3Error` or a missing optional dependency."""
    try:
        yield
    except ShiftM3Error as error:
        _exit_with_error(error)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRA_BY_MODULE:
            raise
        extra = _EXTRA_BY_MODULE[error.name]
        _exit_with_error(
            PlatformError(f"This job requires {error.name}. Install the [{extra}] extra.")
        )


def _exit_with_error(error: ShiftM3Error) -> NoReturn:
    """Print `error` to stderr, and raise a `SystemExit` with both its status and its message.

    The interpreter exits with the exception's `code`. Databricks catches the exception instead, and
    reports its string form, which would otherwise be only the status.
    """
    message = f"shiftm3: {error}"
    print(message, file=sys.stderr)
    system_exit = SystemExit(message)
    system_exit.code = error.exit_status
    raise system_exit from None


def _resolve_settings(
    command: Command, config_file: str | None, overrides: Sequence[str], warehouse: str | None
) -> Settings:
    """Load the settings file, then apply the command's default, `--set` and `--warehouse`."""
    if command.default_warehouse is not None:
        overrides = [f"warehouse={command.default_warehouse}", *overrides]
    if warehouse is not None:
        overrides = [*overrides, f"warehouse={warehouse}"]
    return load_settings(config_file, overrides)


def _run_command(command: Command, settings: Settings, options: Mapping[str, object]) -> None:
    """Open the Spark session and the warehouse, and call the command's handler."""
    # Deferred imports: invalid arguments and settings are reported before pyspark is loaded.
    handler = pkgutil.resolve_name(command.handler)
    from shiftm3.spark.redaction import redact_spark_errors
    from shiftm3.spark.session import has_shared_session, open_session
    from shiftm3.storage.opening import open_warehouse

    is_shared_session = has_shared_session()
    redaction = nullcontext() if settings.spark.show_errors else redact_spark_errors()
    with open_session(settings.spark) as spark, redaction:
        warehouse = open_warehouse(spark, settings, is_shared_session=is_shared_session)
        handler(warehouse, settings, **options)
