"""The `features` stage: writing the tables `features` and `vocabularies`, and loading them."""

import json
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from shiftm3.config.recipes import Recipe
from shiftm3.errors import WarehouseError
from shiftm3.model.serialization import deserialize, serialize
from shiftm3.pipelines.fit.features import decode_features, encode_features, fit_vocabularies
from shiftm3.pipelines.fit.inputs import sample_subjects
from shiftm3.pipelines.fit.splits import get_current_split
from shiftm3.schema.tables.fit import FEATURES, SPLITS, VOCABULARIES
from shiftm3.spark.transfer import collect_arrow
from shiftm3.storage.warehouse import Warehouse
from shiftm3.text.text_batch import ByView, TextBatch
from shiftm3.text.vocabulary import Vocabulary
from shiftm3.timing import log_duration
from shiftm3.training.data import TrainingData


@log_duration("features")
def write_features(warehouse: Warehouse, recipe: Recipe) -> ByView[int]:
    """Fit the vocabularies, encode every record, and return the vocabulary sizes."""
    split_id = get_current_split(warehouse).split_id
    records = warehouse[SPLITS].read()
    vocabularies = fit_vocabularies(records.where("split = 'train'"), recipe)

    # Delta has no multi-table commit, so `features_id` shows whether the two tables match.
    features_id = uuid.uuid4().hex
    features = encode_features(records, vocabularies, recipe.family)
    warehouse[FEATURES].overwrite(features.withColumn("features_id", F.lit(features_id)))
    description, weights = serialize(tuple(vocabularies))  # the stored form is a plain pair
    row = {
        "features_id": features_id,
        "split_id": split_id,
        "settings": _serialize_feature_settings(recipe),
        "description": description,
        "weights": weights,
    }
    warehouse[VOCABULARIES].overwrite(warehouse[VOCABULARIES].create_dataframe([row]))
    return vocabularies.map(len)


def load_features(warehouse: Warehouse, recipe: Recipe) -> tuple[ByView[Vocabulary], pa.Table]:
    """Load the vocabularies and the training rows of `features`, up to `recipe.max_records`."""
    stored = warehouse[VOCABULARIES].read_required("features").head(1)[0]
    rows = warehouse[FEATURES].read_required("features")
    rows = rows.where(F.col("features_id") == stored.features_id)
    is_current = stored.split_id == get_current_split(warehouse).split_id
    if not is_current or stored.settings != _serialize_feature_settings(recipe) or rows.isEmpty():
        raise WarehouseError(
            "The features were computed for another split or recipe. Run `shiftm3 features`."
        )
    sample = sample_subjects(rows, "train", recipe.max_records).drop("features_id", "split")
    return ByView(*deserialize(stored.description, stored.weights)), collect_arrow(sample)


def decode_training_data(
    vocabularies: ByView[Vocabulary],
    features: pa.Table,
    recipe: Recipe,
    train_sample: TextBatch,
    validation: TextBatch,
) -> TrainingData:
    """Decode rows of `features`, sorted by id so that the model is independent of partitioning."""
    order = pc.sort_indices(features["record_id"]).to_numpy().astype(np.int64)
    part_order = (order[:, None] * recipe.parts + np.arange(recipe.parts)).ravel()
    term_counts = vocabularies.map(len)
    return TrainingData(
        vocabularies,
        decode_features(features, "interpretation", term_counts.interpretation, recipe.parts)[
            part_order
        ],
        decode_features(features, "report", term_counts.report, 1)[order],
        features["subject"].to_numpy()[order],
        features["abnormal"].to_numpy()[order],
        features["fingerprint"].to_numpy()[order].view(np.uint64),
        train_sample,
        validation,
    )


def _serialize_feature_settings(recipe: Recipe) -> str:
    """Return the recipe's settings that determine the features, as JSON."""
    sizes = recipe.model_dump(include={"interpretation_terms", "report_terms", "min_subjects"})
    return json.dumps({"style": recipe.style, **sizes})
