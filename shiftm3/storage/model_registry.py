"""The model registry: publishing, selecting and loading the rows of `models`."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from pyspark.sql import Row
from pyspark.sql import functions as F

from shiftm3.errors import ConcurrentRunError, ModelError
from shiftm3.model.model import Model
from shiftm3.model.serialization import FORMAT_VERSION, deserialize, serialize
from shiftm3.monitoring.site_statistics import SiteStatistics, StatisticsBySite
from shiftm3.schema.tables.models import MODELS
from shiftm3.spark.transfer import compute_digest
from shiftm3.storage.warehouse import Warehouse


def publish_model(
    warehouse: Warehouse,
    model: Model,
    baseline: StatisticsBySite,
    source: str,
    record_count: int,
    *,
    current: bool,
) -> Model:
    """Store `model` under the next version, in one commit that also applies `current`."""
    table = warehouse[MODELS]
    version = max((row.model_version for row in list_models(warehouse)), default=0) + 1
    description, weights = serialize(model)
    row = {
        "model_version": version,
        "is_current": current,
        "created_at": datetime.now(UTC),
        "recipe": model.recipe.name,
        "settings": model.recipe.model_dump_json(),
        "source": source,
        "source_version": json.loads(source)["version"],
        "training_records": record_count,
        "calibration_auroc": model.calibration.auroc,
        "error_share": model.calibration.error_share,
        "smallest_rate": model.calibration.smallest_rate,
        "baseline": json.dumps({site: baseline[site].to_columns() for site in baseline}),
        "format_version": FORMAT_VERSION,
        "digest": compute_digest(description, weights),
        "description": description,
        "weights": weights,
    }
    demote = "WHEN NOT MATCHED BY SOURCE AND t.is_current THEN UPDATE SET is_current = false"
    clauses = f"WHEN NOT MATCHED THEN INSERT * {demote if current else ''}"
    merged = table.merge(
        table.create_dataframe([row]), "t.model_version = s.model_version", clauses
    )
    if merged.num_inserted_rows != 1:
        raise ConcurrentRunError(
            f"Another fit published model {version} meanwhile. Run `train` again."
        )
    return replace(model, version=version)


def set_current_model(warehouse: Warehouse, version: int) -> None:
    find_model(warehouse, version)
    table, is_chosen = warehouse[MODELS], f"(model_version = {version:d})"
    table.execute(
        f"UPDATE {table.location.sql} SET is_current = {is_chosen} WHERE is_current != {is_chosen}"
    )


def list_models(warehouse: Warehouse) -> list[Row]:
    """Return each model's row without its weights, oldest first."""
    if not warehouse[MODELS].exists():
        return []
    rows = warehouse[MODELS].read().drop("description", "weights").collect()
    return sorted(rows, key=lambda row: row.model_version)


def require_models(warehouse: Warehouse) -> list[Row]:
    if not (rows := list_models(warehouse)):
        raise ModelError(f"There is no trained model in {warehouse.location}. Run `shiftm3 fit`.")
    return rows


def find_model(warehouse: Warehouse, version: int | None = None) -> Row:
    """Return the row of `version`, or of the current model if `version` is None."""
    rows = require_models(warehouse)
    for row in rows:
        if row.is_current if version is None else row.model_version == version:
            return row
    problem = "no current model" if version is None else f"no model {version}"
    versions = ", ".join(str(row.model_version) for row in rows)
    raise ModelError(f"There is {problem}. The versions are {versions}: see `shiftm3 models`.")


def load_model(warehouse: Warehouse, entry: Row) -> Model:
    """Load the model of a row from `find_model` or `list_models`."""
    rows = warehouse[MODELS].read().where(F.col("model_version") == entry.model_version)
    stored = rows.select("description", "weights", "format_version").collect()[0]
    return replace(deserialize(*stored), version=entry.model_version)


def load_baseline(entry: Row) -> StatisticsBySite:
    """Return the statistics of the model's training records, which the drift checks compare with."""
    stored = json.loads(entry.baseline)
    return {site: SiteStatistics.from_columns(values) for site, values in stored.items()}


def load_source_fields(entry: Row) -> list[str]:
    """Return the record fields that the model's training source had, if they were recorded."""
    return json.loads(entry.source).get("fields", [])
