import pytest

from tests.support.readers import parse_content, select_fields

VALID_LINE = '{"record_id": 1, "interpretation": "a", "report": "b"}\n'


def test_numbers_keep_every_digit_and_keys_are_matched_per_row():
    content = (
        '{"record_id": 9007199254740993, "note": {"text": "a"}, "report": ["b", null]}\n\n'
        '{"Record_ID": "02", "subject_id": 11154.0, "site": 3, "note": null}\n'
    )
    results = parse_content(content, "a.jsonl", {"interpretation": "note.text"})
    assert select_fields(
        results, "record_id", "subject_id", "site", "interpretation", "report"
    ) == [
        (["9007199254740993"], None, None, ["a"], ["b", None]),
        (["02"], ["11154"], "3", [], []),
    ]


def test_id_with_absent_key_is_missing():
    content = (
        '{"site": "north", "id": 7, "interpretation": "a", "report": "b"}\n'
        '{"site": "north", "mrn": 5}\n'
    )
    columns = {"record_id": ["site", "id"], "subject_id": ["site", "mrn"]}
    results = parse_content(content, "a.jsonl", columns)
    actual = select_fields(results, "status", "record_id", "subject_id")
    assert actual == [("record", ["north", "7"], None), ("rejected", None, None)]


@pytest.mark.parametrize(
    "line",
    [
        '{"record_id": 2, "report": "SECRET',
        '"SECRET"',
        '{"record_id": 2, "report": "SECRET\\ud800"}',
        '{"record_id": "SECRET\\ud800\\u0001"}',
        '{"record_id": 2, "report": "SECRET", "report": "b"}',
        '{"record_id": 2, "report": [["SECRET"]]}',
        '{"a":' * 30 + "1" + "}" * 30,
        "[" * 100_000,
    ],
    ids=range(8),
)
def test_invalid_line_rejects_only_that_row(line):
    results = parse_content(f"{VALID_LINE}{line}\n{VALID_LINE}", "a.jsonl")
    assert [result.status for result in results] == ["record", "rejected", "record"]
    assert "SECRET" not in results[1].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[{VALID_LINE}]", "not JSON Lines"),
        (VALID_LINE.replace("report", "SECRET"), "no column 'report'"),
        ('{"SECRET": {"interpretation": "a", "report": "b"}}\n' * 2, "no column 'record_id'"),
    ],
)
def test_other_json_structure_is_refused_without_its_keys(content, cause):
    results = parse_content(content, "a.json")
    assert (results[-1].status, cause in results[-1].reason) == ("refused", True)
    assert "secret" not in repr(results).lower()
