"""The records of a study, and the digest that invalidates its stored runs."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftm3 import config, evaluation, kernels, model, schema, study, text, training
from shiftm3.evaluation.stress import StressTest
from shiftm3.text.text_batch import TextBatch

FOLD_COUNT = 5
# The packages that a stored run can depend on. A test compares them with the study's imports.
DIGESTED_PACKAGES = (config, evaluation, kernels, model, schema, study, text, training)


class LabeledRecords(NamedTuple):
    """Training records with their weak labels."""

    texts: TextBatch
    abnormal: np.ndarray
    sample_buckets: np.ndarray  # the stored column `lot`: a pseudorandom number for each subject

    @classmethod
    def from_table(cls, records: pa.Table) -> "LabeledRecords":
        return cls(
            TextBatch.from_table(records), records["abnormal"].to_numpy(), records["lot"].to_numpy()
        )

    def take(self, rows: np.ndarray) -> "LabeledRecords":
        return LabeledRecords(self.texts.take(rows), self.abnormal[rows], self.sample_buckets[rows])

    def sample_subjects(self, max_records: int) -> "LabeledRecords":
        """Keep the lowest sample buckets that fit in `max_records`, and always at least one."""
        buckets = self.sample_buckets
        if len(buckets) <= max_records:
            return self
        last_bucket = max(np.sort(buckets)[max_records] - 1, buckets.min())
        return self.take(np.flatnonzero(buckets <= last_bucket))


@dataclass(frozen=True)
class StudyData:
    split_sizes: Mapping[str, Mapping[str, int]]  # before sampling
    train: pa.Table  # has the columns that `LabeledRecords.from_table` reads
    validation: pa.Table  # has the columns that `TextBatch.from_table` reads
    test: StressTest

    def compute_digest(self) -> str:
        """Hash every record, stressor pair and source file that a result can depend on."""
        files = (
            file
            for package in DIGESTED_PACKAGES
            for file in iter_source_files(resources.files(package))
        )
        sources = (file.read_text("utf-8") for file in files)
        return hash_inputs(self.train, self.validation, self.test, *sources)


def hash_inputs(*inputs: pa.Table | StressTest | str) -> str:
    """Return a 128-bit hexadecimal digest, which does not depend on how a table is chunked."""
    hasher = hashlib.sha256()
    for value in inputs:
        for chunk in _iter_byte_chunks(value):
            hasher.update(chunk)
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]


def _iter_byte_chunks(value: pa.Table | StressTest | str) -> Iterator[bytes]:
    if isinstance(value, str):
        yield value.encode()
    elif isinstance(value, StressTest):
        yield from _iter_byte_chunks(value.records)
        for stressor, pairs in value.pairs.items():
            yield stressor.value.encode() + np.asarray(pairs, np.int64).tobytes()
    else:
        # Times and sites affect a result only through the order of the records and their pairs.
        columns = [name for name in value.column_names if name not in ("event_time", "site")]
        for batch in value.select(columns).to_batches(10_000):
            yield pd.util.hash_pandas_object(batch.to_pandas(), index=False).to_numpy().tobytes()


def iter_source_files(directory: Traversable) -> Iterator[Traversable]:
    """Yield the Python files of a package and its subpackages, which may be in a zip file."""
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from iter_source_files(entry)
        elif entry.name.endswith(".py"):
            yield entry
