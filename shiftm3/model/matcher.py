"""The stored vectors with which records are compared without reading their texts.

`scores.signature` is every record's quantized interpretation embedding. `scores.profile` holds a
flagged record's embeddings of both views.
"""

from dataclasses import dataclass

import numpy as np

from shiftm3.model.encoders import normalize_rows
from shiftm3.model.overlap import SKETCH_SIZE, compute_sketches, compute_token_weights
from shiftm3.model.pair_features import PairFeatures
from shiftm3.model.scorer import Scorer
from shiftm3.text.text_batch import ByView

_SIGNATURE_STEP = 1 / 8  # the quantization step


def quantize_signatures(folds: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Return one int8 row per record: its fold, then its interpretation embedding."""
    quantized = np.clip(np.rint(embeddings / _SIGNATURE_STEP), -127, 127)
    return np.column_stack([folds, quantized]).astype(np.int8)


def compute_profiles(scorer: Scorer, pairs: PairFeatures) -> np.ndarray:
    """Return (records, views, size): each view's embedding from every encoder, then its sketch."""
    parts, record_count = scorer.family.parts, pairs.report.matrix.shape[0]
    blocks: ByView[list[np.ndarray]] = ByView([], [])
    for encoder in scorer.encoders:
        by_part = encoder.interpretation.compute_preactivations(
            pairs.interpretation.matrix, np.arange(record_count * parts)
        )
        whole = by_part.reshape(-1, parts, by_part.shape[1]).sum(axis=1)
        blocks.interpretation.append(encoder.embed_interpretations(whole))
        report = encoder.report.compute_preactivations(pairs.report.matrix, np.arange(record_count))
        blocks.report.append(encoder.embed_reports(report))
    for view, features in pairs.items():
        tokens = features.terms.tokens
        weights = compute_token_weights(tokens.token_hashes, scorer.vocabularies)
        blocks.get(view).append(normalize_rows(compute_sketches(tokens, weights)))
    return np.stack(blocks.map(np.hstack), axis=1).astype(np.float16)


def split_profiles(profiles: np.ndarray) -> ByView[np.ndarray]:
    """Return the (records, size) slice of each view."""
    return ByView(*profiles.swapaxes(0, 1))


@dataclass(frozen=True)
class Matcher:
    """Converts dot products of profiles to log-likelihood ratios of match against mismatch."""

    encoder_count: int
    profile_weights: np.ndarray  # of the encoders' mean similarity, the sketch cosine, and 1
    signature_weights: np.ndarray  # of one encoder's similarity, and 1
    frequent_reports: np.ndarray  # sorted fingerprints
    report_frequencies: np.ndarray  # the share of records with each, then with any other report

    def compute_match_vectors(self, profiles: np.ndarray) -> ByView[np.ndarray]:
        """Return a vector per view, such that their dot product is the log-likelihood ratio."""
        similarity_weight, sketch_weight, intercept = self.profile_weights
        scales = np.full(profiles.shape[2], similarity_weight / self.encoder_count, np.float32)
        scales[-SKETCH_SIZE:] = sketch_weight
        vectors, ones = split_profiles(profiles), np.ones((len(profiles), 1), np.float32)
        return ByView(
            interpretation=np.hstack(
                [vectors.interpretation * scales, np.float32(intercept) * ones]
            ),
            report=np.hstack([vectors.report, ones]),
        )

    def compute_report_vectors(self, profiles: np.ndarray) -> np.ndarray:
        """Return (records, encoders, size). A dot product with a signature is a similarity."""
        size = (profiles.shape[2] - SKETCH_SIZE) // self.encoder_count
        embeddings = split_profiles(profiles).report[:, :-SKETCH_SIZE]
        vectors = embeddings.reshape(len(profiles), self.encoder_count, size)
        return vectors.astype(np.float32) * np.float32(_SIGNATURE_STEP)

    def get_report_frequencies(self, fingerprints: np.ndarray) -> np.ndarray:
        """Return the share of all records that have each report."""
        indices = np.searchsorted(self.frequent_reports, fingerprints)
        is_frequent = np.append(self.frequent_reports, 0)[indices] == fingerprints
        return self.report_frequencies[np.where(is_frequent, indices, -1)]
