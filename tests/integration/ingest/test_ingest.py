import pytest
from chispa import assert_df_equality
from scipy.io import savemat

from shiftm3.errors import ConcurrentRunError, InputError
from shiftm3.pipelines.ingest import upsert
from shiftm3.schema.tables.ingest import RECORDS, REJECTS
from shiftm3.storage.locks import acquire_lock
from shiftm3.storage.warehouse import Warehouse
from tests.support.readers import write_files

HEADER = "record_id,interpretation,report\n"


def assert_rows(table, columns, rows):
    expected = table.spark.createDataFrame(rows, ", ".join(f"{name} string" for name in columns))
    actual = table.read().selectExpr(*(f"string({name}) {name}" for name in columns))
    assert_df_equality(actual, expected, ignore_row_order=True, ignore_nullable=True)


def list_tables(directory):
    return sorted(path.name for path in directory.iterdir() if path.is_dir())


def test_ingest_replaces_changed_ids_in_one_commit_and_repeat_in_none(ingest, warehouse, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "it's {second}.csv"
    first.write_text(HEADER + "01,MARKER,a\n2,b,b\n2,b,other\n3,c,c\n3,c,c\n4,d,d\n,no id,x\n")
    second.write_text(HEADER + "2,b,b\n3,c,c\n4,e,e\n4,f,f\n5,g,\0\n")
    records = warehouse[RECORDS]
    assert "4 new, 0 replaced" in ingest(warehouse, first, "ingest.max_reject_share=0.2")
    version = records.get_version()

    assert "1 new, 2 replaced, 1 unchanged" in ingest(warehouse, second)
    ingest(warehouse, second)
    assert records.get_version() == version + 1
    expected = [("01", "a"), ("2", "b"), ("3", "c"), ("4", "e"), ("4", "f"), ("5", None)]
    assert_rows(records, ["record_id", "report"], expected)
    assert_rows(warehouse[REJECTS], ["file", "line"], [(str(first), "8")])
    directory = warehouse.location.local_directory
    assert list_tables(directory) == ["records", "rejects"]
    assert not any(b"MARKER" in log.read_bytes() for log in directory.glob("*/_delta_log/*.json"))


def test_too_many_rejects_write_no_records_until_file_is_fixed(ingest, warehouse, tmp_path):
    file = tmp_path / "it's {bad}.csv"
    file.write_text(HEADER + "1,a,b\n2,MARKER,b,c\n")
    with pytest.raises(InputError, match=r"50\.0%.*line 3: the header has 3 cells") as raised:
        ingest(warehouse, file)
    assert "MARKER" not in str(raised.value)
    assert not warehouse[RECORDS].exists()
    assert warehouse[REJECTS].read().count() == 1

    file.write_text(
        "record_id,subject_id,event_time,interpretation,report\n"
        "1,UNKNOWN,20240131101530-0500,a,b\n2,test,2180-02-30,a,b\n3,p3,1/2/24,a,b\n"
    )
    output = ingest(
        warehouse, file, "source.subject_placeholders=Test", "source.time_format=%d/%m/%y"
    )
    assert "1 row(s) have an impossible or unreadable time" in output
    assert warehouse[REJECTS].read().count() == 0
    expected = [(None, "2024-01-31 15:15:30"), (None, None), ("p3", "2024-02-01 00:00:00")]
    assert_rows(warehouse[RECORDS], ["subject_id", "event_time"], expected)


def test_missing_column_or_empty_directory_writes_nothing(ingest, warehouse, tmp_path):
    (directory := tmp_path / "input").mkdir()
    with pytest.raises(InputError, match="contains no records"):
        ingest(warehouse, directory)
    (directory / "MRN77001.csv").write_text("record_id,notes,report\n1,a,b\n")
    with pytest.raises(
        InputError, match=r"MRN#.csv has no column 'interpretation'.*record_id, notes"
    ):
        ingest(warehouse, directory)
    assert list_tables(warehouse.location.local_directory) == []


def test_equally_named_files_replace_only_their_own_records(ingest, warehouse, tmp_path):
    contents = {f"{day}/export.csv": f"{HEADER}1,a,{day}\n" for day in ("mon", "tue", "wed")}
    directory, id_setting = tmp_path / "input", "source.columns.record_id=[_file, record_id]"
    write_files(directory, contents)
    ingest(warehouse, directory / "tue", id_setting)
    write_files(directory, {"tue/export.csv": f"{HEADER}1,a,corrected\n"})
    output = ingest(warehouse, directory, id_setting)
    assert "2 file(s) have the same name" in output
    assert "2 new, 1 replaced" in output
    assert "0 new, 0 replaced, 1 unchanged" in ingest(warehouse, directory / "wed", id_setting)
    expected = [("export.csv|1", "corrected"), ("export.csv/2|1", "mon"), ("export.csv/3|1", "wed")]
    assert_rows(warehouse[RECORDS], ["record_id", "report"], expected)


def test_meeti_gets_times_and_carts_from_mimic_in_catalog(
    ingest, spark, catalog_location, tmp_path
):
    for study in (41, 42):
        directory = tmp_path / f"meeti/p1000/p10000032/s{study}"
        directory.mkdir(parents=True)
        savemat(directory / f"{study}.mat", {"id": study, "report": "r", "LLM_Interpretation": "i"})
    mimic = tmp_path / "machine_measurements.csv"
    mimic.write_text("study_id,cart_id,ecg_time\n41,6848296,2180-07-23 08:44:00\n99,1,\n")
    warehouse = Warehouse(spark, catalog_location)
    assert "1 records have no time" in ingest(
        warehouse, tmp_path / "meeti", f"ingest.mimic_csv={mimic}"
    )
    assert_rows(
        warehouse[RECORDS],
        ["record_id", "subject_id", "event_time", "site"],
        [("41", "10000032", "2180-07-23 08:44:00", "6848296"), ("42", "10000032", None, None)],
    )
    assert list_tables(tmp_path / "catalog") == ["records"]


def test_second_ingest_fails_while_first_holds_lock(ingest, warehouse, tmp_path):
    warehouse.location.local_directory.mkdir()
    with acquire_lock(warehouse, "ingest"), pytest.raises(ConcurrentRunError, match="`ingest`"):
        ingest(warehouse, tmp_path)


def test_overlapping_upserts_without_lock_store_each_id_once(warehouse, monkeypatch):
    table, count_changes = warehouse[RECORDS], upsert._count_changes
    rows = table.create_dataframe([{"record_id": "1", "report": "a"}])

    def count_before_other_ingest_commits(comparison):
        counts = count_changes(comparison)
        table.append(rows)
        return counts

    monkeypatch.setattr(upsert, "_count_changes", count_before_other_ingest_commits)
    upsert.upsert_records(table, rows, is_locked=False)
    assert_rows(table, ["record_id", "report"], [("1", "a")])


def test_renamed_subject_column_stops_ingest_until_it_is_mapped(ingest, warehouse, tmp_path):
    file = tmp_path / "export.csv"
    file.write_text(f"subject_id,{HEADER}p1,1,a,b\n")
    ingest(warehouse, file)
    file.write_text(f"mrn,{HEADER}p2,1,a,b\n")
    with pytest.raises(InputError, match=r"no column for subject_id, which.*columns\.subject_id"):
        ingest(warehouse, file)
    assert_rows(warehouse[RECORDS], ["subject_id"], [("p1",)])
    ingest(warehouse, file, "source.columns.subject_id=mrn")
    assert_rows(warehouse[RECORDS], ["subject_id"], [("p2",)])
