"""The notebook API: load a model, then score a Spark DataFrame or pairs of texts."""

import json
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftm3.config.recipes import DEFAULT_PRIOR
from shiftm3.errors import ModelError, PlatformError, ShiftM3Error, UsageError
from shiftm3.model.model import Model
from shiftm3.model.serialization import deserialize
from shiftm3.schema.fields import VIEWS
from shiftm3.text.text_batch import ByView

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

__all__ = ["Model", "ShiftM3Error", "add_scores", "load_model", "score_pairs"]

_RESULT_COLUMNS = [
    "status",
    "reason",
    "conflict_score",
    "p_value",
    "mismatch_probability",
    "evidence",
]


def load_model(
    warehouse: str | PathLike[str],
    version: int | None = None,
    *,
    spark: "SparkSession | None" = None,
) -> Model:
    """Load model `version`, or the current model. Without `spark`, read it with `deltalake`."""
    if spark is None:
        return _load_without_spark(fspath(warehouse), version)
    from shiftm3.storage import model_registry
    from shiftm3.storage.warehouse import Warehouse

    tables = Warehouse(spark, fspath(warehouse))
    return model_registry.load_model(tables, model_registry.find_model(tables, version))


def score_pairs(
    model: Model,
    pairs: Iterable[tuple[str | None, str | None]] | pd.DataFrame,
    *,
    false_flag_rate: float | None = None,
    prior: float = DEFAULT_PRIOR,
) -> pd.DataFrame:
    """Score (interpretation, report) tuples, or a pandas DataFrame with those two columns."""
    rate = _resolve_rate(model, false_flag_rate, prior)
    try:
        texts = pairs if isinstance(pairs, pd.DataFrame) else pd.DataFrame(pairs, columns=VIEWS)
        arrays = ByView.build(
            lambda view: pa.array(texts[view].astype(object), pa.string(), from_pandas=True)
        )
    except (KeyError, ValueError, TypeError):
        raise UsageError(
            "score_pairs takes a list of (interpretation, report) strings, or a pandas DataFrame"
            " with those two columns."
        ) from None
    scored = model.screen_pairs(arrays.interpretation, arrays.report, rate, prior)
    scored = scored.set_axis(texts.index)
    p_values = scored.p_value
    return scored.assign(
        status=np.select([p_values <= rate, p_values > rate], ["flagged", "passed"], "unscorable"),
        evidence=[json.loads(text) if isinstance(text, str) else None for text in scored.evidence],
    )[_RESULT_COLUMNS]


def add_scores(
    rows: "DataFrame",
    model: Model,
    *,
    interpretation: str = "interpretation",
    report: str = "report",
    prefix: str = "",
    false_flag_rate: float | None = None,
    prior: float = DEFAULT_PRIOR,
) -> "DataFrame":
    """Add the columns of `score_pairs` to a Spark DataFrame, with `prefix` before each name."""
    from pyspark.sql import functions as F

    from shiftm3.pipelines.score.scores import score_with_pandas_udf
    from shiftm3.schema.table import quote_identifier
    from shiftm3.schema.tables.score import EVIDENCE_TYPE
    from shiftm3.storage.identity import replace_oversized_text

    rate = _resolve_rate(model, false_flag_rate, prior)
    types = {name.lower(): dtype for name, dtype in rows.dtypes}
    if missing := [
        name for name in (interpretation, report) if types.get(name.lower()) != "string"
    ]:
        raise UsageError(
            f"There is no string column {' or '.join(map(repr, missing))}. Name the two texts with"
            f" interpretation= and report=. The columns are: {', '.join(rows.columns)}."
        )
    if conflicting := [
        prefix + name for name in _RESULT_COLUMNS if (prefix + name).lower() in types
    ]:
        raise UsageError(
            f"The DataFrame already has the column {', '.join(conflicting)}. Pass prefix=."
        )
    nested = rows.select(
        F.struct("*").alias("original"),  # nested, so that the added columns cannot replace any
        replace_oversized_text(F.col(quote_identifier(interpretation))).alias("interpretation"),
        replace_oversized_text(F.col(quote_identifier(report))).alias("report"),
    )
    scored = score_with_pandas_udf(nested, model, rate, prior)
    return scored.withColumn("evidence", F.from_json("evidence", EVIDENCE_TYPE)).select(
        "original.*", *(F.col(name).alias(prefix + name) for name in _RESULT_COLUMNS)
    )


def _resolve_rate(model: Model, false_flag_rate: float | None, prior: float) -> float:
    """Validate both arguments, and return the false-flag rate to use."""
    if false_flag_rate is not None and not 0 < false_flag_rate < 1:
        raise UsageError(f"false_flag_rate must be in (0, 1), got {false_flag_rate}.")
    if not 0 < prior < 1:
        raise UsageError(f"prior must be in (0, 1), got {prior}.")
    return model.resolve_false_flag_rate(false_flag_rate)


def _load_without_spark(warehouse: str, version: int | None) -> Model:
    try:
        from deltalake import DeltaTable, QueryBuilder
    except ModuleNotFoundError:
        raise PlatformError(
            "load_model needs either spark= or the deltalake package, from the [notebook] extra."
        ) from None
    directory = warehouse.rstrip("/") if "://" in warehouse else str(Path(warehouse).expanduser())
    table_path = f"{directory}/models"
    if not DeltaTable.is_deltatable(table_path):
        raise ModelError(
            f"There is no trained model in the directory {warehouse}. Run `shiftm3 fit`, or pass"
            " spark= if the warehouse is a catalog schema."
        )
    condition = "is_current" if version is None else f"model_version = {version:d}"
    columns = "description, weights, format_version, model_version"
    query_builder = QueryBuilder().register("models", DeltaTable(table_path))
    result = query_builder.execute(f"SELECT {columns} FROM models WHERE {condition}")
    for row in pa.table(result.read_all()).to_pylist():
        model = deserialize(row["description"], row["weights"], row["format_version"])
        return replace(model, version=row["model_version"])
    requested = "current model" if version is None else f"model {version}"
    raise ModelError(
        f"There is no {requested} in {warehouse}. `shiftm3 models` lists the versions."
    )
