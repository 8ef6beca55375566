"""In-memory injection of swaps and splices, for calibration, evaluation and drift checks."""

import numpy as np
import pyarrow as pa

from shiftm3.text.text_batch import TextBatch
from shiftm3.text.tokenizer import to_text_array

_MAX_DRAW_ATTEMPTS = 20


def draw_donors(subjects: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return row indices, and for each the index of a random row of another subject.

    A row is omitted if no attempt finds a donor, as when one subject has nearly all the rows.
    """
    donors = np.arange(len(subjects))
    for _ in range(_MAX_DRAW_ATTEMPTS):
        retry_rows = np.flatnonzero(subjects[donors] == subjects)
        donors[retry_rows] = rng.integers(max(len(subjects), 1), size=len(retry_rows))
    rows = np.flatnonzero(subjects[donors] != subjects)
    return rows, donors[rows]


def swap_reports(texts: TextBatch) -> tuple[np.ndarray, TextBatch]:
    """Return row indices, and those rows with another subject's report. The seed is fixed."""
    rows, donors = draw_donors(texts.subjects, np.random.default_rng(0))
    return rows, texts.take(rows)._replace(reports=texts.reports.take(donors))


def splice_texts(
    head_texts: pa.Array, tail_texts: pa.Array, cut_fractions: np.ndarray | float = 0.5
) -> pa.Array:
    """Join each head text's words before the cut fraction to its tail text's words after it."""
    spliced = []
    fractions = np.broadcast_to(cut_fractions, len(head_texts))
    # Split as bytes, because a text can be invalid UTF-8.
    texts = (array.cast(pa.large_binary()).to_pylist() for array in (head_texts, tail_texts))
    for head_text, tail_text, fraction in zip(*texts, fractions, strict=True):
        head, tail = head_text.split(), tail_text.split()
        words = head[: int(len(head) * fraction)] + tail[int(len(tail) * fraction) :]
        spliced.append(b" ".join(words))
    return to_text_array(spliced)
