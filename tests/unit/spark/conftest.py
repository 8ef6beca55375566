import pytest

from tests.support.processes import SubprocessEnvironment


@pytest.fixture
def environment(tmp_path):
    return SubprocessEnvironment(tmp_path)


@pytest.fixture
def spark_home(tmp_path, monkeypatch):
    """An empty Spark 4.3 installation, with no user configuration and an empty cache."""
    home = tmp_path / "spark"
    for name in ("bin", "conf", "jars"):
        (home / name).mkdir(parents=True)
    (home / "jars/spark-core_2.13-4.3.0.jar").touch()
    (home / "bin/java").touch(0o755)
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("JAVA_HOME", str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("SPARK_CONF_DIR", "SPARK_SUBMIT_OPTS", "SPARK_DRIVER_MEMORY", "PYSPARK_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def write_spark_submit(spark_home):
    def write_script(body):
        script = spark_home / "bin/spark-submit"
        script.write_text(f"#!/bin/sh\n{body}\n")
        script.chmod(0o755)

    return write_script
