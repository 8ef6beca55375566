"""Simulated kills and elapsed time for Delta tables."""

import contextlib
import itertools
import os
from pathlib import Path

import pytest

from shiftm3.storage.table import Table


class SimulatedKill(BaseException):
    """Like a signal, it bypasses every `except Exception`, so no failure is recorded."""


@contextlib.contextmanager
def kill_before_commit(commit_index):
    """Raise SimulatedKill instead of the write with this index. Yield the written tables' names."""
    counter, written, write = itertools.count(), [], Table._retry_on_conflict

    def write_or_kill(table, action):
        if next(counter) == commit_index:
            raise SimulatedKill
        written.append(table.schema.name)
        return write(table, action)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Table, "_retry_on_conflict", write_or_kill)
        yield written


def backdate_commits(directory, days, pattern="*"):
    """Make each commit under `directory` older. Delta takes a commit's time from its log file."""
    for file in Path(directory).glob(f"**/_delta_log/{pattern}"):
        modified_at = file.stat().st_mtime_ns - days * 86_400 * 10**9
        os.utime(file, ns=(modified_at, modified_at))
