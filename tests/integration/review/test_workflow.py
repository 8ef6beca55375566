"""The `review` and `status` commands, alternating with `score`."""

import re

import pytest

from shiftm3.commands.review import run_review
from shiftm3.commands.score import run_score
from shiftm3.commands.status import run_status
from shiftm3.errors import InputError, ShiftM3Error, UsageError
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.schema.tables.review import CASES, REVIEWS
from shiftm3.schema.tables.score import FLAGS, SCORES

ID_SELECTOR = ".case-record h3 .id"


def test_decisions_apply_until_record_text_changes(
    writable_warehouse, settings, source_records, reviewer, tmp_path, capsys
):
    warehouse, page_path, csv_path = writable_warehouse, tmp_path / "q.html", tmp_path / "d.csv"

    def open_review_page(**options):
        run_review(warehouse, settings, output=str(page_path), **options)
        reviewer.open_page(page_path)
        return reviewer.get_texts(ID_SELECTOR)

    def search_stdout(pattern):
        return re.search(pattern, capsys.readouterr().out, re.S).groups()

    sampled_error_id = open_review_page(limit=3, sample=2)[-2]
    (open_count,) = search_stdout(
        r"Showing 3 of (\d+) open.*Unscorable records: 1\..*only its owner"
    )
    confirmed_ids, dismissed_ids, skipped_ids = (
        reviewer.get_texts(f"article:nth-of-type({number}) {ID_SELECTOR}") for number in "123"
    )
    expected_report = source_records.set_index("record_id").report[confirmed_ids[0]]
    assert reviewer.get_texts(".report")[0] == expected_report
    reviewer.press_keys("c" + "nfine\nd" + "j" + "cd")
    reviewer.save_decisions(csv_path)

    # Decisions apply before the next `score`. A record with an unscored edit is omitted.
    records, edited_ids = warehouse[RECORDS].location.sql, (dismissed_ids[0], skipped_ids[0])
    warehouse.spark.sql(
        f"UPDATE {records} SET report = report || '.' WHERE record_id IN {edited_ids}"
    )
    assert open_review_page(decisions=str(csv_path), limit=1) == skipped_ids[1:]
    assert "omitted: 1." in reviewer.get_texts("#summary")[0]

    run_status(warehouse, settings)
    population_size = warehouse[SCORES].read().where("status = 'passed'").count() - 2
    top_band_ids = {
        flag.record_id for flag in warehouse[FLAGS].read().where("priority >= 80").collect()
    }
    confirmed_count, dismissed_count = (
        len(top_band_ids & {*ids}) for ids in (confirmed_ids, dismissed_ids)
    )
    assert search_stdout(
        r"Current model: (\d) .*Last runs.* ok +1 +([\d,]+) .*Open cases: (\d+).*80 to 100 +(\d) +(\d)"
        r".*sample: (\d) wrong among (\d) decided.*among the ([\d,]+) other.*about ([\d,]+)"
    ) == (
        *("1", "2,000", str(int(open_count) - 2)),
        *(str(confirmed_count + dismissed_count), str(confirmed_count)),
        *("1", "2", f"{population_size:,}", f"{population_size / 2:,.0f}"),
    )

    run_score(warehouse, settings)
    decisions = dict(warehouse[FLAGS].read().select("record_id", "decision").dropna().collect())
    expected = dict.fromkeys([*confirmed_ids, sampled_error_id], "confirmed")
    assert decisions == expected | dict.fromkeys(dismissed_ids[1:], "dismissed")

    reviews_version = warehouse[REVIEWS].get_version()
    open_ids = set(open_review_page(decisions=str(csv_path)))
    first_page_ids = {*confirmed_ids, *dismissed_ids, *skipped_ids}
    assert open_ids & first_page_ids == {dismissed_ids[0], *skipped_ids}
    edited_line = str(2 + len(confirmed_ids))
    assert search_stdout(r"(\d+) new.*line (\d+): the record has changed") == ("0", edited_line)
    assert warehouse[REVIEWS].get_version() == reviews_version


def test_import_records_valid_rows_and_reports_invalid_ones(writable_warehouse, settings, tmp_path):
    flag = writable_warehouse[FLAGS].read().head()
    csv_path = tmp_path / "plain.csv"
    csv_path.write_text(f"record_id,decision\n{flag.record_id},dismissed\nr0,confirmed\nr1,yes\n")
    with pytest.raises(InputError, match=r"line 3: no scored record.*\n  line 4: decision must be"):
        run_review(writable_warehouse, settings, decisions=str(csv_path))
    reviews = writable_warehouse[REVIEWS].read().select("record_id", "content_hash", "decision")
    assert reviews.collect() == [(flag.record_id, flag.content_hash, "dismissed")]
    cases = writable_warehouse[CASES].read().select("record_id", "priority")
    assert cases.collect() == [(flag.record_id, flag.priority)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"site": "icu"}, "Sites in the table: cardiology"),
        ({"limit": 501}, "1 to 500 cases"),
        ({"limit": 5, "sample": -1}, "non-negative"),
        ({"output": None}, "Pass --output"),
    ],
)
def test_review_rejects_invalid_options(scored_warehouse, settings, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        run_review(scored_warehouse, settings, **{"output": str(tmp_path / "q.html")} | options)


def test_empty_warehouse_error_names_the_job_to_run(warehouse, settings, tmp_path):
    with pytest.raises(ShiftM3Error, match="shiftm3 score"):
        run_review(warehouse, settings, output=str(tmp_path / "q.html"))
    with pytest.raises(ShiftM3Error, match="shiftm3 fit"):
        run_status(warehouse, settings)
