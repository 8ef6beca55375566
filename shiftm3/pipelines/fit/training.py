"""The `train` stage: train a model on the stored features, validate it and publish it."""

import json
import logging
from typing import NamedTuple

import pyarrow as pa

from shiftm3.config.settings import ModelSettings
from shiftm3.errors import ModelError
from shiftm3.evaluation.promotion import is_near_chance, measure_significant_loss
from shiftm3.model.model import Model
from shiftm3.monitoring.site_statistics import StatisticsBySite, compute_site_statistics
from shiftm3.pipelines.fit.feature_tables import decode_training_data, load_features
from shiftm3.pipelines.fit.inputs import collect_records
from shiftm3.pipelines.fit.splits import get_current_split
from shiftm3.storage.model_registry import list_models, load_model, publish_model
from shiftm3.storage.warehouse import Warehouse
from shiftm3.text.text_batch import TextBatch
from shiftm3.timing import log_duration
from shiftm3.training.fit import fit_model

logger = logging.getLogger(__name__)


class AurocRegression(NamedTuple):
    """A significant loss of validation AUROC relative to the current model."""

    current_version: int
    auroc_loss: float


@log_duration("train")
def train_and_publish_model(
    warehouse: Warehouse, settings: ModelSettings
) -> tuple[Model, AurocRegression | None]:
    """Return the published model, and the regression that kept it from becoming current, if any."""
    recipe, max_records = settings.resolve_recipe(), settings.max_evaluation_records
    provenance = get_current_split(warehouse).source
    train_sample = collect_records(warehouse, "train", max_records)
    validation = TextBatch.from_table(collect_records(warehouse, "validation", max_records))
    data = decode_training_data(
        *load_features(warehouse, recipe), recipe, TextBatch.from_table(train_sample), validation
    )
    record_count = len(data.subjects)

    logger.info(f"Training the {recipe.name} recipe on {record_count:,} records...")
    model = fit_model(data, recipe, settings.device)
    _require_above_chance(model, provenance)
    regression = _find_regression(warehouse, model, validation)

    baseline = _compute_baseline(model, train_sample)
    model = publish_model(
        warehouse, model, baseline, provenance, record_count, current=regression is None
    )
    return model, regression


def _require_above_chance(model: Model, provenance: str) -> None:
    if is_near_chance(model):
        columns = json.loads(provenance)["columns"]
        raise ModelError(
            f"The model is near chance (AUROC {model.calibration.auroc:.2f}) and was not published."
            f" It read the columns {columns['interpretation']!r} and {columns['report']!r}: check"
            " that they describe the same event, and that their rows are aligned."
        )


def _find_regression(
    warehouse: Warehouse, model: Model, validation: TextBatch
) -> AurocRegression | None:
    """Compare `model` with the current model, if there is one, on the same validation swaps."""
    for entry in list_models(warehouse):
        if entry.is_current and (
            auroc_loss := measure_significant_loss(model, load_model(warehouse, entry), validation)
        ):
            return AurocRegression(entry.model_version, auroc_loss)
    return None


def _compute_baseline(model: Model, records: pa.Table) -> StatisticsBySite:
    """Compute the per-site statistics with which the drift checks compare later runs."""
    texts = TextBatch.from_table(records)
    scores = model.screen_pairs(texts.interpretations, texts.reports, rate=0)
    return compute_site_statistics(
        scores, records["site"].to_pylist(), model.recipe.false_flag_rate
    )
