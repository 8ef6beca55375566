"""Run shiftm3 in subprocesses outside the checkout, and read and write its tables without Spark."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.synthetic.generator import generate_records

BIN_DIRECTORY = Path(sys.executable).parent
TIMEOUT_SECONDS = 900  # after this, a process is considered hung
SHORT_FIT_OPTIONS = ["--set", "model.overrides.epochs=3"]
NO_SILENCE_ALERT_OPTIONS = ["--set", "screen.max_silent_days=null"]
_EXCLUDED_VARIABLE_PREFIXES = ("PYSPARK_", "PYTHONPATH", "SPARK_")


class SubprocessEnvironment:
    """A working directory, and environment variables without the test run's own Spark settings."""

    def __init__(self, directory):
        self.directory = directory
        self.conf_directory = directory / "spark-conf"
        self.conf_directory.mkdir()
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_EXCLUDED_VARIABLE_PREFIXES)
        }
        self.variables |= {
            "PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
            "SPARK_CONF_DIR": str(self.conf_directory),
            "SPARK_LOCAL_DIRS": str(directory),  # a killed Spark leaves its temporary files
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
        }
        self._process_count = 0

    def write_spark_defaults(self, properties):
        lines = (f"{key} {value}\n" for key, value in properties.items())
        (self.conf_directory / "spark-defaults.conf").write_text("".join(lines))

    @contextmanager
    def start(self, *command, **variables):
        """Yield a process whose output goes to `process.log`. Kill it and its children on exit."""
        self._process_count += 1
        log = self.directory / f"{self._process_count}-{Path(command[0]).name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.directory,
                env=self.variables | {name: str(value) for name, value in variables.items()},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.log = log
        try:
            yield process
        finally:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()  # Spark's Python workers leave the process group
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def run(self, *command, exit_status=0, **variables):
        """Assert that `command` exits with `exit_status`, and return its stdout and stderr."""
        with self.start(*command, **variables) as process:
            actual_status = process.wait(TIMEOUT_SECONDS)
        output = process.log.read_text()
        assert actual_status == exit_status, f"exit status {actual_status}\n{output[-6000:]}"
        return output


def wait_until(condition, process):
    """Poll `condition` until it is true. Fail if `process` exits first."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert process.poll() is None, process.log.read_text()[-6000:]
        assert time.monotonic() < deadline, process.log.read_text()[-6000:]
        time.sleep(0.1)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def append_records(table_directory, record_count, *, seed, null_report_count=0):
    """Append generated records, the first `null_report_count` without a report. Return their ids."""
    rows = generate_records(record_count, seed=seed).select(RECORDS.names).to_pandas()
    rows["record_id"] = f"{seed}-" + rows.record_id
    rows["event_time"] = rows.event_time.dt.tz_localize(None).dt.tz_localize("UTC")
    rows.loc[rows.index[:null_report_count], "report"] = None
    table = pa.Table.from_pandas(rows, preserve_index=False)
    write_deltalake(table_directory, table, mode="append", configuration=dict(RECORDS.properties))
    return list(rows.record_id)


def read_table(table_directory, sort_column):
    rows = DeltaTable(table_directory).to_pandas(engine="datafusion")
    return rows.sort_values(sort_column, ignore_index=True)


def read_run_summaries(warehouse_directory):
    """Return (status, method, records_scored) for each run, oldest first."""
    runs = read_table(warehouse_directory / "runs", "run_id")
    return list(zip(runs.status, runs.method, runs.records_scored, strict=True))
