import numpy as np
import pytest

from shiftm3.monitoring.drift import check_site_drift, check_swap_recall, measure_swap_recall
from shiftm3.monitoring.site_statistics import compute_site_statistics
from tests.support import builders
from tests.support.ptbxl import read_ptbxl


def score_frame(model, records):
    return model.screen_pairs(records.interpretation, records.report, rate=0)


def compute_baseline(model, records):
    rate = model.recipe.false_flag_rate
    return compute_site_statistics(score_frame(model, records), list(records.site), rate)


def check_drift(model, baseline, scores, sites):
    rate = model.recipe.false_flag_rate
    current = compute_site_statistics(scores, list(sites), rate)
    return check_site_drift(current, baseline, rate, model.calibration.error_share)


def measure_false_alert_rate(model, training_records, records, run_count=600):
    """Simulate runs of 1 to 2,000 consecutive records; every second run has a single site."""
    baseline, scores = compute_baseline(model, training_records), score_frame(model, records)
    sites, rng, alert_count = records.site.fillna("").to_numpy(), np.random.default_rng(0), 0
    site_names, all_indices = np.unique(sites), np.arange(len(scores))
    for index in range(run_count):
        pool = np.flatnonzero(sites == rng.choice(site_names)) if index % 2 else all_indices
        indices = pool[rng.integers(len(pool)) :][: int(2000 ** rng.random())]
        alert_count += bool(check_drift(model, baseline, scores.iloc[indices], sites[indices]))
    return alert_count / run_count


@pytest.mark.parametrize("model_name", ["paper_model", "default_model"])
def test_false_alert_rate_on_synthetic_records(model_name, request, training_records):
    model = request.getfixturevalue(model_name)
    records = builders.generate_frame(6000, seed=3, error_rate=0.005)
    assert measure_false_alert_rate(model, training_records, records) <= 1 / 200


def test_false_alert_rate_on_ptbxl(real_data):
    records = read_ptbxl(real_data / "ptbxl")
    is_training = builders.to_text_batch(records).subjects % 3 == 0
    model = builders.train_model("default", records[is_training], epochs=5)
    assert measure_false_alert_rate(model, records[is_training], records[~is_training]) <= 1 / 200


@pytest.mark.parametrize(
    ("corrupt", "expected_prefix"),
    [
        (
            lambda rows: rows.assign(report=np.roll(rows.sample(frac=1, random_state=0).report, 1)),
            "shifted join",
        ),
        (lambda rows: rows.assign(report=None), "emptied column: the report"),
        (lambda rows: rows.assign(interpretation=""), "emptied column: the interpretation"),
        (
            lambda rows: rows.assign(report="Befund vom Kardiologen validiert: " + rows.report),
            "new template",
        ),
    ],
)
def test_drift_is_detected_overall_and_at_one_site(
    default_model, training_records, corrupt, expected_prefix
):
    baseline = compute_baseline(default_model, training_records)

    def check_records(records):
        return check_drift(
            default_model, baseline, score_frame(default_model, records), records.site
        )

    records = builders.generate_frame(2000, seed=4)
    (overall_alert,) = check_records(corrupt(records))
    assert str(overall_alert).startswith(expected_prefix)
    assert overall_alert.site is None

    site = records.site.value_counts().index[-1]
    records.loc[records.site == site] = corrupt(records[records.site == site])
    (site_alert,) = check_records(records)
    assert str(site_alert).startswith(expected_prefix)
    assert site_alert.site == site


def test_low_recall_alerts_when_all_records_have_the_same_texts(default_model):
    varied = builders.generate_frame(500, seed=4)
    identical = varied.assign(interpretation=varied.interpretation[0], report=varied.report[0])
    for records, expected in ((varied, []), (identical, ["low recall"])):
        counts = measure_swap_recall(default_model, builders.to_text_batch(records), 0.01)
        alerts = check_swap_recall(*counts, default_model.calibration, 0.01)
        assert [alert.name for alert in alerts] == expected
