import hashlib
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from shiftm3.errors import UsageError
from shiftm3.synthetic.generator import BLOCK_SIZE, SCHEMA, generate_block, generate_records
from shiftm3.synthetic.templates import expand_template, to_noun_phrase_template


def index_by_record_id(table):
    return table.to_pandas().set_index("record_id")


@pytest.fixture(scope="module")
def clean_records():
    return index_by_record_id(generate_records(3 * BLOCK_SIZE, seed=1))


@pytest.fixture(scope="module")
def corrupted_records():
    return index_by_record_id(generate_records(3 * BLOCK_SIZE, seed=1, error_rate=0.04))


def test_expand_template_returns_all_combinations():
    assert expand_template("{a|b} c {d|e}") == ["a c d", "a c e", "b c d", "b c e"]


def test_statement_converts_to_noun_phrase():
    statement = "{Lateral T wave changes are nonspecific|Incomplete RBBB}"
    assert expand_template(to_noun_phrase_template(statement)) == [
        "nonspecific lateral T wave changes",
        "incomplete RBBB",
    ]


def test_generate_block_depends_only_on_arguments():
    block = generate_block(1, seed=3, error_rate=0.1)
    assert generate_records(BLOCK_SIZE + 9, seed=3, error_rate=0.1)[BLOCK_SIZE:].equals(block[:9])
    assert not block["report"].equals(generate_block(1, seed=4, error_rate=0.1)["report"])
    assert not block["report"].equals(generate_block(2, seed=3, error_rate=0.1)["report"])


def test_generated_texts_match_recorded_checksum():
    """The documented benchmark figures depend on these texts. Update both together."""
    table = generate_block(0, seed=1, error_rate=0.04)
    texts = table["interpretation"].to_pylist() + table["report"].to_pylist()
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == "7ff7d1bef1320ddd"


def test_zero_record_count_returns_empty_table():
    assert generate_records(0, seed=1).equals(SCHEMA.empty_table())


def test_blocks_have_disjoint_record_ids_and_subject_ids(clean_records):
    assert clean_records.index.is_unique
    blocks = pd.Series(np.arange(len(clean_records)) // BLOCK_SIZE, clean_records.index)
    assert blocks.groupby(clean_records.subject_id).nunique().max() == 1


def test_visit_counts_have_expected_distribution(clean_records):
    visit_counts = clean_records.subject_id.value_counts()
    assert 4 < visit_counts.mean() < 6
    assert 0.28 < (visit_counts == 1).mean() < 0.39


def test_block_spans_about_three_years(clean_records):
    times = clean_records.event_time[:BLOCK_SIZE]
    assert 1_000 < (times.max() - times.min()).days < 1_100


def test_text_statistics_match_meeti(clean_records):
    assert 1_800 < clean_records.interpretation.str.len().mean() < 1_900
    assert set(clean_records.interpretation.str.count("\n\n")) == {0, 1, 2, 3}
    assert 0.12 < np.mean([not text.isascii() for text in clean_records.interpretation]) < 0.18
    assert not clean_records.interpretation.str.contains(r"[<>{}|]|\.\.|  ").any()
    assert clean_records.report.str.len().max() <= 230
    assert 0.02 < Counter(clean_records.report).most_common(1)[0][1] / len(clean_records) < 0.1


def test_bradycardia_has_rate_below_60(clean_records):
    texts = clean_records.interpretation[clean_records.report.str.startswith("Sinus bradycardia")]
    rates = [int(rate) for rate in re.findall(r"(\d+) (?:bpm|beats per)", " ".join(texts))]
    assert len(rates) > 100
    assert 30 < min(rates) < max(rates) < 60


def test_fibrillation_excludes_pr_interval_findings(clean_records):
    reports = clean_records.report[clean_records.report.str.contains("fibrillation")]
    assert len(reports) > 100
    assert not reports.str.contains("PR interval|degree A-V").any()


def test_bundle_branch_block_persists_across_visits(clean_records):
    has_block = clean_records.report.str.contains("Right bundle branch block|RBBB", case=False)
    had_block = has_block.groupby(clean_records.subject_id).shift(fill_value=False)
    assert has_block[had_block].mean() > 0.5 > 3 * has_block.mean()


def test_error_rate_sets_error_count_and_preserves_other_records(clean_records, corrupted_records):
    assert corrupted_records.planted.value_counts().to_dict() == {"swap": 180, "splice": 60}
    is_clean = corrupted_records.planted.isna()
    columns = ["subject_id", "event_time", "site", "interpretation", "report"]
    assert corrupted_records.loc[is_clean, columns].equals(clean_records.loc[is_clean, columns])
    assert corrupted_records.partner_id.isna().equals(is_clean)


def test_swap_exchanges_reports_between_subjects_of_same_site_and_day(
    clean_records, corrupted_records
):
    swaps = corrupted_records[corrupted_records.planted == "swap"]
    assert len(swaps) == 180
    partners = clean_records.loc[swaps.partner_id]
    assert list(swaps.report) == list(partners.report)
    assert list(corrupted_records.partner_id[swaps.partner_id]) == list(swaps.index)
    assert list(swaps.site) == list(partners.site)
    assert list(swaps.event_time.dt.date) == list(partners.event_time.dt.date)
    assert (swaps.subject_id.to_numpy() != partners.subject_id.to_numpy()).all()


def test_splice_ends_with_donor_interpretation(clean_records, corrupted_records):
    splices = corrupted_records[corrupted_records.planted == "splice"]
    assert len(splices) == 60
    for record in splices.itertuples():
        original, donor = clean_records.loc[record.Index], clean_records.loc[record.partner_id]
        assert record.interpretation[:500] == original.interpretation[:500]
        assert record.interpretation[-600:] == donor.interpretation[-600:]
        assert record.report == original.report
        assert record.subject_id != donor.subject_id


def test_zero_splice_fraction_injects_only_swaps():
    labels = generate_block(0, seed=1, error_rate=0.5, splice_fraction=0)["planted"]
    assert Counter(labels.to_pylist()) == {"swap": 1_000, None: 1_000}


@pytest.mark.parametrize(
    "invalid_argument",
    [{"error_rate": 1.5}, {"splice_fraction": -0.1}, {"seed": -1}, {"record_count": -1}],
)
def test_out_of_range_argument_raises_usage_error(invalid_argument):
    with pytest.raises(UsageError, match=next(iter(invalid_argument))):
        generate_records(**{"record_count": 1, "seed": 1, **invalid_argument})
