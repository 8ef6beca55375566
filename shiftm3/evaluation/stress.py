"""The stress test: held-out records, errors simulated from them, and a model's scores on both."""

import functools
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from shiftm3.model.calibration import Calibration
from shiftm3.model.encoders import normalize_rows
from shiftm3.model.model import Model
from shiftm3.model.paper_scorer import PaperScorer
from shiftm3.text.error_injection import splice_texts
from shiftm3.text.text_batch import ByView, TextBatch
from shiftm3.text.vocabulary import both_have_terms

_DENSE_BATCH_ROWS = 4096


class Stressor(Enum):
    """A way to modify a record with the content of another record, its donor."""

    FULL_SWAP = "full_swap"  # the paper's Type-I
    OTHER_VISIT = "other_visit"  # Type-II; the donor has the same subject, so a flag is false
    FEATURE_MIX = "feature_mix"  # Type-III
    TEXT_SPLICE = "text_splice"
    HARD_NEGATIVE = "hard_negative"
    NEXT_RECORD = "next_record"


@dataclass(frozen=True)
class StressTest:
    """Test records, and the pairs of them from which each stressor builds its modified records."""

    records: pa.Table  # sorted by subject and time
    pairs: dict[Stressor, tuple[np.ndarray, np.ndarray]]  # indices of records and of their donors

    @functools.cached_property
    def clean(self) -> TextBatch:
        """The texts of the unmodified records."""
        return TextBatch.from_table(self.records)

    def apply_stressor(self, stressor: Stressor) -> TextBatch:
        """Return the modified records. `stressor` must not be FEATURE_MIX, which has no text."""
        originals, donors = map(self.clean.take, self.pairs[stressor])
        if stressor is Stressor.TEXT_SPLICE:
            spliced = splice_texts(originals.interpretations, donors.interpretations)
            return originals._replace(interpretations=spliced)
        return originals._replace(reports=donors.reports)


class StressTestScores(NamedTuple):
    """One scorer's conflict scores, NaN for unscorable pairs, and its calibration."""

    clean: np.ndarray
    stressed: dict[Stressor, np.ndarray]
    calibration: Calibration


def run_stress_test(model: Model, test: StressTest) -> StressTestScores:
    """Score the clean records and each stressor's records.

    FEATURE_MIX applies only to the paper's scorer. The default scorer requires text, so
    TEXT_SPLICE is its test of partial errors.
    """

    def score_texts(texts: TextBatch) -> np.ndarray:
        return model.scorer.compute_conflict_scores(texts.interpretations, texts.reports)

    stressed: dict[Stressor, np.ndarray] = {}
    for stressor in test.pairs:
        if stressor is not Stressor.FEATURE_MIX:
            stressed[stressor] = score_texts(test.apply_stressor(stressor))
        elif isinstance(model.scorer, PaperScorer):
            stressed[stressor] = _score_feature_mixes(model.scorer, test)
    return StressTestScores(score_texts(test.clean), stressed, model.calibration)


def mix_features(originals: sparse.csr_matrix, donors: sparse.csr_matrix) -> sparse.csr_matrix:
    """Replace a random half of each row's dimensions with its donor's, and renormalize the row."""
    rng, batches = np.random.default_rng(0), []
    half_mask = np.arange(originals.shape[1]) < originals.shape[1] // 2
    for start in range(0, originals.shape[0], _DENSE_BATCH_ROWS):
        original_rows, donor_rows = (
            matrix[start : start + _DENSE_BATCH_ROWS].toarray() for matrix in (originals, donors)
        )
        is_replaced = rng.permuted(np.tile(half_mask, (len(original_rows), 1)), axis=1)
        mixed = np.where(is_replaced, donor_rows, original_rows)
        batches.append(sparse.csr_matrix(normalize_rows(mixed)))
    return sparse.vstack(batches, format="csr")


def _score_feature_mixes(scorer: PaperScorer, test: StressTest) -> np.ndarray:
    rows, donors = test.pairs[Stressor.FEATURE_MIX]
    interpretations = scorer.vocabularies.interpretation.transform(test.clean.interpretations)
    features = ByView(
        interpretation=mix_features(interpretations[rows], interpretations[donors]),
        report=scorer.vocabularies.report.transform(test.clean.reports)[rows],
    )
    is_scorable = both_have_terms(*features)
    return np.where(is_scorable, scorer.score_matrices(features), np.nan)
