import tarfile

import pytest
from deltalake import DeltaTable, QueryBuilder

from shiftm3.config.settings import Settings
from shiftm3.schema.fields import OPTIONAL_FIELDS
from shiftm3.schema.tables.review import REVIEWS
from shiftm3.schema.tables.score import FLAGS
from shiftm3.storage.migrations.canonical_ids import canonicalize_stored_ids
from shiftm3.storage.table import Table
from shiftm3.storage.warehouse import Warehouse
from tests.support.paths import ROOT
from tests.support.readers import write_files

FILE_ID_SETTING = "source.columns.record_id=[_file, ID]"


def read_ids(directory):
    """Return the sorted values of each id column, by table and column, without Spark."""
    ids = {}
    for log in directory.glob("*/_delta_log"):
        table = DeltaTable(log.parent)
        for field in table.schema().fields:
            if field.name.endswith("record_id") or field.name == "donor_id":
                query = QueryBuilder().register("t", table).execute(f"SELECT {field.name} FROM t")
                values = query.read_all()[field.name].to_pylist()
                ids[log.parent.name, field.name] = sorted(filter(None, values))
    return ids


def list_commits(directory):
    return sorted(directory.glob("*/_delta_log/*.json"))


def test_format_1_ids_are_migrated_and_ingest_then_adds_no_record(ingest, spark, tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/format_1.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    directory, inputs = tmp_path / "warehouse", tmp_path / "inputs"
    warehouse, stored_ids = Warehouse(spark, str(directory)), read_ids(directory)
    assert {"11154.0000000000", "export.csv|1"} <= set(stored_ids["reviews", "record_id"])

    canonicalize_stored_ids(warehouse, Settings())
    assert read_ids(directory) == {
        column: sorted(value.removesuffix(".0000000000") for value in values)
        for column, values in stored_ids.items()
    }
    assert DeltaTable(directory / "reviews").metadata().configuration["delta.appendOnly"] == "true"

    assert "0 new, 0 replaced, 990 unchanged" in ingest(warehouse, inputs / "*.parquet")
    # Its only id is not stored, so only the stored ids show that the plain name is in use.
    other = write_files(tmp_path / "other", {"export.csv": "ID,interpretation,report\n11,a,b\n"})
    write_files(other, {"2/export.csv": "ID,interpretation,report\n1,a,b\n"})
    unmapped = [f"source.columns.{field}=null" for field in OPTIONAL_FIELDS]
    assert "2 new, 0 replaced" in ingest(warehouse, other, FILE_ID_SETTING, *unmapped)
    assert "0 new, 0 replaced, 10 unchanged" in ingest(
        warehouse, inputs / "export.csv", FILE_ID_SETTING
    )
    assert {"export.csv/2|1", "export.csv/3|11"} < set(read_ids(directory)["records", "record_id"])


def test_migration_of_source_table_ids_recovers_after_kill(warehouse, monkeypatch):
    """There is no `records` table, and two spellings of the id 5 are stored."""
    stored_ids = [" 7 ", "north |8.0", "5", "5.0", "NA", "1.10"]
    decision = {"content_hash": "0", "decision": "confirmed", "related_record_id": " 7 "}
    for table in (warehouse[FLAGS], warehouse[REVIEWS]):
        table.append(table.create_dataframe(decision | {"record_id": id_} for id_ in stored_ids))
    directory, merge = warehouse.location.local_directory, Table.merge

    def merge_and_kill(*arguments):
        merge(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Table, "merge", merge_and_kill)
        for _ in range(3):  # one for each column that changes
            with pytest.raises(KeyboardInterrupt):
                canonicalize_stored_ids(warehouse, Settings())
    canonicalize_stored_ids(warehouse, Settings())
    assert read_ids(directory) == {
        ("flags", "record_id"): ["1.10", "5", "5.0", "7", "NA", "north|8"],
        ("flags", "related_record_id"): ["7"] * 6,
        ("reviews", "record_id"): ["1.10", "5", "5", "7", "NA", "north|8"],
    }
    assert DeltaTable(directory / "reviews").metadata().configuration["delta.appendOnly"] == "true"

    commits = list_commits(directory)
    canonicalize_stored_ids(warehouse, Settings())
    assert list_commits(directory) == commits
