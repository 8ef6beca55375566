"""The text pair check: whether a record's interpretation and report describe the same ECG."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from shiftm3.model.checks.base import Signals
from shiftm3.model.evidence import compute_evidence
from shiftm3.model.matcher import compute_profiles
from shiftm3.model.pair_features import PairFeatures
from shiftm3.model.scorer import SWAP, Scorer
from shiftm3.schema.fields import MAX_TEXT_BYTES, VIEWS
from shiftm3.text.text_batch import ByView, iter_text_slices
from shiftm3.text.tokenizer import get_byte_lengths

_PROBLEMS = (f"is over {MAX_TEXT_BYTES:,} bytes", "is empty", "has no known word")
_REASONS = pa.array([f"{view} {problem}" for view in VIEWS for problem in _PROBLEMS])


@dataclass(frozen=True)
class TextPairCheck:
    scorer: Scorer

    def compute_signals(self, texts: ByView[pa.Array]) -> Signals:
        slices = [self._compute_slice_signals(part) for _, part in iter_text_slices(texts)]
        return {name: pa.concat_arrays([part[name] for part in slices]) for name in slices[0]}

    def explain_flags(
        self, texts: ByView[pa.Array], signals: Signals, is_flagged: np.ndarray
    ) -> Signals:
        error_kinds, folds = signals["error_kind"].to_numpy(), signals["fold"].to_numpy()
        flagged_kinds, flagged_folds = error_kinds[is_flagged], folds[is_flagged]
        flagged_texts = texts.map(lambda view_texts: view_texts.filter(pa.array(is_flagged)))
        evidence, profiles = [pa.array([], pa.string())], [pa.array([], pa.binary())]
        for rows, part in iter_text_slices(flagged_texts) if is_flagged.any() else ():
            pairs = self.scorer.featurize(part)
            evidence.append(
                compute_evidence(self.scorer, pairs, flagged_kinds[rows], flagged_folds[rows])
            )
            profiles.append(_to_binary_array(compute_profiles(self.scorer, pairs)))
        return {
            "is_partial": pa.array(is_flagged & (error_kinds != SWAP)),
            "evidence": _scatter(pa.concat_arrays(evidence), is_flagged),
            "profile": _scatter(pa.concat_arrays(profiles), is_flagged),
        }

    def _compute_slice_signals(self, texts: ByView[pa.Array]) -> Signals:
        pairs = self.scorer.featurize(texts)
        scores = self.scorer.score_batch(pairs)
        numeric = {
            "conflict_score": scores.conflict_scores,
            "error_kind": scores.error_kinds,
            "fold": scores.folds,
            "report_fingerprint": pairs.report.terms.tokens.fingerprints.view(np.int64),
        }
        with np.errstate(invalid="ignore"):
            for view, features in pairs.items():
                known_share = features.known_token_counts / features.terms.tokens.token_counts
                numeric[f"{view}_unknown_share"] = (1 - known_share).astype(np.float32)
        return {name: pa.array(values, from_pandas=True) for name, values in numeric.items()} | {
            "reason": _find_unscorable_reasons(texts, pairs),
            "signature": _encode_signatures(
                scores.signatures, pairs.interpretation.known_token_counts > 0
            ),
        }


def _find_unscorable_reasons(texts: ByView[pa.Array], pairs: PairFeatures) -> pa.Array:
    """Return the first of `_REASONS` that applies to each pair, or null."""
    conditions = [
        condition
        for view in VIEWS
        for condition in (
            get_byte_lengths(texts.get(view)) > MAX_TEXT_BYTES,
            pairs.get(view).terms.tokens.token_counts == 0,
            pairs.get(view).known_token_counts == 0,
        )
    ]
    applies = np.array(conditions)
    return _REASONS.take(pa.array(applies.argmax(axis=0), mask=~applies.any(axis=0)))


def _encode_signatures(signatures: np.ndarray | None, is_valid: np.ndarray) -> pa.Array:
    if signatures is None:
        return pa.nulls(len(is_valid), pa.binary())
    return _scatter(_to_binary_array(signatures[is_valid]), is_valid)


def _to_binary_array(rows: np.ndarray) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int32) * rows[:1].nbytes
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows.tobytes())]
    return pa.Array.from_buffers(pa.binary(), len(rows), buffers)


def _scatter(values: pa.Array, mask: np.ndarray) -> pa.Array:
    """Return an array with `values` where `mask` is true, and null elsewhere."""
    return values.take(pa.array(np.cumsum(mask) - 1, mask=~mask))
