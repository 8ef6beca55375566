"""The input of the trainers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftm3.text.text_batch import ByView, TextBatch
from shiftm3.text.vocabulary import Vocabulary

LONG_TEXT_TERMS = 100  # a view is long if its mean number of nonzero features exceeds this


@dataclass(frozen=True)
class TrainingData:
    """The features of the training split, and the texts that calibrate the trained model."""

    vocabularies: ByView[Vocabulary]
    interpretations: sparse.csr_matrix  # (records * parts, terms)
    reports: sparse.csr_matrix  # (records, terms)
    subjects: np.ndarray  # (records,)
    abnormal: np.ndarray  # (records,), the weak label of the paper's task stream
    fingerprints: np.ndarray  # (records,), a hash of each pair's words
    training_sample: TextBatch
    validation: TextBatch

    @property
    def matrices(self) -> ByView[sparse.csr_matrix]:
        return ByView(interpretation=self.interpretations, report=self.reports)

    @property
    def has_long_interpretations(self) -> bool:
        """Whether interpretations are long enough that each half can be scored separately."""
        return self.interpretations.nnz > LONG_TEXT_TERMS * len(self.subjects)
