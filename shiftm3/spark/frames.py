"""Mapping a function of pandas DataFrames over a Spark DataFrame."""

from collections.abc import Callable, Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema


def map_in_pandas(
    rows: DataFrame,
    transform: Callable[[Iterator[pd.DataFrame]], Iterator[pd.DataFrame]],
    schema: pa.Schema,
) -> DataFrame:
    """Replace `DataFrame.mapInPandas`, which fails on the chunked string columns of pandas 3."""

    def transform_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for frame in transform(batch.to_pandas() for batch in batches):
            if len(frame):
                table = pa.Table.from_pandas(frame, schema, preserve_index=False, nthreads=1)
                yield from table.replace_schema_metadata().combine_chunks().to_batches()

    return rows.mapInArrow(transform_batches, from_arrow_schema(schema))
