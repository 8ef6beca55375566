"""Distributed fitting of the vocabularies, and the encoding of features as binary columns."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from shiftm3.config.recipes import Recipe, RecipeFamily
from shiftm3.errors import InputError
from shiftm3.model.pair_features import compute_pair_fingerprints, featurize_pairs, is_scorable
from shiftm3.schema.fields import VIEWS
from shiftm3.schema.table import build_ddl
from shiftm3.schema.tables.fit import ENCODED_COLUMNS, FEATURE_KEY_COLUMNS
from shiftm3.spark.transfer import broadcast_model, coalesce_batches
from shiftm3.text.term_counts import count_terms
from shiftm3.text.text_batch import ByView, iter_text_slices
from shiftm3.text.tokenizer import to_text_array
from shiftm3.text.vocabulary import Vocabulary

# Spark breaks ties by a raw sample of each term, whose whitespace can differ from the term's name,
# so it returns extra terms and the driver makes the final cut.
_EXTRA_TERMS = 2000


def fit_vocabularies(train: DataFrame, recipe: Recipe) -> ByView[Vocabulary]:
    """Fit the vocabulary of each view, with the size that `recipe` specifies."""
    sizes = ByView(interpretation=recipe.interpretation_terms, report=recipe.report_terms)
    return ByView.build(lambda view: fit_vocabulary(train, view, sizes.get(view), recipe))


def fit_vocabulary(train: DataFrame, view: str, size: int, recipe: Recipe) -> Vocabulary:
    """Select the `size` most frequent terms of column `view` with `recipe.min_subjects` subjects."""
    style, min_subjects = recipe.style, recipe.min_subjects

    def count_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        columns = (
            (to_text_array(batch[view]), batch["subject"].to_numpy())
            for batch in coalesce_batches(batches)
        )
        return count_terms(columns, style, min_subjects)

    counts = train.select(view, "subject").mapInArrow(
        count_partition,
        "key bigint, occurrences bigint, documents bigint, subjects array<bigint>, sample string,"
        " negated boolean",
    )
    totals = counts.groupBy("key", "negated").agg(
        F.sum("occurrences").alias("occurrences"),
        F.sum("documents").alias("documents"),
        F.size(F.array_distinct(F.flatten(F.collect_list("subjects")))).alias("subjects"),
        F.min("sample").alias("sample"),
    )
    most_frequent = (
        totals.where(F.col("subjects") >= min_subjects)
        .orderBy(F.desc("occurrences"), "negated", "sample", "key")
        .limit(size + _EXTRA_TERMS)
    )
    rows = (row.asDict() for row in most_frequent.collect())
    vocabulary = Vocabulary.from_term_counts(rows, style, size, train.count())
    if not len(vocabulary):
        raise InputError(
            f"The {view} has no word that {min_subjects} or more training subjects use."
            f" Check source.columns.{view}."
        )
    return vocabulary


def encode_features(
    records: DataFrame, vocabularies: ByView[Vocabulary], family: RecipeFamily
) -> DataFrame:
    """Build the rows of `features` for the records that have a known word in both views."""
    get_vocabularies = broadcast_model(records.sparkSession, tuple(vocabularies))
    key_names = [name for name, _, _ in FEATURE_KEY_COLUMNS]
    output_names = [name for name, _, _ in FEATURE_KEY_COLUMNS + ENCODED_COLUMNS]
    has_values = family.style == "sklearn"  # the values of the folded style are all 1

    def encode_batch(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        for rows, texts in iter_text_slices(ByView.build(lambda view: to_text_array(batch[view]))):
            pairs = featurize_pairs(ByView(*get_vocabularies()), family, texts)
            columns = [batch[name][rows] for name in key_names]
            columns.append(pa.array(compute_pair_fingerprints(pairs).view(np.int64)))
            columns += _pack_matrix(pairs.interpretation.matrix, family.parts, has_values)
            columns += _pack_matrix(pairs.report.matrix, 1, has_values)
            yield pa.RecordBatch.from_arrays(columns, output_names).filter(
                pa.array(is_scorable(pairs))
            )

    def encode_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in coalesce_batches(batches):
            yield from encode_batch(batch)

    return records.select(*key_names, *VIEWS).mapInArrow(
        encode_partition, build_ddl(FEATURE_KEY_COLUMNS + ENCODED_COLUMNS)
    )


def _pack_matrix(matrix: sparse.csr_matrix, parts: int, has_values: bool) -> list[pa.Array]:
    """Return each record's term indices, their values, and the term count of its first part."""
    offsets = matrix.indptr[::parts].astype(np.int32)

    def to_binary_array(values: np.ndarray, item_size: int) -> pa.Array:
        buffers = [None, pa.py_buffer(offsets * item_size), pa.py_buffer(values)]
        return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)

    return [
        to_binary_array(matrix.indices.astype(np.uint16), 2),  # bounded by MAX_VOCABULARY_SIZE
        to_binary_array(matrix.data, 4 * has_values),
        pa.array(np.diff(matrix.indptr)[::parts].astype(np.int32)),
    ]


def decode_features(table: pa.Table, view: str, term_count: int, parts: int) -> sparse.csr_matrix:
    """Rebuild the matrix of `view`, with `term_count` columns, from rows of `encode_features`."""
    offsets, indices = _unpack_column(table[f"{view}_terms"], "<u2")
    _, values = _unpack_column(table[f"{view}_values"], "<f4")
    if parts == 2:
        second_part_offsets = offsets[:-1] + table[f"{view}_first_part"].to_numpy()
        offsets = np.insert(offsets, np.arange(1, len(offsets)), second_part_offsets)
    values = values if len(values) else np.ones(len(indices), np.float32)
    return sparse.csr_matrix(
        (values, indices.astype(np.int32), offsets), (len(table) * parts, term_count)
    )


def _unpack_column(column: pa.ChunkedArray, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the item offsets and the concatenated items of a binary column."""
    array = pa.concat_arrays(column.cast(pa.large_binary()).chunks)
    _, byte_offsets, data = array.buffers()
    offsets = np.frombuffer(byte_offsets, np.int64, len(array) + 1) // np.dtype(dtype).itemsize
    return offsets, np.frombuffer(data or b"", dtype, offsets[-1])
