"""Create a Spark session with Delta, in the JVM of spark-submit or in a new one.

Delta's jars and the package are added after the JVM has read the user's properties. `shiftm3`,
`spark-submit.sh` and a plain `spark-submit` therefore share this code.
"""

import os
import shlex

from py4j.java_gateway import JavaGateway, JVMView
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import PlatformError, UsageError
from shiftm3.spark.capabilities import is_local_master
from shiftm3.spark.delta_jars import get_delta_jars, require_matching_jar
from shiftm3.spark.installation import JAVA_REQUIREMENT, get_spark_version, require_compatible_java
from shiftm3.spark.launch import (
    ENVIRONMENT_PROPERTY,
    Properties,
    build_cluster_mode_error,
    build_launch_options,
    get_log4j_uri,
    has_log4j_file,
    open_stderr_filter,
)
from shiftm3.spark.packaging import build_package_zip

PANDAS_WARNING = "PySpark does not yet fully support pandas"
_DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
_LOG4J_FILE_KEYS = {"log4j2.configurationFile", "log4j.configurationFile", "log4j.configuration"}

_gateway: JavaGateway | None = None  # PySpark keeps one JVM per process, even after a session stops


def create_session(settings: SparkSettings) -> SparkSession:
    """Return a new session that has the user's properties, Delta and the package."""
    global _gateway
    gateway = _gateway = _gateway or _connect_to_jvm(settings)
    jvm = gateway.jvm
    user_properties = dict(jvm.java.lang.System.getProperties())  # spark-submit stores them here
    require_compatible_java(int(user_properties["java.specification.version"]), get_spark_version())
    if not has_log4j_file() and _LOG4J_FILE_KEYS.isdisjoint(user_properties):
        _configure_log4j(jvm)

    properties = build_session_properties(user_properties)
    if jar_uris := _load_delta(jvm, settings):
        properties |= _extend_list(user_properties, "spark.jars", *jar_uris)
    if python := (user_properties | properties).get("spark.pyspark.python"):
        os.environ["PYSPARK_PYTHON"] = python  # SparkContext reads only the variable

    context = SparkContext(conf=SparkConf().setAll(list(properties.items())), gateway=gateway)
    is_shipped = "shiftm3" in user_properties.get("spark.submit.pyFiles", "")
    if not is_local_master(context.master) and not is_shipped:
        context.addPyFile(str(build_package_zip()))
    return SparkSession.builder.getOrCreate()


def build_session_properties(user_properties: Properties) -> Properties:
    """Return the defaults that `user_properties` lacks, and its lists with our items appended."""
    deploy_mode = user_properties.get("spark.submit.deployMode")
    if deploy_mode == "cluster" or "spark.kubernetes.submitInDriver" in user_properties:
        raise build_cluster_mode_error()

    defaults = {
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.driver.maxResultSize": "0",  # the model settings limit what is collected
        "spark.sql.codegen.cache.maxEntries": "1000",  # or a run recompiles Delta's queries
    }
    if is_local_master(user_properties.get("spark.master", "local")):
        # A local job does not need to listen on the network.
        defaults |= {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    properties = {key: value for key, value in defaults.items() if key not in user_properties}
    if user_properties.get("spark.app.name", "pyspark-shell") == "pyspark-shell":
        properties["spark.app.name"] = "shiftm3"
    return (
        properties
        | _extend_list(user_properties, "spark.sql.extensions", _DELTA_EXTENSION)
        | _extend_list(
            user_properties, "spark.executorEnv.PYTHONWARNINGS", f"ignore:{PANDAS_WARNING}"
        )
        | _build_environment_properties(user_properties)
    )


def _build_environment_properties(user_properties: Properties) -> Properties:
    """Return the properties that run the executors in the archive of `--environment`."""
    if not (archive_uri := user_properties.get(ENVIRONMENT_PROPERTY)):
        return {}
    master = user_properties.get("spark.master", "local")
    if is_local_master(master):
        raise UsageError(
            f"--environment requires a cluster, but the master is {master}. Pass --master."
        )
    key = "spark.yarn.dist.archives" if master == "yarn" else "spark.archives"
    archives = _extend_list(user_properties, key, f"{archive_uri}#environment")
    return archives | {"spark.pyspark.python": "./environment/bin/python"}


def _extend_list(properties: Properties, key: str, *items: str) -> Properties:
    """Return the comma-separated property `key` with `items` appended, without duplicates."""
    existing_items = [item.strip() for item in properties.get(key, "").split(",")]
    return {key: ",".join(dict.fromkeys(filter(None, [*existing_items, *items])))}


def _connect_to_jvm(settings: SparkSettings) -> JavaGateway:
    """Return a gateway to the JVM of the spark-submit that runs this process, or to a new JVM."""
    if "PYSPARK_GATEWAY_PORT" in os.environ:
        return launch_gateway()
    options = build_launch_options(settings, shlex.split(os.getenv("PYSPARK_SUBMIT_ARGS", "")))
    os.environ.update(options.variables)
    conf = SparkConf(loadDefaults=False).setAll(list(options.properties.items()))
    try:
        with open_stderr_filter() as stderr:
            return launch_gateway(conf, {"stderr": stderr})
    except PySparkRuntimeError:
        raise PlatformError(
            f"Spark did not start, for the reason above. {JAVA_REQUIREMENT}."
        ) from None


def _configure_log4j(jvm: JVMView) -> None:
    """Replace Spark's default logging, which prints record values, with the package's."""
    jvm.org.apache.spark.SparkConf().log()  # or Spark applies its defaults later
    configurator = jvm.org.apache.logging.log4j.core.config.Configurator
    configurator.reconfigure(jvm.java.net.URI(get_log4j_uri()))


def _load_delta(jvm: JVMView, settings: SparkSettings) -> list[str]:
    """Add Delta to the driver's class path, as `--jars` does, and return the added jars' URIs."""
    class_loader = jvm.Thread.currentThread().getContextClassLoader()
    if resource := class_loader.getResource(f"{_DELTA_EXTENSION.replace('.', '/')}.class"):
        require_matching_jar(resource.toString(), get_spark_version())
        return []
    jar_uris = [jar.as_uri() for jar in get_delta_jars(settings.delta_jars)]
    for uri in jar_uris:
        class_loader.addURL(jvm.java.net.URL(uri))
    return jar_uris
