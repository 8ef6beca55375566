"""Term counts, from which a vocabulary is selected."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shiftm3.kernels.jit import jit_compile
from shiftm3.text.hash_table import find_slot
from shiftm3.text.normalization import TokenizerStyle
from shiftm3.text.terms import TermBatch, extract_terms
from shiftm3.text.tokenizer import iter_batch_slices, to_text_array, tokenize

_MAX_TERMS = 1 << 21
# The columns of a term's row of counters. The remaining columns hold distinct subject hashes.
_OCCURRENCES, _DOCUMENTS, _LAST_DOCUMENT, _FIRST_SUBJECT = range(4)


def count_terms(
    batches: Iterable[tuple[pa.Array, np.ndarray]], style: TokenizerStyle, max_subjects: int
) -> Iterator[pa.RecordBatch]:
    """Count the terms in batches of (texts, nonzero subject hashes), in bounded memory.

    Each output row has a term's hash (`key`), its `occurrences` and `documents` counts, at most
    `max_subjects` distinct `subjects`, one `sample` of its normalized text, and whether it is
    `negated`. The counts are flushed whenever the table is full, so a very large input can produce
    several rows for one term.
    """
    counter = _TermCounter(style, max_subjects)
    for texts, subjects in batches:
        for rows in iter_batch_slices(texts):
            terms = extract_terms(tokenize(texts[rows], style))
            if counter.term_count + terms.term_hashes.size > _MAX_TERMS:
                yield from counter.iter_batches()
                counter = _TermCounter(style, max_subjects)
            counter.add_terms(terms, np.array(subjects[rows], np.int64))
    yield from counter.iter_batches()


class _TermCounter:
    def __init__(self, style: TokenizerStyle, max_subjects: int) -> None:
        self.style = style
        self.term_count = self.text_count = 0
        self.table = np.zeros(2 * _MAX_TERMS, np.uint64), np.zeros(2 * _MAX_TERMS, np.int32)
        self.counters = np.zeros((_MAX_TERMS, _FIRST_SUBJECT + max_subjects), np.int64)
        self.new_terms: list[tuple[np.ndarray, pa.Array, np.ndarray]] = []

    def add_terms(self, terms: TermBatch, subjects: np.ndarray) -> None:
        tokens = terms.tokens
        new_indices = _update_counters(
            self.table,
            self.counters,
            self.term_count,
            self.text_count,
            tokens.offsets,
            terms.term_hashes,
            subjects,
        )
        token_indices, slots = np.divmod(new_indices, terms.term_hashes.shape[1])
        samples = _slice_strings(tokens.normalized, *terms.get_byte_spans(token_indices, slots))
        term_hashes = terms.term_hashes[token_indices, slots]
        self.new_terms.append((term_hashes, samples, terms.is_negated(token_indices)))
        self.term_count += len(new_indices)
        self.text_count += len(subjects)

    def iter_batches(self) -> Iterator[pa.RecordBatch]:
        if not self.term_count:
            return
        term_hashes, samples, is_negated = zip(*self.new_terms, strict=True)
        counters = self.counters[: self.term_count]
        subjects = counters[:, _FIRST_SUBJECT:]
        offsets = np.concatenate([[0], np.cumsum(np.count_nonzero(subjects, axis=1))])
        batch = pa.RecordBatch.from_pydict(
            {
                "key": np.concatenate(term_hashes).view(np.int64),
                "occurrences": counters[:, _OCCURRENCES],
                "documents": counters[:, _DOCUMENTS],
                "subjects": pa.ListArray.from_arrays(offsets, subjects[subjects != 0]),
                "sample": pa.concat_arrays(samples),
                "negated": np.concatenate(is_negated),
            }
        )
        if self.style == "sklearn":
            is_stop_word = np.isin(batch["key"].to_numpy(), _hash_stop_words())
            lengths = pc.utf8_length(batch["sample"]).to_numpy()
            batch = batch.filter(pa.array(~is_stop_word & (lengths > 1)))
        yield batch


@functools.cache
def _hash_stop_words() -> np.ndarray:
    # This import is slow, and only the sklearn style needs it.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    tokens = tokenize(to_text_array(list(ENGLISH_STOP_WORDS)), "sklearn")
    return tokens.token_hashes.view(np.int64)


def _slice_strings(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """Return the strings `data[start:end]`."""
    offsets = np.concatenate([[0], np.cumsum(ends - starts)])
    values = data[np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)]
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(values)
    return pa.StringArray.from_buffers(len(starts), *buffers)


@jit_compile
def _update_counters(
    table: tuple[np.ndarray, np.ndarray],  # per slot: a term hash, and its row in `counters`
    counters: np.ndarray,
    term_count: int,
    text_count: int,
    offsets: np.ndarray,
    term_hashes: np.ndarray,
    subjects: np.ndarray,
) -> np.ndarray:
    """Add the terms to `counters`. Return each new term's first index in `term_hashes.ravel()`."""
    width, flat_hashes, (slot_hashes, slot_rows) = term_hashes.shape[1], term_hashes.ravel(), table
    new_indices, new_count = np.empty(len(flat_hashes), np.int64), 0
    for text in range(len(subjects)):
        for index in range(offsets[text] * width, offsets[text + 1] * width):
            if flat_hashes[index] == 0:
                continue
            slot = find_slot(slot_hashes, flat_hashes[index])
            if slot_hashes[slot] == 0:
                slot_hashes[slot], slot_rows[slot] = flat_hashes[index], term_count + new_count
                new_indices[new_count] = index
                new_count += 1
            row = slot_rows[slot]
            counters[row, _OCCURRENCES] += 1
            counters[row, _DOCUMENTS] += counters[row, _LAST_DOCUMENT] != text_count + text + 1
            counters[row, _LAST_DOCUMENT] = text_count + text + 1
            if counters[row, -1] == 0:
                column = _FIRST_SUBJECT
                while counters[row, column] != 0 and counters[row, column] != subjects[text]:
                    column += 1
                counters[row, column] = subjects[text]
    return new_indices[:new_count]
