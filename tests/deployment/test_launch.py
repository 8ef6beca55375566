"""How a real JVM starts: the precedence of options, startup failures and exit statuses."""

import json
import sys

import pytest

from shiftm3.spark.delta_jars import get_delta_coordinate
from shiftm3.spark.installation import get_spark_submit_path, get_spark_version
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

PRINT_PROPERTIES = """
import json
from shiftm3.config.settings import SparkSettings
from shiftm3.spark.session import open_session

with open_session(SparkSettings(master="local[1]")) as spark:
    heap_bytes = spark._jvm.Runtime.getRuntime().maxMemory()
    print(json.dumps(spark.conf.getAll | {"heap_bytes": heap_bytes}))
"""


@pytest.fixture(autouse=True)
def _use_checkout(environment):
    environment.variables["PYTHONPATH"] = str(ROOT)


def test_user_properties_outrank_defaults_but_not_settings_or_required_properties(environment):
    environment.write_spark_defaults(
        {
            "spark.master": "local[3]",
            "spark.driver.memory": "640m",
            "spark.driver.extraJavaOptions": "-XX:+UseG1GC",
            "spark.sql.shuffle.partitions": 7,
            "spark.sql.files.ignoreCorruptFiles": "true",
        }
    )
    properties = json.loads(
        environment.run(sys.executable, "-c", PRINT_PROPERTIES)
    )  # no other output
    assert properties["spark.master"] == "local[1]"
    assert properties["heap_bytes"] == 640 << 20
    assert properties["spark.sql.shuffle.partitions"] == "7"
    assert properties["spark.sql.files.ignoreCorruptFiles"] == "false"


def test_failed_jar_download_reports_resolver_reason_and_exits_with_1(environment):
    ivy_settings = environment.directory / "ivysettings.xml"
    ivy_settings.write_text(
        '<ivysettings><settings defaultResolver="empty"/><resolvers><filesystem name="empty">'
        f'<artifact pattern="{environment.directory}/repository/[artifact].[ext]"/>'
        "</filesystem></resolvers></ivysettings>"
    )
    environment.write_spark_defaults({"spark.jars.ivySettings": ivy_settings})
    output = environment.run(
        ROOT / "spark-submit.sh", "status", XDG_CACHE_HOME=environment.directory, exit_status=1
    )
    group, artifact, version = get_delta_coordinate(get_spark_version()).split(":")
    assert f"unresolved dependency: {group}#{artifact};{version}: not found" in output
    assert "Traceback" not in output


def test_plain_spark_submit_exits_with_2_on_invalid_setting(environment):
    command = [get_spark_submit_path(), ROOT / "jobs/score.py", "--set", "screen.prio=0.1"]
    assert "screen.prior" in environment.run(*command, exit_status=2)
