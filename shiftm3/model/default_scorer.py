"""The default scorer: cross-fitted dual encoders and word overlap, fused by logistic regression."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftm3.config.recipes import DEFAULT_FAMILY
from shiftm3.model.encoders import compute_row_dots, normalize_rows
from shiftm3.model.matcher import quantize_signatures
from shiftm3.model.overlap import compute_overlap
from shiftm3.model.pair_features import PairFeatures, compute_pair_fingerprints, is_scorable
from shiftm3.model.scorer import BatchScores, Scorer

_FOLD_MASK = np.uint64(7)


class FusionInputs(NamedTuple):
    """One array per input. The field order is the column order of stored fusion weights."""

    similarity: np.ndarray  # of the whole interpretation and the report
    first_half_similarity: np.ndarray
    second_half_similarity: np.ndarray
    halves_cosine: np.ndarray  # of the two halves of the interpretation
    negative_similarity: np.ndarray  # min(similarity, 0)
    negative_first_half_similarity: np.ndarray
    negative_second_half_similarity: np.ndarray
    word_overlap: np.ndarray
    first_half_word_overlap: np.ndarray
    second_half_word_overlap: np.ndarray
    term_overlap: np.ndarray
    log_shared_weight: np.ndarray
    log_report_weight: np.ndarray
    log_interpretation_length: np.ndarray
    log_report_length: np.ndarray
    intercept: np.ndarray


@dataclass(frozen=True)
class DefaultScorer(Scorer):
    """Has one encoder per fold of subjects, trained on the other folds.

    Each pair is scored by an encoder that did not train on it, so a memorized swap cannot pass.
    """

    family = DEFAULT_FAMILY

    fusion_weights: np.ndarray  # (error kinds, fusion inputs), giving each error's log-odds
    held_out_index: np.ndarray  # see `build_held_out_index`

    def score_batch(self, pairs: PairFeatures, folds: np.ndarray | None = None) -> BatchScores:
        folds = self.assign_folds(pairs) if folds is None else folds
        inputs, embeddings = self.compute_fusion_inputs(pairs, folds)
        log_odds = np.einsum("ns,es->ne", np.column_stack(inputs), self.fusion_weights)
        # The sigmoid of a quarter of the log-odds, so that the highest scores do not saturate.
        scores = 0.5 + np.tanh(np.logaddexp.reduce(log_odds, axis=1) / 8) / 2
        return BatchScores(
            conflict_scores=np.where(is_scorable(pairs), scores, np.nan),
            error_kinds=log_odds.argmax(axis=1),
            folds=folds,
            signatures=quantize_signatures(folds, embeddings),
        )

    def assign_folds(self, pairs: PairFeatures) -> np.ndarray:
        """Return the held-out fold of each training pair, and a hashed fold for any other pair."""
        keys, index = compute_pair_fingerprints(pairs) & ~_FOLD_MASK, self.held_out_index
        entries = index.take(np.searchsorted(index, keys), mode="clip")
        # Hashing only the interpretation makes one encoder score it against every report.
        hashed = pairs.interpretation.terms.tokens.fingerprints % np.uint64(len(self.encoders))
        return np.where(entries & ~_FOLD_MASK == keys, entries & _FOLD_MASK, hashed).astype(int)

    def compute_fusion_inputs(
        self, pairs: PairFeatures, folds: np.ndarray
    ) -> tuple[FusionInputs, np.ndarray]:
        """Return the fusion inputs and the interpretation embeddings."""
        similarities, embeddings = self._compute_similarities(pairs, folds)
        whole, first_half, second_half, halves_cosine = similarities.T
        tokens = pairs.map(lambda features: features.terms.tokens)
        offsets = tokens.map(lambda batch: batch.offsets)
        words = compute_overlap(
            offsets, tokens.map(lambda batch: batch.token_hashes), self.vocabularies
        )
        # Terms, unlike words, match only if their negation and their adjacent words match too.
        terms = compute_overlap(
            offsets.map(lambda word_offsets: 2 * word_offsets),
            pairs.map(lambda features: features.terms.term_hashes.ravel()),
            self.vocabularies,
        )
        inputs = FusionInputs(
            similarity=whole,
            first_half_similarity=first_half,
            second_half_similarity=second_half,
            halves_cosine=halves_cosine,
            negative_similarity=np.minimum(whole, 0),
            negative_first_half_similarity=np.minimum(first_half, 0),
            negative_second_half_similarity=np.minimum(second_half, 0),
            word_overlap=np.sqrt(words.shared / (words.total + 1)),
            first_half_word_overlap=np.sqrt(words.shared_with_first_half / (words.total + 1)),
            second_half_word_overlap=np.sqrt(words.shared_with_second_half / (words.total + 1)),
            term_overlap=np.sqrt(terms.shared / (terms.total + 1)),
            log_shared_weight=np.log1p(words.shared),
            log_report_weight=np.log1p(words.total),
            log_interpretation_length=np.log1p(tokens.interpretation.token_counts),
            log_report_length=np.log1p(tokens.report.token_counts),
            intercept=np.ones(len(folds)),
        )
        return inputs, embeddings

    def _compute_similarities(
        self, pairs: PairFeatures, folds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the first four fusion inputs as columns, and the interpretation embeddings."""
        embedding_width = len(self.encoders[0].report.output_bias) + 1
        embeddings = np.empty((len(folds), embedding_width), np.float32)
        similarities = np.empty((len(folds), 4), np.float32)
        for fold, encoder in enumerate(self.encoders):
            rows = np.flatnonzero(folds == fold)
            halves = encoder.interpretation.compute_preactivations(
                pairs.interpretation.matrix, (2 * rows[:, None] + [0, 1]).ravel()
            )
            first, second = halves[::2], halves[1::2]
            stacked = np.vstack([first + second, 2 * first, 2 * second])
            whole, first, second = np.split(encoder.embed_interpretations(stacked), 3)
            reports = encoder.embed_reports(
                encoder.report.compute_preactivations(pairs.report.matrix, rows)
            )
            embeddings[rows] = whole
            similarities[rows, :3] = np.column_stack(
                [compute_row_dots(part, reports) for part in (whole, first, second)]
            )
            similarities[rows, 3] = compute_row_dots(
                normalize_rows(first[:, :-2]), normalize_rows(second[:, :-2])
            )
        return similarities, embeddings


def build_held_out_index(fingerprints: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return the sorted fingerprints of the training pairs, with the fold in the low three bits.

    This lets the scorer find a pair's held-out encoder from its words alone.
    """
    return np.unique(fingerprints & ~_FOLD_MASK | folds.astype(np.uint64))
