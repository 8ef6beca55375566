import pytest

from shiftm3.config.settings import SparkSettings
from shiftm3.spark.session import open_session
from shiftm3.storage.warehouse import Warehouse

# Planning and code generation dominate queries on test-sized tables. tests/deployment runs the jobs
# with the production settings.
SMALL_TABLE_SETTINGS = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.ui.explainMode": "simple",
    "spark.databricks.delta.allFilesInCrc.enabled": "true",
}


@pytest.fixture(scope="session")
def spark():
    with open_session(SparkSettings(master="local[2]", driver_memory="3g")) as session:
        for key, value in SMALL_TABLE_SETTINGS.items():
            session.conf.set(key, value)
        yield session


@pytest.fixture
def warehouse(spark, tmp_path):
    return Warehouse(spark, str(tmp_path / "warehouse"))
