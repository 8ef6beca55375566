import io
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shiftm3.schema.tables.ingest import RECORDS
from tests.support.readers import parse_content, select_fields


def build_parquet(columns):
    pq.write_table(pa.table(columns), stream := io.BytesIO())
    return stream.getvalue()


def test_types_structs_and_partition_directories_are_read():
    content = build_parquet(
        {
            "record_id": [9007199254740993, None],
            "subject_id": [11154.0, float("nan")],
            "event_time": [datetime(9999, 12, 31, 8), None],
            "note": [{"text": "a", "by": "x"}, None],
            "Report.Text": [b"b", None],
        }
    )
    columns = {"interpretation": "note.text", "report": "report.text"}
    record, reject = parse_content(content, "t/site=a%20b/x.parquet", columns)
    assert select_fields([record], *RECORDS.names) == [
        (["9007199254740993"], ["11154"], "9999-12-31T08:00:00+00:00", "a b", ["a"], ["b"])
    ]
    assert (reject.status, reject.line) == ("rejected", 2)
    assert parse_content(content[:-9], "x.parquet", columns)[0].status == "damaged"


@pytest.mark.parametrize(
    ("ids", "text", "expected"),
    [
        (pa.array([Decimal(11154), Decimal(0)], pa.decimal128(38, 10)), "a", ["11154", "0"]),
        (pa.array([b"\xc8\xc9", b"\x00\x01"], pa.binary(2)), "a", ["C8C9", "0001"]),
        (pa.array([b"e1", b"\xff"]), "a", ["6531", "FF"]),
        (pa.array([b"e1", b"e2"]), b"a", ["e1", "e2"]),  # no column has the string annotation
    ],
)
def test_decimal_and_binary_ids_are_canonical(ids, text, expected):
    content = build_parquet({"record_id": ids, "interpretation": [text] * 2, "report": [text] * 2})
    assert [result.record_id[0] for result in parse_content(content, "a.parquet")] == expected


def test_invalid_utf8_rejects_only_its_row_and_out_of_range_time_is_unreadable():
    columns = {
        "record_id": ["1", "2", "3"],
        "event_time": pa.array([0, 0, 2**62], pa.timestamp("us", "America/New_York")),
        "interpretation": pa.array([b"a", b"SECRET\xe9", b"c"]).cast(pa.string(), safe=False),
        "report": ["a", "b", "c"],
    }
    results = parse_content(build_parquet(columns), "a.parquet")
    assert select_fields(results, "line", "reason", "event_time", "is_time_unreadable") == [
        (1, None, "1970-01-01T00:00:00+00:00", False),
        (2, "a field is not valid Unicode", None, False),
        (3, None, None, True),
    ]
