"""The paper's scorer: the cosine distance of one dual encoder."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftm3.config.recipes import PAPER_FAMILY
from shiftm3.model.encoders import compute_row_dots
from shiftm3.model.pair_features import PairFeatures, is_scorable
from shiftm3.model.scorer import SWAP, BatchScores, Scorer
from shiftm3.text.text_batch import ByView


@dataclass(frozen=True)
class PaperScorer(Scorer):
    family = PAPER_FAMILY

    def score_batch(self, pairs: PairFeatures, folds: np.ndarray | None = None) -> BatchScores:
        matrices = pairs.map(lambda features: features.matrix)
        scores = self.score_matrices(matrices, pairs.report.terms.tokens.fingerprints)
        return BatchScores(
            conflict_scores=np.where(is_scorable(pairs), scores, np.nan),
            error_kinds=np.full(len(scores), SWAP),
            folds=np.zeros(len(scores), np.int64),
            signatures=None,
        )

    def score_matrices(
        self, matrices: ByView[sparse.csr_matrix], report_fingerprints: np.ndarray | None = None
    ) -> np.ndarray:
        """Compute conflict scores from feature matrices, which some experiments modify.

        Reports repeat often, so those with equal `report_fingerprints` are embedded only once.
        """
        (encoder,), rows = self.encoders, np.arange(matrices.report.shape[0])
        _, unique_rows, inverse = np.unique(
            rows if report_fingerprints is None else report_fingerprints,
            return_index=True,
            return_inverse=True,
        )
        interpretations = encoder.embed_interpretations(
            encoder.interpretation.compute_preactivations(matrices.interpretation, rows)
        )
        reports = encoder.embed_reports(
            encoder.report.compute_preactivations(matrices.report, unique_rows)
        )
        cosine = compute_row_dots(interpretations, reports[inverse])
        return np.clip((1 - cosine.astype(np.float64)) / 2, 0, 1)
