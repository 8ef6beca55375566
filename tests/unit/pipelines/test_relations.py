import numpy as np
import pandas as pd
import pytest

from shiftm3.model.verdicts import decode_profiles, find_swap_partners
from shiftm3.pipelines.score import relations
from tests.support import builders
from tests.support.ptbxl import read_ptbxl


def split_batches(rows, size):
    return (rows[start : start + size] for start in range(0, len(rows), size))


@pytest.fixture(scope="module")
def scores(default_model):
    records = builders.generate_frame(2000, seed=9, error_rate=0.04)
    outputs = default_model.screen_pairs(records.interpretation, records.report, rate=0.05)
    hours = (records.event_time - records.event_time.min()) / np.timedelta64(1, "h")
    return pd.concat([records, outputs], axis=1).assign(hours=hours, subject=records.subject_id)


def test_match_visits_is_independent_of_chunking(default_model, scores, monkeypatch):
    rows = pd.concat([scores] * 5, ignore_index=True).assign(subject=1)
    rows["record_id"] = rows.index.astype(str)
    rows.loc[1::2, "report_fingerprint"] = rows.report_fingerprint[::2].to_numpy()

    def match_visits(batch_size):
        batches = split_batches(rows, batch_size)
        return pd.concat(
            relations.match_visits(batches, lambda: default_model.matcher), ignore_index=True
        )

    expected = match_visits(10_000)
    monkeypatch.setattr(relations, "_CHUNK_ROWS", 1000)
    pd.testing.assert_frame_equal(match_visits(333), expected)
    assert len(expected) == rows.profile.count() > expected.visit_id.count() > 100


def test_partners_are_mutual_and_independent_of_batch_size(default_model, scores, monkeypatch):
    flags = scores[scores.profile.notna()].sort_values(["site", "event_time"]).assign(visit_id=None)
    monkeypatch.setattr(relations, "_CHUNK_ROWS", 15)

    def match_partners(batch_size):
        batches = split_batches(flags, batch_size)
        frames = relations.match_partners(batches, lambda: default_model.matcher, 72)
        return pd.concat(filter(len, frames)).set_index("record_id").related_record_id.sort_index()

    partners, sites = match_partners(7), flags.set_index("record_id").site
    pd.testing.assert_series_equal(match_partners(1000), partners)
    assert len(partners) > 30
    assert list(partners[partners]) == list(partners.index)
    assert list(sites[partners]) == list(sites[partners.index])


def test_true_partner_is_found_on_ptbxl(real_data):
    """Simulate 20 runs of 2,000 records at one site and time, with 2% swapped in pairs."""
    records = read_ptbxl(real_data / "ptbxl")
    is_held_out = builders.to_text_batch(records).subjects % 8 == 0
    model, rng = builders.train_model("default", records[~is_held_out]), np.random.default_rng(0)
    donors, is_correct = np.where(np.arange(2000) < 40, np.arange(2000) ^ 1, np.arange(2000)), []
    for _ in range(20):
        batch = records[is_held_out].sample(2000, random_state=rng)
        outputs = model.screen_pairs(batch.interpretation, batch.report.iloc[donors], rate=0.01)
        flagged = np.flatnonzero(outputs.profile.notna())
        profiles = decode_profiles(outputs.iloc[flagged])
        partners = find_swap_partners(model.matcher, profiles, np.zeros(len(flagged)), 72)
        are_both_flagged = (flagged < 40) & np.isin(donors[flagged], flagged)
        is_correct += [
            *((partners >= 0) & (flagged[partners] == donors[flagged]))[are_both_flagged]
        ]
    print(f"The true partner is found for {sum(is_correct)} of {len(is_correct)} flags.")
    assert np.mean(is_correct) >= 0.8
