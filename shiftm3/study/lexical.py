"""The lexical baselines: word cosine, character cosine, and a regression on similarities.

Terms are hashed, so a word that both views share counts even if no training record contains it.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shiftm3.evaluation.metrics import compute_auroc
from shiftm3.evaluation.stress import StressTest, StressTestScores
from shiftm3.study.data import LabeledRecords
from shiftm3.study.text_scores import (
    ScoreFunction,
    deduplicate_texts,
    run_text_stress_test,
    score_clean_and_swapped,
)
from shiftm3.text.text_batch import ByView, TextBatch
from shiftm3.text.vocabulary import both_have_terms

_MAX_FIT_RECORDS = 20_000  # sufficient for IDF weights and 12 regression coefficients


class _TfidfCosine:
    """A `ScoreFunction`: the cosine distance of TF-IDF vectors, with one IDF for both views."""

    def __init__(self, train: TextBatch, sublinear_tf: bool = True, **options: object) -> None:
        """Fit the IDF weights on `train`. `options` are arguments of `HashingVectorizer`."""
        self._vectorizer = HashingVectorizer(
            strip_accents="unicode", alternate_sign=False, norm=None, dtype=np.float32, **options
        )
        counts = sparse.vstack([self._count_terms(view) for view in train.views])
        self._tfidf = TfidfTransformer(sublinear_tf=sublinear_tf).fit(counts)

    def _count_terms(self, texts: pa.Array) -> sparse.csr_matrix:
        unique_texts, inverse = deduplicate_texts(texts)
        return self._vectorizer.transform(unique_texts)[inverse]

    def vectorize_views(self, *views: pa.Array) -> list[sparse.csr_matrix]:
        return [self._tfidf.transform(self._count_terms(view)) for view in views]

    def __call__(self, interpretations: pa.Array, reports: pa.Array) -> np.ndarray:
        left, right = self.vectorize_views(interpretations, reports)
        is_scorable = both_have_terms(left, right)
        return np.where(is_scorable, np.clip(1 - _dot_rows(left, right), 0, 1), np.nan)


def fit_word_cosine(train: TextBatch, validation: TextBatch) -> _TfidfCosine:
    """Fit word cosine, selecting the TF scaling and the stop list on `validation`."""
    candidates = [
        _TfidfCosine(train, sublinear_tf, stop_words=stop_words)
        for sublinear_tf in (True, False)
        for stop_words in (None, "english")
    ]
    return _select_by_auroc(candidates, validation)


def fit_character_cosine(train: TextBatch, validation: TextBatch) -> _TfidfCosine:
    """Fit character n-gram cosine, selecting the n-gram range on `validation`."""
    candidates = [
        _TfidfCosine(train, analyzer="char_wb", ngram_range=ngram_range)
        for ngram_range in ((3, 3), (4, 5))
    ]
    return _select_by_auroc(candidates, validation)


def fit_similarity_regression(train: TextBatch, validation: TextBatch) -> ScoreFunction:
    """Fit a logistic regression that separates the records of `train` from swaps of them."""
    words, characters = fit_word_cosine(train, validation), fit_character_cosine(train, validation)
    bigrams = _TfidfCosine(train, ngram_range=(2, 2))
    numbers = _TfidfCosine(train, token_pattern=r"\d+(?:[.,]\d+)?")

    def compute_features(*views: pa.Array) -> np.ndarray:
        left, right = words.vectorize_views(*views)
        sizes = ByView(interpretation=left.getnnz(axis=1), report=right.getnnz(axis=1))
        shared = _dot_rows(left > 0, right > 0)
        length_ratio = np.log1p(sizes.interpretation) - np.log1p(sizes.report)
        cosines = [
            _dot_rows(*terms.vectorize_views(*views)) for terms in (characters, bigrams, numbers)
        ]
        return np.column_stack(
            [
                _dot_rows(left, right),
                *cosines,
                shared / np.maximum(sizes.interpretation + sizes.report - shared, 1),  # Jaccard
                *(shared / np.maximum(size, 1) for size in sizes),
                _dot_rows(left > 0, right.power(2)),  # the report's squared weight in shared words
                np.log1p(shared),
                length_ratio,
                length_ratio**2,
            ]
        )

    clean, swapped = score_clean_and_swapped(compute_features, train)
    regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    regression.fit(np.vstack([clean, swapped]), np.repeat([0, 1], [len(clean), len(swapped)]))
    return lambda *views: regression.predict_proba(compute_features(*views))[:, 1]


LEXICAL_BASELINES: dict[str, Callable[[TextBatch, TextBatch], ScoreFunction]] = {
    "word_cosine": fit_word_cosine,
    "character_cosine": fit_character_cosine,
    "logistic_regression": fit_similarity_regression,
}


def score_lexical_baseline(
    name: str, train: LabeledRecords, validation: TextBatch, test: StressTest
) -> StressTestScores:
    """Fit the baseline `name` on samples of `train` and `validation`, and score `test`."""
    rows = np.random.default_rng(0).permutation(len(validation.subjects))[:_MAX_FIT_RECORDS]
    train_sample = train.sample_subjects(_MAX_FIT_RECORDS).texts
    score_function = LEXICAL_BASELINES[name](train_sample, validation.take(rows))
    return run_text_stress_test(score_function, validation, test)


def _select_by_auroc(candidates: Sequence[_TfidfCosine], validation: TextBatch) -> _TfidfCosine:
    return max(
        candidates, key=lambda cosine: compute_auroc(*score_clean_and_swapped(cosine, validation))
    )


def _dot_rows(left: sparse.csr_matrix, right: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(left.multiply(right).sum(axis=1), np.float64).ravel()
