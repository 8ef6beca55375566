import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from pyspark.errors import AnalysisException

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import ConcurrentRunError, PlatformError
from shiftm3.schema.table import TableSchema
from shiftm3.spark.session import open_session
from shiftm3.storage import readable_table
from shiftm3.storage.readable_table import ReadableTable
from shiftm3.storage.warehouse import Warehouse
from tests.support.frames import assert_rows

NOTES = TableSchema(
    "notes",
    "A patient's notes",
    [("id", "string", "The id"), ("note", "string", "The note's text"), ("run", "int", "The run")],
    statistics=["run"],
)


@pytest.fixture(params=["directory", "catalog"])
def any_warehouse(request, spark, tmp_path):
    if request.param == "directory":
        yield Warehouse(spark, str(tmp_path / "a {b} c"))
        return
    spark.sql(f"CREATE SCHEMA tables LOCATION '{tmp_path}'")
    yield Warehouse(spark, "spark_catalog.tables")
    spark.sql("DROP SCHEMA tables CASCADE")


def test_first_write_creates_table_without_text_statistics(spark, any_warehouse, tmp_path):
    table = any_warehouse[NOTES]
    assert not table.exists()

    table.overwrite(spark.createDataFrame([("a", "MARKER", 1), ("b", None, 1)], NOTES.ddl))
    update = spark.createDataFrame([("b", "new", 2)], NOTES.ddl)
    table.merge(update, "t.id = s.id", "WHEN MATCHED THEN UPDATE SET *")

    assert_rows(table.read(), NOTES.ddl, ("a", "MARKER", 1), ("b", "new", 2))
    assert table.read().schema["note"].metadata["comment"] == "The note's text"
    log = "".join(file.read_text() for file in tmp_path.rglob("_delta_log/*.json"))
    added = [json.loads(line)["add"] for line in log.splitlines() if line.startswith('{"add"')]
    assert {key for add in added for key in json.loads(add["stats"])["minValues"]} == {"run"}
    assert "MARKER" not in log


def test_overwrite_replaces_all_partitions_under_dynamic_mode(spark, any_warehouse):
    table = any_warehouse[replace(NOTES, partitioned_by="id")]
    table.append(spark.createDataFrame([("a", "old", 1), ("b", "old", 1)], NOTES.ddl))

    before = spark.conf.get("spark.sql.sources.partitionOverwriteMode")
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    with open_session(SparkSettings()):
        table.overwrite(spark.createDataFrame([("b", None, 2)], NOTES.ddl))
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", before)

    assert_rows(table.read(), NOTES.ddl, ("b", None, 2))


def test_table_gains_column_in_the_middle_of_its_definition(spark, any_warehouse):
    old_table = any_warehouse[replace(NOTES, columns=[NOTES.columns[0], NOTES.columns[2]])]
    old_table.append(old_table.create_dataframe([{"id": "a", "run": 1}]))
    table = any_warehouse[NOTES]
    for _ in range(2):
        table.add_missing_columns()
    table.append(spark.createDataFrame([("b", "7", 2)], NOTES.ddl))
    assert_rows(table.read(), NOTES.ddl, ("a", None, 1), ("b", "7", 2))


@pytest.mark.parametrize("operation", ["OPTIMIZE", "DELETE FROM"])
def test_conflict_is_retried_only_after_maintenance(spark, warehouse, operation):
    table = warehouse[NOTES]
    table.append(spark.createDataFrame([("a", "old", 1), ("b", None, 1)], NOTES.ddl).repartition(2))
    table.append(table.create_dataframe([{"id": "c"}]))
    delta_log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(
        spark._jsparkSession, table.location.path
    )
    attempts = []

    def write_after_reading_table():
        """Commit a transaction that read every file before the other job's commit."""
        transaction = delta_log.startTransaction()
        transaction.readWholeTable()
        files = transaction.filterFiles()
        if not attempts:
            spark.sql(f"{operation} {table.location.sql}").collect()
        attempts.append(True)
        operations = spark._jvm.org.apache.spark.sql.delta
        transaction.commit(
            files, getattr(getattr(operations, "DeltaOperations$ManualUpdate$"), "MODULE$")
        )

    if operation == "OPTIMIZE":
        table._retry_on_conflict(write_after_reading_table)
        assert len(attempts) == 2
    else:
        with pytest.raises(ConcurrentRunError):
            table._retry_on_conflict(write_after_reading_table)
        assert len(attempts) == 1


def test_databricks_error_for_plain_directory_means_no_table(warehouse, monkeypatch):
    def fail(*_):
        raise AnalysisException("[DELTA_MISSING_TRANSACTION_LOG] Incompatible format detected.")

    monkeypatch.setattr(ReadableTable, "read", fail)
    assert not warehouse[NOTES].exists()


def test_unlistable_local_table_is_an_error_rather_than_missing(warehouse, monkeypatch):
    def deny_permission(path):  # file modes do not apply to root
        raise PermissionError(path)

    monkeypatch.setattr(readable_table, "os", SimpleNamespace(scandir=deny_permission))
    with pytest.raises(PermissionError):
        warehouse[NOTES].exists()


def test_refusal_by_open_source_unity_catalog_is_explained(spark, monkeypatch):
    monkeypatch.setattr(ReadableTable, "exists", lambda _: False)
    spark.conf.set("spark.sql.catalog.unity", "io.unitycatalog.spark.UCSingleCatalog")
    try:
        with pytest.raises(PlatformError, match=r"deletion vectors and block VACUUM.*directory"):
            Warehouse(spark, "unity.screen")[NOTES].create()
    finally:
        spark.conf.unset("spark.sql.catalog.unity")
