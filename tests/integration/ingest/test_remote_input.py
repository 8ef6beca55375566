import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from shiftm3.errors import InputError
from shiftm3.pipelines.ingest import read
from shiftm3.pipelines.ingest.read import read_input
from shiftm3.readers.base import ReadOptions
from tests.support.readers import write_files

CSV = "record_id,interpretation,report\n007,a,b\n"
CONTENTS = {
    "it's {a} [1] 5%20+.csv": CSV,
    "empty.csv": "",
    "corrupt.parquet": "not Parquet",
    "LICENSE.txt": "terms",
    "_SUCCESS": "",
    "table/_delta_log/00000000000000000000.json": "{}",
    "table/site=a/deleted.parquet": "deleted rows",
    "ptbxl/scp_statements.csv": ",description\nSR,sinus rhythm\n",
    "ptbxl/ptbxl_database.csv": "ecg_id,patient_id,recording_date,report,scp_codes\n1,2.0,,r,{'SR': 0}",
    "ptbxl/RECORDS": "",
}


def collect_results(spark, root, pattern=""):
    rows = read_input(spark, f"{root}/{pattern}".rstrip("/"), ReadOptions()).collect()
    return sorted((row.file.removeprefix(f"{root}/"), row.status, *row[2:]) for row in rows)


def test_uri_gives_same_results_as_local_directory(spark, tmp_path, remote_uri):
    write_files(tmp_path, CONTENTS)
    local_results = collect_results(spark, tmp_path)
    assert {result[0]: result[1] for result in local_results} == {
        "it's {a} [1] 5%20+.csv": "record",
        "empty.csv": "rejected",
        "corrupt.parquet": "damaged",
        "LICENSE.txt": "skipped",
        "table": "skipped",
        "ptbxl/ptbxl_database.csv": "record",
        "ptbxl/RECORDS": "skipped",
    }
    assert collect_results(spark, remote_uri) == local_results
    for pattern in ("ptbxl/ptbxl_database.csv", "**/{empty.csv,*.parquet}"):
        assert collect_results(spark, remote_uri, pattern) == collect_results(
            spark, tmp_path, pattern
        )


def test_uri_errors_name_cause(spark, tmp_path, remote_uri, monkeypatch):
    write_files(tmp_path, CONTENTS)
    with pytest.raises(InputError, match="No file or directory"):
        collect_results(spark, remote_uri, "absent")
    with pytest.raises(InputError, match="is a Delta table"):
        collect_results(spark, remote_uri, "table")
    with pytest.raises(InputError, match="Spark cannot list unregistered:/"):
        collect_results(spark, "unregistered:/data")
    monkeypatch.setattr(read, "MAX_REMOTE_BYTES", 5)
    ((_, status, _, reason, *_),) = collect_results(spark, remote_uri, "corrupt.parquet")
    assert (status, "exceeds the limit" in reason) == ("damaged", True)


@pytest.mark.parametrize("setting", ["ignoreCorruptFiles", "ignoreMissingFiles"])
def test_unreadable_remote_file_fails_despite_cluster_setting(spark, tmp_path, remote_uri, setting):
    write_files(tmp_path, {"a.csv": CSV})
    results = read_input(spark, remote_uri, ReadOptions())
    if setting == "ignoreMissingFiles":
        (tmp_path / "a.csv").unlink()
    else:  # Hadoop's checksum file, which does not match the content
        (tmp_path / ".a.csv.crc").write_bytes(b"crc\0\0\0\2\0\0\0\0\0")
    spark.conf.set(f"spark.sql.files.{setting}", "true")
    try:
        with pytest.raises((PySparkException, Py4JJavaError), match="FAILED_READ_FILE"):
            results.collect()
    finally:
        spark.conf.unset(f"spark.sql.files.{setting}")
