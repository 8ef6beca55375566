"""A Spark Connect server, with a client that rejects what Databricks serverless compute rejects."""

import shutil
import sys
import sysconfig

import pytest
from pandas.testing import assert_frame_equal

from shiftm3.spark.delta_jars import get_delta_jars
from shiftm3.spark.driver import build_session_properties
from shiftm3.spark.installation import get_spark_home, get_spark_submit_path
from tests.support.paths import ROOT
from tests.support.processes import (
    NO_SILENCE_ALERT_OPTIONS,
    SHORT_FIT_OPTIONS,
    SubprocessEnvironment,
    append_records,
    find_free_port,
    is_listening,
    read_run_summaries,
    read_table,
    wait_until,
)

pytestmark = pytest.mark.slow

SERVERLESS_CLIENT = """
import sys
from pyspark.sql.connect.conf import RuntimeConf
from pyspark.sql.connect.dataframe import DataFrame
from shiftm3.cli import main

ALLOWED_KEYS = {
    "spark.sql.shuffle.partitions",
    "spark.sql.session.timeZone",
    "spark.sql.ansi.enabled",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.legacy.timeParserPolicy",
}

def reject_call(*arguments, **options):
    raise RuntimeError("not supported on serverless compute")

def restrict_keys(method):
    def call_if_allowed(self, key, *arguments, **options):
        is_shiftm3_call = sys._getframe(1).f_globals["__name__"].startswith("shiftm3")
        if is_shiftm3_call and key not in ALLOWED_KEYS:
            reject_call()
        return method(self, key, *arguments, **options)
    return call_if_allowed

for name in ("cache", "persist", "checkpoint", "localCheckpoint"):
    setattr(DataFrame, name, reject_call)
for name in ("get", "set", "unset"):
    setattr(RuntimeConf, name, restrict_keys(getattr(RuntimeConf, name)))
main(sys.argv[1:])
"""

# Prints the error of a failed cast of MARKER: with redaction, a separator, and then without.
FAILING_CLIENT = """
import sys
from shiftm3.config.settings import SparkSettings
from shiftm3.errors import SparkJobError
from shiftm3.spark.redaction import redact_spark_errors
from shiftm3.spark.session import open_session

with open_session(SparkSettings()) as spark:
    rows = spark.createDataFrame([("MARKER",)], "report string").selectExpr("int(report)")
    try:
        with redact_spark_errors():
            rows.collect()
    except SparkJobError as error:
        print(error, "SEPARATOR", file=sys.stderr)
    try:
        rows.collect()
    except Exception:
        pass
"""


@pytest.fixture(scope="module")
def remote_url(tmp_path_factory):
    environment = SubprocessEnvironment(tmp_path_factory.mktemp("server"))
    port = find_free_port()
    properties = build_session_properties({}) | {
        "spark.master": "local[2]",
        "spark.driver.memory": "2g",
        "spark.jars": ",".join(map(str, get_delta_jars(None))),
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    options = [f"--conf={key}={value}" for key, value in properties.items()]
    options += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    # With -S, the server's Python has the dependencies but not the editable install of shiftm3.
    python = environment.directory / "server-python"
    python_path = f'PYTHONPATH="$PYTHONPATH:{sysconfig.get_path("purelib")}"'
    python.write_text(f'#!/bin/sh\n{python_path} exec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    with environment.start(
        get_spark_submit_path(), *options, PYSPARK_PYTHON=python, SPARK_HOME=get_spark_home()
    ) as server:
        wait_until(lambda: is_listening(port), server)
        yield f"sc://127.0.0.1:{port}"


def test_connect_and_plain_spark_submit_write_identical_tables(environment, remote_url):
    source, connect_warehouse, classic_warehouse = (
        environment.directory / name for name in ("source", "connect", "classic")
    )
    source_options = ["--set", f"source.table={source}"]

    def run_through_connect(*arguments):
        environment.run(
            *(sys.executable, "-c", SERVERLESS_CLIENT, *arguments),
            *("--warehouse", connect_warehouse, *source_options, *NO_SILENCE_ALERT_OPTIONS),
            SPARK_REMOTE=remote_url,
            PYTHONPATH=ROOT,
        )

    append_records(source, 1000, seed=1)
    run_through_connect("fit", *SHORT_FIT_OPTIONS)
    shutil.copytree(connect_warehouse, classic_warehouse)
    run_through_connect("score")
    append_records(source, 100, seed=2, null_report_count=1)
    run_through_connect("score")
    assert read_run_summaries(connect_warehouse) == [("ok", "full", 1000), ("ok", "feed", 100)]

    output = environment.run(
        *(get_spark_submit_path(), ROOT / "jobs/score.py"),
        *("--warehouse", classic_warehouse, *source_options, *NO_SILENCE_ALERT_OPTIONS),
        PYTHONPATH=ROOT,
    )
    assert " INFO " not in output
    assert read_run_summaries(classic_warehouse) == [("ok", "full", 1100)]
    for table_name in ("scores", "flags"):
        actual = read_table(connect_warehouse / table_name, "record_id")
        expected = read_table(classic_warehouse / table_name, "record_id")
        run_columns = ["run_id", *actual.filter(regex="_at$")]
        assert len(actual) > 0
        assert_frame_equal(
            actual.drop(columns=run_columns), expected.drop(columns=run_columns), check_exact=True
        )


def test_connect_client_logs_no_record_text(environment, remote_url):
    output = environment.run(
        *(sys.executable, "-c", FAILING_CLIENT),
        SPARK_REMOTE=remote_url,
        SPARK_CONNECT_LOG_LEVEL="error",
        PYTHONPATH=ROOT,
    )
    redacted_output, unredacted_output = output.split("SEPARATOR")
    assert "CAST_INVALID_INPUT" in redacted_output
    assert "MARKER" not in redacted_output
    assert "MARKER" in unredacted_output
