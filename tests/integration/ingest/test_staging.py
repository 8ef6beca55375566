import time
from dataclasses import replace

import pytest

from shiftm3.schema.table import TableSchema
from shiftm3.spark.capabilities import get_capabilities
from shiftm3.storage import staging
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.staging import remove_stale_staging, stage_rows
from shiftm3.storage.warehouse import Warehouse
from tests.support.readers import write_files

FORMAT_1_NAME = "_ingest_" + "0a" * 16
EXPIRED_NAME = "_ingest_1700000000_ab"
SCHEMA = TableSchema("rows", "Test rows.", [("id", "bigint", "A number")])


def list_data_directories(directory):
    return {path.relative_to(directory).parts[0] for path in directory.rglob("*.parquet")}


def test_local_staging_is_removed_unless_ingest_is_running(warehouse):
    remove_stale_staging(warehouse)  # the directory does not exist yet
    names = {FORMAT_1_NAME, f"_ingest_{int(time.time())}_ab", "records"}
    directory = warehouse.location.local_directory
    write_files(directory, {f"{name}/_temporary/0/a.parquet": "text" for name in names})
    with acquire_lock(warehouse, staging.INGEST_LOCK):
        remove_stale_staging(warehouse)
    assert list_data_directories(directory) == names
    remove_stale_staging(warehouse)
    assert list_data_directories(directory) == {"records"}


@pytest.mark.parametrize("has_context", [True, False], ids=["classic", "connect"])
def test_staging_behind_uri_is_removed_by_age(
    spark, tmp_path, remote_uri, has_context, monkeypatch
):
    capabilities = replace(get_capabilities(spark), has_spark_context=has_context)
    monkeypatch.setattr(staging, "get_capabilities", lambda _: capabilities)
    warehouse = Warehouse(spark, remote_uri)
    stale_directories = (
        FORMAT_1_NAME,
        f"{EXPIRED_NAME}/_temporary/0/task_1",
        f"{EXPIRED_NAME}c/_temporary/0/_temporary/attempt_1",
    )
    write_files(tmp_path, {f"{name}/a.parquet": "text" for name in stale_directories})
    with stage_rows(warehouse, spark.range(3), SCHEMA) as rows:
        remove_stale_staging(warehouse)
        assert len(list_data_directories(tmp_path)) == 1
        assert rows.count() == 3
    assert list_data_directories(tmp_path) == set()


def test_staging_in_catalog_is_removed_by_age(spark, catalog_location):
    running_name = f"_ingest_{int(time.time())}_ab"
    for name in (FORMAT_1_NAME, EXPIRED_NAME, running_name):
        spark.sql(f"CREATE TABLE {catalog_location}.{name} (id bigint) USING parquet")
    remove_stale_staging(Warehouse(spark, catalog_location))
    remove_stale_staging(Warehouse(spark, "spark_catalog.absent"))
    tables = spark.sql(f"SHOW TABLES IN {catalog_location}").where("NOT isTemporary").collect()
    assert [table.tableName for table in tables] == [running_name]
