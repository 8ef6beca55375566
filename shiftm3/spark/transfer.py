"""Data transfer between the driver and the executors, with or without Spark Connect."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from shiftm3.model.serialization import deserialize, serialize
from shiftm3.spark.capabilities import get_capabilities

_MAX_CACHED_MODELS = 3
_COALESCED_BYTES = 16 << 20
_COALESCED_ROWS = 8000

_model_cache: dict[str, Any] = {}  # one per worker process, keyed by content hash


def broadcast_model(spark: SparkSession, value: object) -> Callable[[], Any]:
    """Return a function that loads `value`, a model or a part of one, once per worker process."""
    serialized = serialize(value)
    digest = compute_digest(*serialized)
    if not get_capabilities(spark).has_spark_context:  # the closure carries the model instead
        return lambda: _load_cached(digest, lambda: serialized)
    broadcast = spark.sparkContext.broadcast(serialized)
    return lambda: _load_cached(digest, lambda: broadcast.value)


def compute_digest(description: str, weights: bytes) -> str:
    return hashlib.sha256(description.encode() + weights).hexdigest()[:16]


def _load_cached(digest: str, fetch_serialized: Callable[[], tuple[str, bytes]]) -> Any:
    if digest not in _model_cache:
        if len(_model_cache) >= _MAX_CACHED_MODELS:
            del _model_cache[next(iter(_model_cache))]
        _model_cache[digest] = deserialize(*fetch_serialized())
    return _model_cache[digest]


def coalesce_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Concatenate consecutive batches until they reach 16 MiB or 8,000 rows.

    Small batches are faster to transfer, and large ones are faster to process.
    """
    for first_batch in batches:
        pending_batches, byte_count, row_count = [first_batch], first_batch.nbytes, len(first_batch)
        while byte_count < _COALESCED_BYTES and row_count < _COALESCED_ROWS:
            if (batch := next(batches, None)) is None:
                break
            pending_batches.append(batch)
            byte_count += batch.nbytes
            row_count += len(batch)
        yield from pa.Table.from_batches(pending_batches).combine_chunks().to_batches()


def collect_arrow(rows: DataFrame) -> pa.Table:
    """Collect `rows` as an Arrow table. An empty result has no columns.

    The batches pass through the driver's JVM compressed. `toArrow` passes them uncompressed, which
    takes more heap and counts against spark.driver.maxResultSize. With `toLocalIterator`, the JVM
    never frees them.
    """
    compressed_rows = rows.mapInArrow(_compress_batches, "batch binary").collect()
    tables = [pa.ipc.open_stream(row.batch).read_all() for row in compressed_rows]
    return pa.concat_tables(tables) if tables else pa.table({})


def _compress_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
            stream.write_batch(batch)
        yield pa.RecordBatch.from_pydict({"batch": [sink.getvalue().to_pybytes()]})
