"""The interface that the paper's scorer and the default scorer share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from shiftm3.config.recipes import RecipeFamily
from shiftm3.model.encoders import DualEncoder
from shiftm3.model.pair_features import PairFeatures, featurize_pairs
from shiftm3.text.text_batch import ByView, iter_text_slices
from shiftm3.text.vocabulary import Vocabulary

# Error kinds: the whole pair is mismatched, or one half of the interpretation is.
SWAP, FIRST_HALF, SECOND_HALF = range(3)


class BatchScores(NamedTuple):
    conflict_scores: np.ndarray  # 0 to 1, higher is worse; NaN if a view has no known word
    error_kinds: np.ndarray  # the most likely of SWAP, FIRST_HALF and SECOND_HALF
    folds: np.ndarray  # the index of the encoder that scored each pair
    signatures: np.ndarray | None  # see `quantize_signatures`; None if the scorer has none


@dataclass(frozen=True)
class Scorer(ABC):
    family: ClassVar[RecipeFamily]

    vocabularies: ByView[Vocabulary]
    encoders: tuple[DualEncoder, ...]

    def featurize(self, texts: ByView[pa.Array]) -> PairFeatures:
        return featurize_pairs(self.vocabularies, self.family, texts)

    def compute_conflict_scores(
        self, interpretations: pa.Array, reports: pa.Array, folds: np.ndarray | None = None
    ) -> np.ndarray:
        """Score any number of pairs. `folds` overrides the choice of encoder for each pair."""
        batches = [
            self.score_batch(self.featurize(texts), None if folds is None else folds[rows])
            for rows, texts in iter_text_slices(ByView(interpretations, reports))
        ]
        return np.concatenate([batch.conflict_scores for batch in batches])

    @abstractmethod
    def score_batch(self, pairs: PairFeatures, folds: np.ndarray | None = None) -> BatchScores:
        """Score one featurized slice."""
