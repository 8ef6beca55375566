"""The `metrics` table."""

from collections.abc import Iterable, Mapping
from typing import Any

from shiftm3.evaluation.detection import Metric
from shiftm3.schema.tables.models import METRICS
from shiftm3.storage.warehouse import Warehouse


def build_metric_rows(metrics: Iterable[Metric], **labels: object) -> list[dict[str, Any]]:
    """Convert `metrics` to table rows. `labels` sets columns such as `experiment` in every row."""
    return [
        {
            **labels,
            "stressor": metric.stressor,
            "metric": metric.metric,
            "false_flag_rate": metric.false_flag_rate,
            "value": float(metric.estimate.value),
            "ci_low": metric.estimate.low,
            "ci_high": metric.estimate.high,
        }
        for metric in metrics
    ]


def replace_metrics(
    warehouse: Warehouse, rows: Iterable[Mapping[str, Any]], condition: str
) -> None:
    """Delete the rows that match `condition` (SQL on alias `t`) and insert `rows`, in one commit."""
    table = warehouse[METRICS]
    clauses = (
        f"WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE AND {condition} THEN DELETE"
    )
    table.merge(table.create_dataframe(rows), "false", clauses)
