"""The tables that the study writes: its completed runs, its metrics and its audits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from shiftm3.config.study import EXPERIMENTS
from shiftm3.evaluation.detection import Metric
from shiftm3.schema.tables.study import AUDIT, STUDY_RUNS
from shiftm3.storage.metrics import build_metric_rows, replace_metrics
from shiftm3.storage.warehouse import Warehouse
from shiftm3.study.results import ExperimentResult


class DeltaRunStore:
    """A `RunStore` on `study_runs`, from which an interrupted study resumes.

    The constructor deletes the runs and the study metrics of any other `data_digest`.
    """

    def __init__(self, warehouse: Warehouse, data_digest: str) -> None:
        self._table, self._data_digest = warehouse[STUDY_RUNS], data_digest
        stored_runs = self._table.read_or_empty().select("data_digest", "run_key").collect()
        self._keys = {run.run_key for run in stored_runs if run.data_digest == data_digest}
        if not self._keys:
            replace_metrics(warehouse, [], f"t.experiment IN {EXPERIMENTS}")
        if any(run.data_digest != data_digest for run in stored_runs):
            self._table.overwrite(self._read_current_runs())

    def _read_current_runs(self) -> DataFrame:
        return self._table.read().where(F.col("data_digest") == self._data_digest)

    def get(self, key: str, /) -> tuple[str, bytes] | None:
        if key not in self._keys:
            return None
        rows = self._read_current_runs().where(F.col("run_key") == key).collect()
        return (rows[0].description, rows[0].weights) if rows else None

    def __setitem__(self, key: str, serialized: tuple[str, bytes], /) -> None:
        description, weights = serialized
        row = {
            "data_digest": self._data_digest,
            "run_key": key,
            "description": description,
            "weights": weights,
        }
        self._table.append(self._table.create_dataframe([row]))
        self._keys.add(key)


def write_experiment_result(
    warehouse: Warehouse, experiment: str, result: ExperimentResult
) -> None:
    """Replace the experiment's rows in `metrics`, and overwrite the audit tables in `result`."""
    metric_rows: list[Mapping[str, Any]] = []
    for (variant, seed), estimates in result.estimates.items():
        metrics = (Metric(*key, estimate) for key, estimate in estimates.items())
        metric_rows += build_metric_rows(metrics, experiment=experiment, variant=variant, seed=seed)
    replace_metrics(warehouse, metric_rows, f"t.experiment = '{experiment}'")
    for table_name, audit_rows in result.audits.items():
        table = warehouse[replace(AUDIT, name=table_name)]
        table.overwrite(table.create_dataframe(audit_rows))
