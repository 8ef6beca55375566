import numpy as np
import pyarrow as pa
from scipy import sparse

from shiftm3.evaluation.stress import Stressor, StressTest, mix_features
from shiftm3.evaluation.visits import compute_visit_metrics
from shiftm3.text.error_injection import draw_donors
from tests.support import builders


def test_mix_features_replaces_half_of_dimensions_and_normalizes():
    originals = sparse.csr_matrix(np.ones((30, 16), np.float32))
    mixed = mix_features(originals, -originals).toarray()
    assert np.sort(mixed).tolist() == [[-0.25] * 8 + [0.25] * 8] * 30
    assert len(np.unique(mixed, axis=0)) > 25


def test_other_visit_verdict_matches_visits_and_rarely_swaps(default_model):
    records = builders.generate_frame(4000, seed=5).sort_values(["subject_id", "event_time"])
    subjects = builders.to_text_batch(records).subjects
    visit_rows = np.flatnonzero(subjects[1:] == subjects[:-1])
    pairs = {
        Stressor.OTHER_VISIT: (visit_rows, visit_rows + 1),
        Stressor.FULL_SWAP: draw_donors(subjects, np.random.default_rng(0)),
    }
    test = StressTest(pa.Table.from_pandas(records.assign(subject=subjects)), pairs)

    actual = {
        metric: estimate.value
        for _, metric, rate, estimate in compute_visit_metrics(test, [default_model])
        if rate == 0.01
    }

    assert actual["unexplained"] <= 0.05 < actual["unexplained_if_withheld"]
    assert actual["called_other_visit"] <= 0.03
