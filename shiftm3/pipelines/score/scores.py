"""Applying the model to DataFrames, as a pandas UDF or through `mapInArrow`."""

from collections.abc import Callable, Iterator

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from shiftm3.model.model import Model
from shiftm3.schema.fields import VIEWS
from shiftm3.schema.table import build_ddl
from shiftm3.schema.tables.score import MODEL_OUTPUT_COLUMNS, SCORES
from shiftm3.spark.transfer import broadcast_model, coalesce_batches
from shiftm3.storage.table import conform_to_schema

ROWS_DIFFER = "several source rows share this id and differ"

_OUTPUT_NAMES = [name for name, _, _ in MODEL_OUTPUT_COLUMNS]


def score_with_pandas_udf(rows: DataFrame, model: Model, rate: float, prior: float) -> DataFrame:
    """Add `status` and the model's output columns, computed from `interpretation` and `report`."""
    score_batch = _build_batch_scorer(rows.sparkSession, model, rate, prior)

    @F.pandas_udf(build_ddl(MODEL_OUTPUT_COLUMNS))  # type: ignore[call-overload]
    def score_texts(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.DataFrame]:
        return (score_batch(*texts).to_pandas() for texts in batches)

    # The texts are sent as bytes, which pandas does not decode. The UDF is marked nondeterministic,
    # or Spark would evaluate it again for each filter on its result.
    texts = (F.col(view).cast("string").cast("binary") for view in VIEWS)
    scored = rows.withColumn("_result", score_texts.asNondeterministic()(*texts))
    outputs = {name: F.col("_result")[name] for name in _OUTPUT_NAMES}
    return scored.withColumns(outputs).drop("_result").withColumn("status", compute_status(rate))


def score_with_arrow(rows: DataFrame, model: Model, rate: float, prior: float) -> DataFrame:
    """Do as `score_with_pandas_udf`, but drop the texts, which avoids three copies of each."""
    score_batch = _build_batch_scorer(rows.sparkSession, model, rate, prior)
    passthrough = rows.drop(*VIEWS).dtypes
    passthrough_names = [name for name, _ in passthrough]

    def score_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in coalesce_batches(batches):
            outputs = score_batch(*(batch[view] for view in VIEWS))
            arrays = batch.select(passthrough_names).columns + outputs.columns
            yield pa.RecordBatch.from_arrays(arrays, passthrough_names + _OUTPUT_NAMES)

    scored = rows.mapInArrow(score_batches, build_ddl([*passthrough, *MODEL_OUTPUT_COLUMNS]))
    return scored.withColumn("status", compute_status(rate))


def compute_status(rate: float) -> Column:
    p_value = F.col("p_value")
    return F.when(p_value <= rate, "flagged").when(p_value > rate, "passed").otherwise("unscorable")


def score_records(
    records: DataFrame, model: Model, rate: float, prior: float, **constants: object
) -> DataFrame:
    """Build the rows of `scores` for deduplicated `records`; `constants` fills the other columns."""
    reason = F.when(F.col("rows_differ"), ROWS_DIFFER).otherwise(F.col("reason"))
    literals = {name: F.lit(value) for name, value in constants.items()}
    scored = score_with_arrow(records, model, rate, prior).withColumns(
        {"reason": reason, "model_version": F.lit(model.version), **literals}
    )
    return conform_to_schema(scored, SCORES)


def _build_batch_scorer(
    spark: SparkSession, model: Model, rate: float, prior: float
) -> Callable[[object, object], pa.RecordBatch]:
    get_model = broadcast_model(spark, model)

    def score_batch(interpretations: object, reports: object) -> pa.RecordBatch:
        outputs = get_model().screen_to_arrow(interpretations, reports, rate, prior)
        return outputs.select(_OUTPUT_NAMES)

    return score_batch
