"""In-memory batches of records, and values that exist once per view."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shiftm3.text.tokenizer import iter_batch_slices, to_text_array


class ByView[T](NamedTuple):
    """One value per view. The field names equal `schema.fields.VIEWS`."""

    interpretation: T
    report: T

    @staticmethod
    def build[U](build_value: Callable[[str], U]) -> "ByView[U]":
        """Call `build_value` with the name of each view."""
        return ByView(*map(build_value, ByView._fields))

    def get(self, view: str) -> T:
        return getattr(self, view)

    def items(self) -> Iterator[tuple[str, T]]:
        return zip(self._fields, self, strict=True)

    def map[U](self, function: Callable[[T], U]) -> "ByView[U]":
        return ByView(*map(function, self))


class TextBatch(NamedTuple):
    subjects: np.ndarray  # 64-bit hashes
    interpretations: pa.Array
    reports: pa.Array

    @classmethod
    def from_table(cls, records: pa.Table) -> "TextBatch":
        texts = ByView.build(lambda view: to_text_array(records[view]))
        return cls(records["subject"].to_numpy(), texts.interpretation, texts.report)

    @property
    def views(self) -> ByView[pa.Array]:
        return ByView(interpretation=self.interpretations, report=self.reports)

    def take(self, rows: np.ndarray) -> "TextBatch":
        return TextBatch(
            self.subjects[rows], self.interpretations.take(rows), self.reports.take(rows)
        )


def iter_text_slices(texts: ByView[pa.Array]) -> Iterator[tuple[slice, ByView[pa.Array]]]:
    """Yield each cache-sized slice of rows, with its texts."""
    for rows in iter_batch_slices(*texts):
        yield rows, ByView(*(view_texts[rows] for view_texts in texts))
