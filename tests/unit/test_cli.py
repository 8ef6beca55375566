"""The command registry, argument handling and exit statuses, without a Spark session."""

import inspect
import pkgutil
import runpy
import subprocess
import sys
from unittest import mock

import pytest

from shiftm3 import cli
from shiftm3.commands.registry import COMMANDS
from shiftm3.errors import AlertError, InputError, UsageError
from shiftm3.terminal import print_message, print_table
from tests.support.paths import ROOT

REQUIRED_ARGUMENTS = {"ingest": ["--input=records.csv"], "sql": ["SELECT 1"]}
for_each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)


@pytest.fixture
def run_command(monkeypatch):
    """A mock of the function that starts Spark and calls the handler."""
    monkeypatch.setattr(cli, "_run_command", mock.Mock())
    return cli._run_command


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)


def test_jobs_directory_has_one_file_for_each_command():
    file_names = sorted(file.stem for file in ROOT.glob("jobs/*.py"))
    assert file_names == sorted(command.name for command in COMMANDS)


@for_each_command
def test_job_file_passes_arguments_that_its_handler_accepts(command, run_command, monkeypatch):
    arguments = ["--warehouse=tables", *REQUIRED_ARGUMENTS.get(command.name, [])]
    monkeypatch.setattr(sys, "argv", ["job.py", *arguments])
    runpy.run_path(str(ROOT / f"jobs/{command.name}.py"), run_name="__main__")

    actual_command, settings, options = run_command.call_args.args
    handler = pkgutil.resolve_name(command.handler)
    assert (actual_command, settings.warehouse) == (command, "tables")
    assert handler.__name__ == f"run_{command.name}"
    inspect.signature(handler).bind("warehouse", settings, **options)  # raises on a mismatch


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["score"], "from-file"),
        (["score", "--set=warehouse=from-set"], "from-set"),
        (["score", "--warehouse=from-option", "--set=warehouse=from-set"], "from-option"),
        (["demo"], "demo-warehouse"),
        (["demo", "--set=warehouse=from-set"], "from-set"),
    ],
)
def test_warehouse_precedence(run_command, tmp_path, arguments, expected):
    config_file = tmp_path / "settings.yaml"
    config_file.write_text("warehouse: from-file")
    cli.main([*arguments, f"--config={config_file}"])
    assert run_command.call_args.args[1].warehouse == expected


def test_success_returns_none_instead_of_raising_system_exit(run_command):
    assert cli.main(["score"]) is None  # the console script passes this value to sys.exit
    run_command.assert_called_once()


@pytest.mark.parametrize(
    ("error", "exit_status", "message"),
    [
        (InputError("The source is empty."), 1, "The source is empty."),
        (
            ModuleNotFoundError(name="torch"),
            1,
            "This job requires torch. Install the [train] extra.",
        ),
        (UsageError("--limit is too large."), 2, "--limit is too large."),
        (AlertError("alert: no new records."), 3, "alert: no new records."),
    ],
)
def test_error_sets_exit_status_and_message(run_command, capsys, error, exit_status, message):
    run_command.side_effect = error
    with pytest.raises(SystemExit) as raised:
        cli.main(["score"])
    assert raised.value.code == exit_status
    assert str(raised.value) == f"shiftm3: {message}"  # what Databricks reports for the task
    assert capsys.readouterr() == ("", f"shiftm3: {message}\n")


@pytest.mark.parametrize("error", [KeyError("bug"), ModuleNotFoundError(name="other")])
def test_unexpected_error_propagates_with_its_traceback(run_command, error):
    run_command.side_effect = error
    with pytest.raises(type(error)):
        cli.main(["score"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required: JOB"),
        (["ingest"], "required: --input"),
        (["score", "--verbose"], "unrecognized arguments: --verbose"),
        (["study", "--only", "everything"], "invalid choice: 'everything'"),
        (["demo", "--records=999"], "--records: must be an integer of at least 1000, got '999'"),
        (["score", "--warehouse="], "Setting warehouse is invalid"),
        (["fit", "--config=missing.yaml"], "Cannot read the settings file missing.yaml"),
    ],
)
def test_invalid_usage_exits_with_status_2(run_command, capsys, arguments, message):
    with pytest.raises(SystemExit, match=message) as raised:
        cli.main(arguments)
    assert raised.value.code == 2
    assert message in capsys.readouterr().err
    run_command.assert_not_called()


def test_process_reports_invalid_setting_once_and_before_importing_pyspark():
    process = run_python(
        "import sys; sys.modules['pyspark'] = None\n"  # makes the import fail
        "from shiftm3.cli import main; main(['fit', '--set=screen.prio=1'])"
    )
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr == "shiftm3: Unknown setting screen.prio. Did you mean screen.prior?\n"


def test_only_training_and_evaluation_commands_import_torch_or_matplotlib():
    excluded = {"demo", "fit", "train", "evaluate", "study"}
    handlers = [command.handler for command in COMMANDS if command.name not in excluded]
    process = run_python(
        f"import pkgutil, sys; list(map(pkgutil.resolve_name, {handlers}))\n"
        "print(sorted({'matplotlib', 'pyspark', 'torch'} & set(sys.modules)))"
    )
    assert process.stdout == "['pyspark']\n", process.stderr


def test_output_contains_no_control_characters_and_ignores_markup(capsys):
    print_message("a\x1b[2Jb\nc")
    print_table("Title", ["[red]name", "empty"], [("[bold]x\x07y", None)])
    output = capsys.readouterr().out
    assert output.startswith("a [2Jb\nc\n")
    assert output.split()[3:6] == ["Title", "[red]name", "empty"]
    assert output.split()[-2:] == ["[bold]x", "y"]
