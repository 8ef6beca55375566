"""Evidence for a flag: the terms that lower a pair's similarity most, and their spans."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from shiftm3.kernels.jit import jit_compile
from shiftm3.kernels.matmul import Csr
from shiftm3.model.pair_features import PairFeatures
from shiftm3.model.scorer import FIRST_HALF, SECOND_HALF, SWAP, Scorer
from shiftm3.text.text_batch import ByView
from shiftm3.text.vocabulary import Features, Vocabulary

_MIN_IDF = 1.15  # excludes terms in 86% of texts or more, such as "of"
_MAX_TERMS, _MAX_SPANS = 5, 8  # per view of one record


def compute_evidence(
    scorer: Scorer, pairs: PairFeatures, error_kinds: np.ndarray, folds: np.ndarray
) -> pa.Array:
    """Return a JSON list of {view, term, start, end, weight} per pair, by falling weight per view.

    Spans count code points from 0 and exclude `end`. A term comes from the model's vocabulary,
    never from the record; its weight is the first-order gain in similarity from removing it. An
    entry without a term marks the mismatched half of the interpretation.
    """
    tokens, report_offsets = pairs.interpretation.terms.tokens, pairs.report.terms.tokens.offsets
    middles = (tokens.offsets[:-1] + tokens.offsets[1:]) // 2
    starts = np.where(error_kinds == SECOND_HALF, middles, tokens.offsets[:-1])
    ends = np.where(error_kinds == FIRST_HALF, middles, tokens.offsets[1:])
    word_ranges = ByView(
        interpretation=(starts, ends), report=(report_offsets[:-1], report_offsets[1:])
    )
    matrices = ByView(
        interpretation=_select_mismatched_part(scorer, pairs.interpretation.matrix, error_kinds),
        report=pairs.report.matrix,
    )

    partial = np.flatnonzero((error_kinds != SWAP) & (starts < ends))
    start, end = tokens.to_character_spans(
        tokens.starts[starts[partial]], tokens.ends[ends[partial] - 1]
    )
    entries = [(partial, _concat('{"view":"interpretation","start":', start, ',"end":', end, "}"))]
    for fold, encoder in enumerate(scorer.encoders):
        rows = np.flatnonzero(folds == fold)
        preactivations = {
            view: tower.compute_preactivations(matrices.get(view), rows)
            for view, tower in encoder.towers.items()
        }
        for view, gradients in encoder.compute_gradients(ByView(**preactivations)).items():
            matrix, tower = matrices.get(view), encoder.towers.get(view)
            features, vocabulary = pairs.get(view), scorer.vocabularies.get(view)
            occurrences, weights = _find_top_terms(
                (matrix.indptr, matrix.indices, matrix.data),
                tower.hidden_scales * (vocabulary.idf > _MIN_IDF),
                tower.hidden_weights,
                gradients,
                rows,
                features.term_indices,
                word_ranges.get(view),
            )
            entries.append(_format_entries(view, features, vocabulary, occurrences, weights))
    return _join_entries_by_row(entries, len(error_kinds))


def _select_mismatched_part(
    scorer: Scorer, matrix: sparse.csr_matrix, error_kinds: np.ndarray
) -> sparse.csr_matrix:
    """Return one row per text: the whole text, or its mismatched half as the encoder scales it."""
    if scorer.family.parts == 1:
        return matrix
    row_count = len(error_kinds)
    weights = np.array([[1, 1], [2, 0], [0, 2]], np.float32)[error_kinds].ravel()
    selector = weights, np.arange(2 * row_count), np.arange(0, 2 * row_count + 1, 2)
    return sparse.csr_matrix(selector, shape=(row_count, 2 * row_count)) @ matrix


def _format_entries(
    view: str,
    features: Features,
    vocabulary: Vocabulary,
    occurrences: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, pa.Array]:
    """Return the row and the JSON object of each occurrence. Terms never need JSON escaping."""
    rows, words, slots = occurrences.T
    starts, ends = features.terms.tokens.to_character_spans(
        *features.terms.get_byte_spans(words, slots)
    )
    terms = vocabulary.name_array.take(features.term_indices[words, slots])
    prefix = f'{{"view":"{view}","term":"'
    return rows, _concat(
        prefix, terms, '","start":', starts, ',"end":', ends, ',"weight":', weights.round(4), "}"
    )


def _join_entries_by_row(entries: list[tuple[np.ndarray, pa.Array]], row_count: int) -> pa.Array:
    rows = np.concatenate([rows for rows, _ in entries])
    objects = pa.concat_arrays([objects for _, objects in entries])
    offsets = np.append(0, np.cumsum(np.bincount(rows, minlength=row_count)))
    lists = pa.ListArray.from_arrays(offsets, objects.take(np.argsort(rows, kind="stable")))
    return _concat("[", pc.binary_join(lists, ","), "]")


def _concat(*parts: str | np.ndarray | pa.Array) -> pa.Array:
    """Concatenate constants and arrays element-wise, as strings."""
    strings = (part if isinstance(part, str) else pc.cast(part, pa.string()) for part in parts)
    return pc.binary_join_element_wise(*strings, "")


@jit_compile
def _find_top_terms(
    csr: Csr,
    scales: np.ndarray,
    hidden_weights: np.ndarray,
    gradients: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    word_ranges: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Return (text, word, slot) and the attribution of each occurrence of the top terms."""
    indptr, indices, values = csr
    word_starts, word_ends = word_ranges
    occurrences = np.empty((len(rows) * _MAX_SPANS, 3), np.int64)
    weights = np.empty(len(rows) * _MAX_SPANS)
    attributions, count = np.empty(len(indices), np.float32), 0
    for index, text in enumerate(rows):
        gradient, limit = gradients[index], count + _MAX_SPANS
        for entry in range(indptr[text], indptr[text + 1]):
            term_weights, gain = hidden_weights[indices[entry]], np.float32(0)
            for unit in range(len(term_weights)):
                gain -= np.float32(term_weights[unit]) * gradient[unit]
            attributions[entry] = gain * values[entry] * scales[indices[entry]]
        for _ in range(_MAX_TERMS):
            best, weight = -1, np.float32(0)
            for entry in range(indptr[text], indptr[text + 1]):
                if attributions[entry] > weight:
                    best, weight = entry, attributions[entry]
            if best < 0:
                break
            attributions[best] = 0
            for word in range(word_starts[text], word_ends[text]):
                for slot in range(columns.shape[1]):
                    if columns[word, slot] == indices[best] and count < limit:
                        occurrence = occurrences[count]
                        occurrence[0], occurrence[1], occurrence[2] = text, word, slot
                        weights[count] = weight
                        count += 1
    return occurrences[:count], weights[:count]
