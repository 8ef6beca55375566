import numpy as np
import pytest

from shiftm3.model.verdicts import (
    FlaggedRecords,
    Visits,
    decode_profiles,
    find_other_visits,
    find_swap_partners,
)
from tests.support import builders


@pytest.fixture(scope="module")
def distinct_records():
    """Records of different subjects with long, and therefore distinct, reports."""
    records = builders.generate_frame(2000, seed=2).drop_duplicates("subject_id")
    return records[records.report.str.len() > 130][:40].reset_index(drop=True)


def find_partners(model, records, donors, hours):
    screened = model.screen_pairs(records.interpretation, records.report[donors], rate=1)
    return find_swap_partners(model.matcher, decode_profiles(screened), np.array(hours, float), 24)


@pytest.mark.parametrize("hour", [5, np.nan])
def test_swap_partners_are_matched(default_model, distinct_records, hour):
    expected = np.arange(40) ^ 1
    assert (
        find_partners(default_model, distinct_records, expected, [hour] * 40) == expected
    ).mean() >= 0.9


def test_no_partner_is_matched_outside_the_window(default_model, distinct_records):
    assert (
        find_partners(default_model, distinct_records, np.arange(40) ^ 1, np.arange(40) * 25) == -1
    ).all()


def test_few_partners_are_matched_when_the_true_partners_are_absent(default_model):
    records, has_partner = builders.generate_frame(4000, seed=2), []
    for seed in range(30):
        sample = records.sample(40, random_state=seed, ignore_index=True)
        unpaired = sample[:20].assign(report=list(sample.report[20:]))
        has_partner.append(find_partners(default_model, unpaired, np.arange(20), [0] * 20) >= 0)
    assert np.mean(has_partner) <= 0.1


def test_other_visit_explains_a_rare_report_but_not_a_frequent_one(default_model, distinct_records):
    frequent_report = "Sinus rhythm, Normal ECG"
    reports = [
        distinct_records.report[1],
        distinct_records.report[1],
        frequent_report,
        frequent_report,
        distinct_records.report[1],
        *distinct_records.report[5:9],
    ]
    screened = default_model.screen_pairs(distinct_records.interpretation[:9], reports, rate=1)
    visits = Visits.from_scores(np.array([0, 0, 1, 1, 1, 1, 1, 1, 2]), screened)
    flagged = FlaggedRecords.from_scores(np.array([0, 2, 8]), screened.iloc[[0, 2, 0]])

    assert find_other_visits(default_model.matcher, visits, flagged).tolist() == [1, -1, -1]
    assert find_other_visits(default_model.matcher, visits, flagged, np.array([1, 2, 8]))[0] == -1


def test_visit_without_a_report_is_matched_by_its_interpretation(demo_model, distinct_records):
    """`default_model` trains for too few epochs for its likelihood ratios to reach the threshold."""
    reports = [text for report in distinct_records.report[1::2] for text in (report, None)]
    screened = demo_model.screen_pairs(distinct_records.interpretation, reports, rate=1)
    visits = Visits.from_scores(np.arange(40) // 2, screened)
    flagged = FlaggedRecords.from_scores(np.arange(0, 40, 2), screened[::2])

    actual = find_other_visits(demo_model.matcher, visits, flagged)

    assert (actual == np.arange(1, 40, 2)).mean() > 0.6
