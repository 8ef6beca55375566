"""Run the command line in the test process."""

import contextlib
import io

import pytest

from shiftm3.cli import main


def run_cli(warehouse, *arguments, overrides=()):
    """Run a job on `warehouse`; each of `overrides` is a `key=value` for --set."""
    options = [f"--set={override}" for override in overrides]
    main([*map(str, arguments), f"--warehouse={warehouse.location}", *options])


def run_failing_cli(warehouse, *arguments, overrides=(), exit_status=1):
    """Assert that the job exits with `exit_status`, and return what it printed to stderr."""
    with contextlib.redirect_stderr(io.StringIO()) as stderr, pytest.raises(SystemExit) as raised:
        run_cli(warehouse, *arguments, overrides=overrides)
    assert raised.value.code == exit_status, stderr.getvalue()
    return stderr.getvalue()
