import pytest

from shiftm3.commands.ingest import run_ingest
from shiftm3.config.settings import load_settings


@pytest.fixture
def ingest(capsys):
    """A function that runs `ingest` with `key=value` overrides, and returns its output."""

    def run_job(warehouse, path, *overrides):
        run_ingest(warehouse, load_settings(None, overrides), str(path))
        return capsys.readouterr().out

    return run_job


@pytest.fixture
def remote_uri(spark, tmp_path):
    """A URI for `tmp_path` that only Spark can open, through Hadoop's mount table."""
    mount_table = tmp_path.name.replace("_", "")  # Hadoop caches a file system by its authority
    key = f"fs.viewfs.mounttable.{mount_table}.link./data"
    spark.conf.set(key, tmp_path.as_uri())
    yield f"viewfs://{mount_table}/data"
    spark.conf.unset(key)


@pytest.fixture
def catalog_location(spark, tmp_path):
    spark.sql(f"CREATE SCHEMA ingested LOCATION '{tmp_path}/catalog'")
    yield "spark_catalog.ingested"
    spark.sql("DROP SCHEMA ingested CASCADE")
