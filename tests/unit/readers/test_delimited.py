import csv
import gzip
import io

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from shiftm3.readers import base
from tests.support.readers import parse_content, select_fields

HEADER = "record_id,interpretation,report\n"
CONTENT = HEADER + '007,"5 µV, ""low""\nnext",a\\\n8,b,c\n'
EXPECTED = [(["007"], ['5 µV, "low"\nnext'], ["a\\"]), (["8"], ["b"], ["c"])]


def parse_texts(content, *arguments, **settings):
    results = parse_content(content, *arguments, **settings)
    return select_fields(results, "record_id", "interpretation", "report")


@pytest.mark.parametrize(
    "content",
    [
        CONTENT,
        "\ufeff" + CONTENT.replace("report\n", "report\r\n").replace("\\\n", "\\\r\n"),
        'sep=;\nrecord_id;interpretation;report\n007;"5 µV, ""low""\nnext";a\\\n8;b;c',
        'record_id\tinterpretation\treport\n007\t"5 µV, ""low""\nnext"\ta\\\n8\tb\tc\n',
        'record_id, interpretation, report\n007, "5 µV, ""low""\nnext", a\\\n8.0, b, c\n',
        "Report,,\nExported, today\n\n" + CONTENT + ",,\n\n" + HEADER + "\x1a",
        CONTENT.replace("record_id,interpretation", " Record ID ,INTERPRETATION"),
        CONTENT.replace("\\\n", "\\,\n").replace("c\n", "c,\n"),
        CONTENT.replace("report\n", "report,\n"),
    ],
)
def test_export_variants_give_same_records(content):
    assert parse_texts(content) == EXPECTED


@given(
    st.lists(st.text('ab ,;"\\\r\n\tµ', min_size=1), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
)
def test_text_round_trips(texts, delimiter):
    stream = io.StringIO()
    rows = [(str(index), text, text[::-1]) for index, text in enumerate(texts)]
    if delimiter == "\t":  # two lines that are both complete rows are rejected as stray quotes
        tab_counts = [[line.count("\t") for line in "\t".join(row).splitlines()] for row in rows]
        assume(not any(counts[0] >= 2 and 2 in counts[1:] for counts in tab_counts))
    csv.writer(stream, delimiter=delimiter).writerows([HEADER.strip().split(","), *rows])
    assert parse_texts(stream.getvalue()) == [tuple([cell] for cell in row) for row in rows]


@pytest.mark.parametrize(
    ("delimiter", "ruler", "footer"),
    [
        (",", "---------,--------------,------", "\n(2 rows affected)\n"),  # sqlcmd
        (",", "-,--,-", "(1,002 row(s) affected)\n\nCompletion time: 2024-01-31T10:15:30.12-05:00"),
        ("|", "----------+----------------+-------", "(2 rows)\nTime: 0.4 ms"),  # psql
        (";", "--------- ; --- ; ------", "2 rows selected.;;"),  # SQL*Plus
        ("\t", "=====\t=====\t=====", "  2 record(s) selected."),  # Db2
        ("|", "+-----+-----+-----+", "2 rows in set (0.01 sec)"),  # mysql
    ],
)
def test_rulers_and_footers_of_database_clients_are_not_rows(delimiter, ruler, footer):
    header, rows = (text.replace(",", delimiter) for text in (HEADER, "1,--,--\n2,2 rows,b\n"))
    actual = parse_texts(f"{header}{ruler}\n{rows}{footer}")
    assert actual == [(["1"], ["--"], ["--"]), (["2"], ["2 rows"], ["b"])]


def test_nul_cell_is_null():
    rows = "e1,\0,2024-01-01,\0,a,b\n\0,p2,2024-01-01,icu,a,b\ne3,p3,\0,icu,a,b\n"
    results = parse_content("record_id,subject_id,event_time,site,interpretation,report\n" + rows)
    assert select_fields(results, "record_id", "subject_id", "site", "event_time") == [
        (["e1"], None, None, "2024-01-01T00:00:00+00:00"),
        (None, None, None, None),
        (["e3"], ["p3"], "icu", None),
    ]
    assert not any(result.is_time_unreadable for result in results)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le"])
def test_other_encoding_requires_setting(encoding):
    (refusal,) = parse_content(CONTENT.encode(encoding))
    assert (refusal.status, "ingest.encoding" in refusal.reason) == ("refused", True)
    assert parse_texts(CONTENT.encode(encoding), encoding=encoding) == EXPECTED


def test_invalid_rows_are_rejected_with_line_and_without_text():
    rows = '1,SECRET,x,\n2,SECRET\n,SECRET,x\n1.2E+15,a,b\n5,a,b\n6,a,b\n7,"SECRET,b\n8,a,b\n'
    results = parse_content(HEADER + rows)
    rejects = [result for result in results if result.status == "rejected"]
    assert select_fields(rejects, "line", "line_count") == [(2, 1), (3, 1), (4, 1), (5, 1), (8, 2)]
    assert "SECRET" not in repr(results)


def test_backslash_escapes_require_setting_and_apply_only_inside_quotes():
    content = (
        HEADER + '1,"a \\"b\\"",Sinus\\.br\\Normal\n2,"x"y,"z\n3,"\\.br\\ \\\\\n\\"",2" off\\\n'
    )
    assert "ingest.backslash_escapes" in parse_content(content)[0].reason
    assert parse_texts(content, backslash_escapes=True) == [
        (["1"], ['a "b"'], ["Sinus\\.br\\Normal"]),
        (None, None, None),
        (["3"], ['\\.br\\ \\\n"'], ['2" off\\']),
    ]


@given(st.lists(st.text('a ,"\\\r\n', min_size=1), min_size=1, max_size=5))
def test_backslash_escaped_text_round_trips(texts):
    quoted = ['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]
    content = HEADER + "".join(f"1,{cell},{cell}\n" for cell in quoted)
    assert parse_texts(content, backslash_escapes=True) == [(["1"], [t], [t]) for t in texts]


def test_unquoted_tsv_requires_setting_that_reject_names():
    texts = ['lead 2" off', '"Poor" tracing', '"unclosed', "ok"]
    rows = "".join(f"e{index}\t{text}\tsinus\n" for index, text in enumerate(texts))
    content = HEADER.replace(",", "\t") + rows
    assert "ingest.quoting=false" in parse_content(content, "a.tsv")[1].reason
    assert [row[1] for row in parse_texts(content, "a.tsv", quoting=False)] == [[t] for t in texts]


def test_rows_between_stray_quotes_in_tsv_are_rejected():
    content = 'record_id\tinterpretation\treport\n1\ta\t"see prior\n2\tb\tc\n3\td\t2"\n4\te\tf\n'
    actual = select_fields(parse_content(content), "status", "line_count")
    assert actual == [("rejected", 3), ("record", 1)]


@pytest.mark.parametrize("row", ["1,Smith has pain,normal", "r1,Smith,normal", "a_id,Smith?,x"])
def test_error_for_file_without_header_omits_its_text(row):
    (refusal,) = parse_content(f"{row}\n{row}\n")
    assert (refusal.status, "Smith" in refusal.reason) == ("refused", False)


def test_error_for_other_column_names_lists_them_except_possible_ids():
    (refusal,) = parse_content("A title\nID;dialogue;MRN12345;note\n1;a;b;c")
    assert "columns are: ID, dialogue, note, _file, 1 more." in refusal.reason


def test_null_token_is_missing_subject():
    rows = "".join(f"1,{cell},None,b\n" for cell in ("NA", "nan", "\\N", "NA1"))
    results = parse_content("record_id,subject_id,interpretation,report\n" + rows)
    assert [result.subject_id for result in results] == [None, None, None, ["NA1"]]
    assert results[0].interpretation == ["None"]


@pytest.mark.parametrize(("first_part", "expected"), [("site", "north"), ("_file", None)])
def test_id_with_missing_part_is_rejected(first_part, expected):
    content = "site,accession,interpretation,report\nnorth,7,a,b\nnorth,,c,d\nnorth,NA,e,f\n"
    results = parse_content(content, columns={"record_id": [first_part, "accession"]})
    actual = select_fields(results, "status", "record_id")
    assert actual == [("record", [expected, "7"]), ("rejected", None), ("rejected", None)]


def parse_times(*texts, **settings):
    rows = "".join(f"1,{text},a,b\n" for text in texts)
    return parse_content("record_id,event_time,interpretation,report\n" + rows, **settings)


def test_impossible_time_is_null_and_marked_and_record_stays():
    results = parse_times("2180-02-30", "N/A", "01/02/2024", "13/02/2024")
    assert select_fields(results, "status", "event_time", "is_time_unreadable") == [
        ("record", None, True),
        ("record", None, False),
        ("record", "2024-02-01T00:00:00+00:00", False),
        ("record", "2024-02-13T00:00:00+00:00", False),
    ]


@pytest.mark.parametrize(
    ("text", "time_format"),
    [("01/02/2024", "%d/%m/%Y"), ("1/2/24", "%d/%m/%y"), ("45323", "excel")],
)
def test_ambiguous_time_requires_setting(text, time_format):
    (refusal,) = parse_times(text)
    assert (refusal.status, "line 2" in refusal.reason) == ("refused", True)
    assert "ingest.time_format" in refusal.reason
    assert parse_times(text, time_format=time_format)[0].event_time == "2024-02-01T00:00:00+00:00"


def test_gzip_is_read_and_truncated_gzip_is_damaged():
    compressed = gzip.compress(CONTENT.encode())
    assert parse_texts(compressed, "A.CSV.gz") == EXPECTED
    assert parse_content(compressed[:-12], "a.csv.gz")[-1].status == "damaged"


@pytest.mark.parametrize(
    ("limit", "rows"),
    [
        ("MAX_ROW_CHARACTERS", "1,a," + "b" * 200),
        ("MAX_ROW_CHARACTERS", '1,a,"' + "b\n" * 100 + '"'),
        ("MAX_FILE_BYTES", "1,a,b\n" * 50),
    ],
)
def test_file_that_exceeds_limit_is_damaged(monkeypatch, limit, rows):
    monkeypatch.setattr(base, limit, 100)
    last_result = parse_content(HEADER + rows)[-1]
    assert (last_result.status, "limit" in last_result.reason) == ("damaged", True)
