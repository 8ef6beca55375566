"""The JVM options and the Spark properties that are added to the user's."""

import pytest

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import PlatformError, UsageError
from shiftm3.spark.driver import build_session_properties
from shiftm3.spark.installation import require_compatible_java
from shiftm3.spark.launch import ENVIRONMENT_PROPERTY, build_launch_options

DEFAULT_JAVA_OPTIONS = {
    "-XX:+UseG1GC": "-XX:+UseParallelGC",
    "-XX:Tier4CompileThreshold=1": "-XX:Tier4InvocationThreshold",
    "-Dlog4j.configurationFile=user.xml": "-Dlog4j2.configurationFile",
}


def build_java_options(*arguments):
    return build_launch_options(SparkSettings(), arguments).variables["SPARK_SUBMIT_OPTS"]


@pytest.mark.parametrize("user_option", DEFAULT_JAVA_OPTIONS)
@pytest.mark.parametrize("source", ["argument", "variable", "defaults", "properties file"])
def test_user_java_option_replaces_only_its_own_default(
    spark_home, monkeypatch, source, user_option
):
    file = spark_home / "conf" / ("spark-defaults.conf" if source == "defaults" else "my job.conf")
    file.write_text(f"spark.driver.extraJavaOptions {user_option}\n")
    if source == "variable":
        monkeypatch.setenv("JAVA_TOOL_OPTIONS", user_option)
    arguments = {
        "argument": ["--driver-java-options", user_option],
        "properties file": [f"--properties-file={file}"],
    }
    java_options = build_java_options(*arguments.get(source, []))
    omitted = [default for default in DEFAULT_JAVA_OPTIONS.values() if default not in java_options]
    assert omitted == [DEFAULT_JAVA_OPTIONS[user_option]]


def test_comments_and_executor_options_do_not_affect_driver_options(spark_home):
    (spark_home / "conf/spark-defaults.conf").write_text(
        "# spark.driver.extraJavaOptions -XX:+UseZGC\nspark.executor.extraJavaOptions -XX:+UseG1GC\n"
    )
    assert "-XX:+UseParallelGC" in build_java_options()


@pytest.mark.parametrize(
    ("file_name", "is_replaced"),
    [("log4j2.properties", False), ("log4j2.properties.template", True)],
)
def test_user_log4j_file_is_kept(spark_home, file_name, is_replaced):
    (spark_home / "conf" / file_name).touch()
    assert ("-Dlog4j2.configurationFile" in build_java_options()) == is_replaced


@pytest.mark.usefixtures("spark_home")
def test_only_explicit_settings_become_properties():
    default_options = build_launch_options(SparkSettings(), [])
    assert default_options.variables["SPARK_DRIVER_MEMORY"] == "4g"
    assert not {"spark.master", "spark.driver.memory"} & default_options.properties.keys()

    properties = build_launch_options(
        SparkSettings(master="yarn", driver_memory="4g"), []
    ).properties
    assert (properties["spark.master"], properties["spark.driver.memory"]) == ("yarn", "4g")


def test_user_properties_are_kept_and_their_lists_extended():
    properties = build_session_properties(
        {
            "spark.app.name": "nightly",
            "spark.driver.maxResultSize": "2g",
            "spark.sql.extensions": "a.First, a.Second",
        }
    )
    assert not {"spark.app.name", "spark.driver.maxResultSize"} & properties.keys()
    expected = "a.First,a.Second,io.delta.sql.DeltaSparkSessionExtension"
    assert properties["spark.sql.extensions"] == expected


@pytest.mark.parametrize(
    ("master", "expected_host"),
    [("local", "127.0.0.1"), ("local[*, 4]", "127.0.0.1"), ("local-cluster[2,1,512]", None)],
)
def test_only_local_driver_binds_to_loopback(master, expected_host):
    assert (
        build_session_properties({"spark.master": master}).get("spark.driver.host") == expected_host
    )


@pytest.mark.parametrize(
    ("master", "key"), [("spark://m:7077", "spark.archives"), ("yarn", "spark.yarn.dist.archives")]
)
def test_environment_archive_is_appended_and_selects_executor_python(master, key):
    properties = build_session_properties(
        {"spark.master": master, key: "user.zip", ENVIRONMENT_PROPERTY: "file:///e.tar.gz"}
    )
    assert properties[key] == "user.zip,file:///e.tar.gz#environment"
    assert properties["spark.pyspark.python"] == "./environment/bin/python"


def test_environment_archive_requires_cluster():
    with pytest.raises(UsageError, match="--master"):
        build_session_properties(
            {"spark.master": "local[2]", ENVIRONMENT_PROPERTY: "file:///e.zip"}
        )


@pytest.mark.parametrize(
    "user_properties",
    [
        {"spark.master": "yarn", "spark.submit.deployMode": "cluster"},
        {"spark.submit.deployMode": "client", "spark.kubernetes.submitInDriver": "true"},
    ],
)
def test_driver_rejects_cluster_deploy_mode(user_properties):
    with pytest.raises(UsageError, match="Use --deploy-mode client"):
        build_session_properties(user_properties)


def test_java_25_requires_spark_4_2():
    require_compatible_java(21, "4.0.1")
    require_compatible_java(25, "4.2.0")
    with pytest.raises(PlatformError, match=r"Spark 4\.1\.1 does not run on Java 25"):
        require_compatible_java(25, "4.1.1")
