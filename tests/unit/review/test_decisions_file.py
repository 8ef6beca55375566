"""Parsing a decisions file, and reconciling it with the stored reviews."""

import pytest

from shiftm3.errors import InputError
from shiftm3.review import decisions_file
from shiftm3.review.decisions_file import build_case_key, read_decisions
from shiftm3.review.reconcile import ReviewRow, reconcile_entries

OLD_HASH, NEW_HASH = "00000000000000aa", "00000000000000bb"
PAGE_MILLIS = 1_800_000_000_000
NOW_MICROS = (PAGE_MILLIS + 60_000) * 1000
HEADER = "record_id,decision,reviewer,note,case_key"


def make_key(record_id, millis=PAGE_MILLIS, content_hash=OLD_HASH):
    return f"{build_case_key(record_id, content_hash)}-{millis}"


@pytest.fixture
def read_lines(tmp_path):
    def read_lines(*lines):
        (tmp_path / "d.csv").write_bytes("\r\n".join(lines).encode())
        return read_decisions(str(tmp_path / "d.csv"))

    return read_lines


@pytest.fixture
def history():
    return []


@pytest.fixture
def import_lines(read_lines, history):
    def import_lines(*lines, hashes=None):
        entries, errors = read_lines(HEADER, *lines)
        result = reconcile_entries(
            entries, hashes or {"a": OLD_HASH, "b": OLD_HASH}, list(history), NOW_MICROS
        )
        history.extend(result.new_rows)
        result.errors += errors
        return result

    return import_lines


def sort_decisions(history):
    assert len({review.decided_at_micros for review in history}) == len(history)
    return [
        review.decision for review in sorted(history, key=lambda review: review.decided_at_micros)
    ]


def test_reads_spreadsheet_export(read_lines):
    entries, errors = read_lines(
        "\ufeffTuesday's list",
        "Note;Decision;Record ID;Ward",
        '"two\r\nlines; ""µV""";Confirmed ;a;3',
        ";;;",
        ";DISMISS.;b;3",
        "later;;c;3",
    )
    assert [(row.line_number, row.record_id, row.decision, row.note) for row in entries] == [
        (3, "a", "confirmed", 'two\nlines; "µV"'),
        (6, "b", "dismissed", None),
    ]
    assert errors == []


@pytest.mark.parametrize(
    ("record_id", "reformatted"),
    [("007", "7"), ("1E5", "1.00E+05"), ("9007199254740993", "9.0072E+15"), ("3-4", "04-Mar")],
)
def test_case_key_restores_reformatted_id(import_lines, record_id, reformatted):
    result = import_lines(
        f"{reformatted},confirmed,,,{make_key(record_id)}",
        hashes={record_id: OLD_HASH, "7": NEW_HASH},
    )
    assert result.new_rows == [
        ReviewRow(record_id, OLD_HASH, "confirmed", None, None, PAGE_MILLIS * 1000)
    ]


def test_reports_each_invalid_row_and_keeps_valid_rows(import_lines):
    result = import_lines(
        "a,maybe,,,",
        "nobody,confirmed,,,",
        "a,confirmed,,,case-61",
        "a,confirmed,,an unquoted, comma,",
        f"b,confirmed,,,{make_key('a')}",
        ",confirmed,,,",
        "Jane MARKER,confirmed,,,",
        "b,confirmed,,,",
        "b,dismissed,,,",
        "a,dismissed,,,",
    )
    assert sorted(result.errors) == [
        (2, "decision must be confirmed or dismissed"),
        (3, "no scored record has this record_id"),
        (4, "case_key is malformed; download the decisions again"),
        (5, "the header has 5 cells and the row has 6"),
        (6, "record_id and case_key refer to different records"),
        (7, "record_id is empty"),
        (8, "no scored record has this record_id"),
        (9, "the file both confirms and dismisses this record"),
        (10, "the file both confirms and dismisses this record"),
    ]
    assert result.new_rows == [ReviewRow("a", OLD_HASH, "dismissed", None, None, NOW_MICROS)]


@pytest.mark.parametrize("case_key", ["", make_key("a")])
def test_import_is_idempotent(import_lines, case_key):
    row = f"a,confirmed,me,why,{case_key}"
    assert len(import_lines(row, row).new_rows) == 1
    result = import_lines(row)
    assert (result.new_rows, result.duplicate_count, result.warnings) == ([], 1, [])


def test_row_without_case_key_overrides_earlier_decisions(import_lines, history):
    for decision in ("confirmed", "dismissed", "confirmed"):
        import_lines(f"a,{decision},,,")
    assert sort_decisions(history) == ["confirmed", "dismissed", "confirmed"]


def test_decision_edited_in_file_is_recorded_once(import_lines, history):
    for decision in ("confirmed", "dismissed", "dismissed"):
        import_lines(f"a,{decision},,,{make_key('a')}")
    assert sort_decisions(history) == ["confirmed", "dismissed"]


def test_old_download_does_not_override_newer_decision(import_lines, history):
    import_lines(f"a,dismissed,,,{make_key('a', PAGE_MILLIS + 5)}")
    result = import_lines(f"a,confirmed,,,{make_key('a')}")
    assert sort_decisions(history) == ["confirmed", "dismissed"]
    assert "was dismissed later" in result.warnings[0].text


@pytest.mark.parametrize("millis_ahead", [1, 30 * 60 * 1000, PAGE_MILLIS])
def test_future_case_key_is_rejected_and_does_not_override_later_decisions(
    import_lines, history, millis_ahead
):
    future_row = f"a,confirmed,,,{make_key('a', NOW_MICROS // 1000 + millis_ahead)}"
    result = import_lines(future_row, f"b,confirmed,,,{make_key('b', NOW_MICROS // 1000)}")
    assert [row.record_id for row in result.new_rows] == ["b"]
    assert [(line, "in the future" in text) for line, text in result.errors] == [(2, True)]

    import_lines("a,dismissed,,,")
    import_lines(future_row)
    assert [row.decision for row in history if row.record_id == "a"] == ["dismissed"]


def test_decision_on_changed_record_applies_to_old_hash_with_warning(import_lines):
    result = import_lines(f"a,dismissed,,,{make_key('a')}", hashes={"a": NEW_HASH})
    assert [review.content_hash for review in result.new_rows] == [OLD_HASH]
    assert "the record has changed" in result.warnings[0].text


def test_reads_and_validates_content_hash_column(read_lines):
    entries, errors = read_lines(
        "record_id,content_hash,decision", f"a,{NEW_HASH},confirmed", "b,1.2E+15,confirmed"
    )
    assert [entry.content_hash for entry in entries] == [NEW_HASH]
    assert errors == [(3, "content_hash is malformed; export it as text")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "needs a header"),
        (["a,confirmed"], "needs a header"),
        (["record_id,decision,Decision"], "more than one column decision"),
        (["record_id,decision", *["a,confirmed"] * 3], "limit of 2 rows"),
    ],
)
def test_rejects_invalid_header_and_excess_rows(read_lines, monkeypatch, lines, message):
    monkeypatch.setattr(decisions_file, "MAX_DECISION_ROWS", 2)
    with pytest.raises(InputError, match=message):
        read_lines(*lines)


@pytest.mark.parametrize(("name", "cause"), [("no.csv", "No such file"), ("d.xlsx", "workbook")])
def test_unreadable_file_error_names_file_and_cause(tmp_path, name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_decisions(str(tmp_path / name))


def test_byte_order_mark_overrides_configured_encoding(tmp_path):
    (tmp_path / "d.csv").write_text("record_id,decision,note\n1,confirmed,50 µV", "utf-8-sig")
    (entry,), _ = read_decisions(str(tmp_path / "d.csv"), "windows-1252")
    assert entry.note == "50 µV"
