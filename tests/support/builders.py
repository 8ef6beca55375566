"""Builds test records and models. Training runs in memory, without Spark."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftm3.config.recipes import RECIPES
from shiftm3.monitoring.site_statistics import compute_site_statistics
from shiftm3.synthetic.generator import generate_records
from shiftm3.text.text_batch import TextBatch
from shiftm3.text.tokenizer import to_text_array
from shiftm3.training.in_memory import build_training_data


def generate_frame(count, seed, **options) -> pd.DataFrame:
    return generate_records(count, seed=seed, **options).to_pandas()


def to_text_batch(records: pd.DataFrame) -> TextBatch:
    subjects = pd.util.hash_array(records.subject_id.to_numpy(object)).view(np.int64)
    return TextBatch(subjects, to_text_array(records.interpretation), to_text_array(records.report))


def make_training_data(train: pd.DataFrame, validation: pd.DataFrame, recipe):
    abnormal = train.report.str.contains("(?i)abnormal").to_numpy(bool)
    return build_training_data(to_text_batch(train), abnormal, to_text_batch(validation), recipe)


def train_model(recipe_name, records: pd.DataFrame, **overrides):
    from shiftm3.training.fit import fit_model

    recipe = RECIPES[recipe_name].model_copy(update=overrides)
    is_validation = to_text_batch(records).subjects % 11 == 0
    return fit_model(
        make_training_data(records[~is_validation], records[is_validation], recipe), recipe, "cpu"
    )


def train_demo_model():
    """Train the unmodified default recipe on the demo's records."""
    return train_model("default", generate_frame(10_000, seed=0, error_rate=0.01))


def register_model(warehouse, model, baseline_records: pd.DataFrame, current=True):
    """Publish as `train` does, with `baseline_records` as the baseline of the drift checks."""
    from shiftm3.storage.model_registry import publish_model

    screened = model.screen_pairs(baseline_records.interpretation, baseline_records.report, rate=0)
    baseline = compute_site_statistics(
        screened, list(baseline_records.site), model.recipe.false_flag_rate
    )
    source = json.dumps({"version": 0, "split_seed": 42})
    return publish_model(warehouse, model, baseline, source, len(baseline_records), current=current)


def to_spark_records(spark, records: pd.DataFrame):
    """Convert `records` to a Spark DataFrame with the schema of the `records` table."""
    from shiftm3.schema.tables.ingest import RECORDS

    types = dict.fromkeys(RECORDS.names, pa.string()) | {"event_time": pa.timestamp("us", "UTC")}
    columns = {name: pa.array(records[name], types[name], from_pandas=True) for name in types}
    # An Arrow table becomes a local relation, which needs no Python worker to be read.
    return spark.createDataFrame(pa.table(columns).combine_chunks(), RECORDS.ddl)
