"""Vocabularies and features without Spark, for records that fit in memory."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from shiftm3.config.recipes import Recipe
from shiftm3.model.pair_features import compute_pair_fingerprints, featurize_pairs, is_scorable
from shiftm3.text.term_counts import count_terms
from shiftm3.text.text_batch import ByView, TextBatch, iter_text_slices
from shiftm3.text.vocabulary import Vocabulary
from shiftm3.training.data import TrainingData


def build_vocabulary(
    texts: pa.Array, subjects: np.ndarray, max_size: int, recipe: Recipe
) -> Vocabulary:
    """Select up to `max_size` terms that occur for at least `recipe.min_subjects` subjects."""
    totals: dict[int, dict[str, Any]] = {}
    for batch in count_terms([(texts, subjects)], recipe.style, recipe.min_subjects):
        for row in batch.to_pylist():
            total = totals.setdefault(row["key"], row)
            if total is not row:
                for name in ("occurrences", "documents", "subjects"):
                    total[name] += row[name]
    eligible = [row for row in totals.values() if len(set(row["subjects"])) >= recipe.min_subjects]
    return Vocabulary.from_term_counts(eligible, recipe.style, max_size, len(texts))


def build_training_data(
    train: TextBatch, abnormal: np.ndarray, validation: TextBatch, recipe: Recipe
) -> TrainingData:
    """Build the vocabularies from `train`, and the features of its scorable records."""
    vocabularies = ByView(
        interpretation=build_vocabulary(
            train.interpretations, train.subjects, recipe.interpretation_terms, recipe
        ),
        report=build_vocabulary(train.reports, train.subjects, recipe.report_terms, recipe),
    )
    interpretations, reports, fingerprints, masks = [], [], [], []
    for _, texts in iter_text_slices(train.views):
        pairs = featurize_pairs(vocabularies, recipe.family, texts)
        mask = is_scorable(pairs)
        interpretations.append(pairs.interpretation.matrix[mask.repeat(recipe.parts)])
        reports.append(pairs.report.matrix[mask])
        fingerprints.append(compute_pair_fingerprints(pairs)[mask])
        masks.append(mask)
    scorable_mask = np.concatenate(masks)
    return TrainingData(
        vocabularies=vocabularies,
        interpretations=sparse.vstack(interpretations, format="csr"),
        reports=sparse.vstack(reports, format="csr"),
        subjects=train.subjects[scorable_mask],
        abnormal=abnormal[scorable_mask],
        fingerprints=np.concatenate(fingerprints),
        training_sample=train,
        validation=validation,
    )
