"""./spark-submit.sh on a standalone cluster, with a packed environment and a Hive metastore."""

import sys
from contextlib import ExitStack

import pytest

from shiftm3.spark.installation import get_spark_home
from tests.support.paths import ROOT
from tests.support.processes import (
    NO_SILENCE_ALERT_OPTIONS,
    SHORT_FIT_OPTIONS,
    append_records,
    find_free_port,
    read_run_summaries,
    read_table,
    wait_until,
)

pytestmark = pytest.mark.slow

# Runs in each executor's Python. The first task that imports the model kills its executor's JVM.
KILL_EXECUTOR_ONCE = """
import os, signal, sys
executor_pid = os.getppid()

def kill_executor_once(event, arguments):
    if event == "import" and arguments[0].startswith("shiftm3.model."):
        try:
            with open(os.path.dirname(__file__) + "/killed", "x") as marker:
                print(sys.executable, sys.modules["shiftm3"].__file__, sep="\\n", file=marker)
        except FileExistsError:
            return
        os.kill(executor_pid, signal.SIGKILL)
        os._exit(1)

sys.addaudithook(kill_executor_once)
"""


@pytest.fixture
def master_url(environment):
    """Start a master and two workers with one core each."""
    port = find_free_port()
    url = f"spark://127.0.0.1:{port}"
    with ExitStack() as daemons:

        def start_daemon(class_name, ready_message, *options):
            command = [
                get_spark_home() / "bin/spark-class",
                f"org.apache.spark.deploy.{class_name}",
            ]
            daemon = daemons.enter_context(
                environment.start(
                    *(*command, "--host", "127.0.0.1", "--webui-port", 0, *options),
                    SPARK_HOME=get_spark_home(),
                    SPARK_SCALA_VERSION="2.13",
                    SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1",
                    SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=false",
                )
            )
            wait_until(lambda: ready_message in daemon.log.read_text(), daemon)

        start_daemon("master.Master", "ALIVE", "--port", port)
        for name in ("worker-1", "worker-2"):
            options = ["--cores", 1, "--memory", "2g", "--work-dir", environment.directory / name]
            start_daemon("worker.Worker", "Successfully registered", *options, url)
        yield url


def test_cluster_fits_and_scores_in_catalog_and_recovers_from_killed_executor(
    environment, master_url
):
    directory = environment.directory
    archive = directory / "environment.tar.gz"
    environment.run(
        "make", "-C", ROOT, "-o", ".venv/.local", "environment", f"ENVIRONMENT={archive}"
    )
    environment.write_spark_defaults(
        {
            "spark.master": master_url,
            "spark.submit.deployMode": "cluster",  # the script overrides it
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.catalogImplementation": "hive",
            "spark.sql.warehouse.dir": directory / "hive",
            "spark.sql.shuffle.partitions": 2,
            "spark.databricks.delta.snapshotPartitions": 1,
            "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        }
    )
    record_ids = append_records(directory / "source", 1000, seed=1)
    options = ["--warehouse", "spark_catalog.screen", "--set", "source.table=./source"]
    options += ["--environment", archive]
    script, variables = ROOT / "spark-submit.sh", {"PYSPARK_DRIVER_PYTHON": sys.executable}
    environment.run(script, "fit", *options, *SHORT_FIT_OPTIONS, **variables)

    hook_directory = directory / "hook"
    hook_directory.mkdir()
    (hook_directory / "sitecustomize.py").write_text(KILL_EXECUTOR_ONCE)
    options += ["--conf", f"spark.executorEnv.PYTHONPATH={hook_directory}"]
    output = environment.run(script, "score", *options, *NO_SILENCE_ALERT_OPTIONS, **variables)

    assert "WARNING" not in output
    executor_python, package_file = (hook_directory / "killed").read_text().splitlines()
    assert executor_python.endswith("/environment/bin/python")
    assert ".zip/shiftm3/" in package_file
    # For the second application, each worker started an executor, and one started a replacement.
    applications = [max(worker.iterdir()) for worker in directory.glob("worker-?")]
    assert sorted(len(list(application.iterdir())) for application in applications) == [1, 2]

    warehouse = directory / "hive/screen.db"
    assert read_run_summaries(warehouse) == [("ok", "full", 1000)]
    scores = read_table(warehouse / "scores", "record_id")
    assert list(scores.record_id) == sorted(record_ids)
    assert scores.conflict_score.notna().all()
    flagged_ids = scores.record_id[scores.status == "flagged"]
    assert list(read_table(warehouse / "flags", "record_id").record_id) == list(flagged_ids)
