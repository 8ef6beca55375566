"""The review page, tested in a browser."""

import csv
import re
import stat
from datetime import datetime

import pytest
from selenium.webdriver import Keys

from shiftm3.errors import UsageError
from shiftm3.review.decisions_file import read_decisions
from shiftm3.review.page.rendering import resolve_page_path, split_text_segments, write_page
from shiftm3.review.page.view_model import Case, CaseRecord, RecordView, ReviewQueue

MARKUP = '</script><img src=x onerror="document.title=1">{{ 7*7 }}<!--'


def make_record(record_id, interpretation="text", report="report", verdict="mismatch", **fields):
    return CaseRecord(
        RecordView(record_id, "0" * 16, interpretation, report, "p1"), verdict, **fields
    )


@pytest.fixture
def build_page(tmp_path):
    def build_page(*cases):
        queue = ReviewQueue(
            cases=[Case(records) for records in cases],
            open_case_count=9,
            filter_summary="",
            unscorable_count=2,
            changed_count=0,
            warehouse=str(tmp_path),
            written_at=datetime(2024, 1, 1),
        )
        write_page(queue, tmp_path / "queue.html")
        return tmp_path / "queue.html"

    return build_page


def download_entries(reviewer, tmp_path):
    entries, errors = read_decisions(str(reviewer.save_decisions(tmp_path / "saved.csv")))
    assert errors == []
    return entries


def test_keyboard_decisions_and_notes_persist_across_reload(reviewer, build_page, tmp_path):
    swaps = [[make_record(name + suffix, verdict="swapped") for suffix in "12"] for name in "ab"]
    reviewer.open_page(build_page(*swaps, *([make_record(name)] for name in "cdef")))
    reviewer.driver.find_element("id", "reviewer").send_keys("cd", Keys.ENTER)
    reviewer.press_keys("c2" + "1j" + "cku" + "jnodd case")  # 1 has no effect outside a swap
    reviewer.reload_page()
    reviewer.press_keys("d")

    assert reviewer.get_texts("#progress") == ["3 of 6 decided, not saved"]
    assert [
        (row.record_id, row.decision, row.reviewer, row.note)
        for row in download_entries(reviewer, tmp_path)
    ] == [
        ("a1", "confirmed", "cd", None),
        ("a2", "confirmed", "cd", None),
        ("b1", "dismissed", "cd", None),
        ("b2", "confirmed", "cd", None),
        ("e", "dismissed", "cd", "odd case"),
    ]
    assert reviewer.get_texts("#progress") == ["3 of 6 decided"]

    reviewer.driver.execute_script("window.confirm = () => true")
    reviewer.driver.find_element("id", "erase").click()
    reviewer.reload_page()
    assert reviewer.get_texts("#progress") == ["0 of 6 decided"]


def test_every_page_load_restores_stored_decisions(reviewer, build_page):
    """If the page reads localStorage too early, Chromium loses it on about one load in eight."""
    reviewer.open_page(build_page([make_record("a")]))
    reviewer.press_keys("c")
    for _ in range(25):
        reviewer.open_page(build_page([make_record("a")]))
        assert reviewer.get_texts(".decision") == ["confirmed"]


def test_download_includes_unsaved_decisions_from_earlier_page(reviewer, build_page, tmp_path):
    reviewer.open_page(build_page([make_record("a")]))
    reviewer.press_keys("c")
    reviewer.open_page(build_page([make_record("b")]))
    reviewer.press_keys("d")
    assert [entry.record_id for entry in download_entries(reviewer, tmp_path)] == ["b", "a"]
    assert [entry.record_id for entry in download_entries(reviewer, tmp_path)] == ["b"]


def test_markup_is_escaped_in_every_field(reviewer, build_page, tmp_path):
    record = RecordView(MARKUP, "0" * 16, MARKUP, MARKUP, MARKUP, None, MARKUP)
    evidence = [{"view": "report", "term": MARKUP, "start": 1, "end": 12}]
    case = CaseRecord(record, "other_visit", 1, 0.5, evidence, record, [record], 1)
    reviewer.open_page(build_page([case]))
    reviewer.press_keys(f"n{MARKUP}\nc")

    assert reviewer.get_texts(".report, .interpretation, h3 .id") == [MARKUP] * 6
    assert reviewer.get_texts("img") == []
    assert reviewer.driver.get_log("browser") == []
    assert [(row.record_id, row.note) for row in download_entries(reviewer, tmp_path)] == [
        (MARKUP, MARKUP)
    ]


def test_formulas_are_escaped_in_csv_and_restored_on_import(reviewer, build_page, tmp_path):
    inputs = ["=cmd()", "+1", "- x", "@a", " =1", "'=1", "'plain", 'a;"=1"', "é, 5 µV"]
    reviewer.open_page(build_page(*([make_record(text)] for text in inputs)))
    reviewer.press_keys("".join(f"n{text}\nc" for text in inputs))

    entries = download_entries(reviewer, tmp_path)
    assert [(row.record_id, row.cell_id, row.note) for row in entries] == [
        (text,) * 3 for text in inputs
    ]
    lines = (tmp_path / "saved.csv").read_text("utf-8").splitlines()
    cells = [
        cell for delimiter in ",;" for row in csv.reader(lines, delimiter=delimiter) for cell in row
    ]
    assert [cell for cell in cells if re.match(r"\s*[=+@-]", cell)] == []


def test_content_security_policy_blocks_requests(reviewer, build_page):
    reviewer.open_page(build_page([make_record("a")]))
    blocked = reviewer.driver.execute_async_script(
        "addEventListener('securitypolicyviolation', e => arguments[0](e.effectiveDirective));"
        "fetch('data:,x').then(() => arguments[0]('allowed'), () => {})"
    )
    reviewer.driver.get_log("browser")  # clears the log for the next test
    assert blocked == "connect-src"


def test_highlights_align_with_terms_after_emoji_and_accents(
    reviewer, build_page, default_model, training_records
):
    from shiftm3.api import score_pairs

    prefix = "👩‍⚕️🫀 Zoë e\u0301 𝒳 "
    texts = training_records.interpretation[:40], training_records.report[1000:1040]
    pairs = [
        (prefix + interpretation, prefix + report)
        for interpretation, report in zip(*texts, strict=True)
    ]
    top_row = score_pairs(default_model, pairs).nlargest(1, "conflict_score")
    evidence = top_row.evidence.iloc[0]
    reviewer.open_page(build_page([make_record("a", *pairs[top_row.index[0]], evidence=evidence)]))

    def extract_words(texts):
        return set(re.findall(r"[a-z]+", " ".join(texts).lower()))

    terms = extract_words(entry.get("term", "") for entry in evidence)
    assert terms
    assert extract_words(reviewer.get_texts("article .text mark")) == terms


def test_split_text_segments_merges_overlapping_spans():
    evidence = [
        {"view": "interpretation", "term": None, "start": 4, "end": 11},
        {"view": "interpretation", "term": "b c", "start": 4, "end": 7},
        {"view": "interpretation", "term": "c d", "start": 6, "end": 9},
        {"view": "report", "term": "a", "start": 2, "end": 3},
    ]
    assert list(split_text_segments("🫀 a b c d e.", "interpretation", evidence)) == [
        ("🫀 a ", False, False),
        ("b c d", True, True),
        (" e", False, True),
        (".", False, False),
    ]


def test_empty_queue_shows_message(reviewer, build_page):
    reviewer.open_page(build_page())
    reviewer.press_keys("cj")
    assert reviewer.get_texts("h2") == ["No case is waiting."]
    assert reviewer.driver.get_log("browser") == []


def test_page_replacing_public_file_is_readable_only_by_owner(build_page, tmp_path):
    (tmp_path / "queue.html").write_text("old")
    (tmp_path / "queue.html").chmod(0o666)
    with (tmp_path / "queue.html").open() as open_handle:
        page_path = build_page([make_record("a")])
        assert open_handle.read() == "old"
    assert stat.S_IMODE(page_path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [page_path]


@pytest.mark.parametrize(
    ("name", "cause"), [("d.csv", ".html"), ("no/q.html", "directory .* does not exist")]
)
def test_rejects_invalid_output_path(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        resolve_page_path(str(tmp_path / name))


@pytest.mark.parametrize(
    ("probability", "expected"),
    [(0.99, "over 9 in 10"), (0.53, "5 in 10"), (0.018, "1 in 60"), (0.0, "under 1 in 1,000")],
)
def test_probability_is_formatted_as_frequency(probability, expected):
    assert expected in make_record("a", probability=probability).probability_text
