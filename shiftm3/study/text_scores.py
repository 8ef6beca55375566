"""The stress test for any function that maps pairs of texts to conflict scores."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from shiftm3.evaluation.stress import Stressor, StressTest, StressTestScores
from shiftm3.model.calibration import Calibration
from shiftm3.text.error_injection import swap_reports
from shiftm3.text.text_batch import TextBatch

# Maps (interpretations, reports) to scores in [0, 1], with NaN for an unscorable pair.
ScoreFunction = Callable[[pa.Array, pa.Array], np.ndarray]
_BATCH_SIZE = 10_000


def run_text_stress_test(
    score_function: ScoreFunction, validation: TextBatch, test: StressTest
) -> StressTestScores:
    """Calibrate on `validation`, as the paper does, and score `test`.

    FEATURE_MIX is skipped, because it has no text.
    """
    calibration = Calibration.fit(
        *score_clean_and_swapped(score_function, validation), correct_contamination=False
    )
    stressors = [stressor for stressor in test.pairs if stressor is not Stressor.FEATURE_MIX]
    clean, *stressed = _score_groups(
        score_function,
        [test.clean, *map(test.apply_stressor, stressors)],
        [np.arange(len(test.records)), *(test.pairs[stressor][0] for stressor in stressors)],
    )
    return StressTestScores(clean, dict(zip(stressors, stressed, strict=True)), calibration)


def score_clean_and_swapped(score_function: ScoreFunction, texts: TextBatch) -> list[np.ndarray]:
    """Return the scores of `texts` and those of simulated swaps of them."""
    rows, swapped = swap_reports(texts)
    return _score_groups(score_function, [texts, swapped], [np.arange(len(texts.subjects)), rows])


def deduplicate_texts(texts: pa.Array) -> tuple[list[str], np.ndarray]:
    """Return the distinct texts, and the index of each input text in them. Null becomes ""."""
    encoded = texts.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _score_groups(
    score_function: ScoreFunction, groups: list[TextBatch], rows_by_group: list[np.ndarray]
) -> list[np.ndarray]:
    """Return the scores of each group. `rows_by_group` has each pair's original record index.

    Batches are formed in record order, so that `score_function` can deduplicate a record's text.
    """
    interpretations = pa.concat_arrays([group.interpretations for group in groups])
    reports = pa.concat_arrays([group.reports for group in groups])
    order = np.argsort(np.concatenate(rows_by_group), kind="stable")
    batches = np.split(order, range(_BATCH_SIZE, len(order), _BATCH_SIZE))
    scores = np.concatenate(
        [score_function(interpretations.take(batch), reports.take(batch)) for batch in batches]
    )
    group_offsets = np.cumsum([len(rows) for rows in rows_by_group[:-1]])
    return np.split(scores[np.argsort(order)], group_offsets)
