"""Reading and writing the `runs` table."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.monitoring.site_statistics import SiteStatistics, StatisticsBySite, sum_statistics
from shiftm3.schema.checkpoint import Checkpoint
from shiftm3.schema.fields import VIEWS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, FLAGS_SNAPSHOT
from shiftm3.spark.session import disable_codegen
from shiftm3.storage.run_summary import CompletedRun, RowTotals, RunSummary
from shiftm3.storage.warehouse import Warehouse

_TOTAL_COLUMNS = {  # the stored column of each field of RowTotals
    "passed": "records_passed",
    "flagged": "records_flagged",
    "unscorable": "records_unscorable",
    "duplicate": "twin_rows",
    "without_id": "rows_without_id",
}
# The explicit format stops Spark's legacy parser from reading microseconds as milliseconds.
_JSON_OPTIONS = {"mode": "FAILFAST", "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"}
_EPOCH = datetime.fromtimestamp(0, UTC)


def append_run(warehouse: Warehouse, run: RunSummary) -> None:
    """Append `run` as a JSON literal, which unlike createDataFrame starts no Python worker."""
    text = json.dumps(_to_columns(run), default=lambda t: t.isoformat(timespec="microseconds"))
    row = F.from_json(F.lit(text), RUNS.ddl, _JSON_OPTIONS).alias("run")
    with disable_codegen(warehouse.spark):
        warehouse[RUNS].append(warehouse.spark.range(0, 1, 1, 1).select(row).select("run.*"))


def load_last_completed_run(
    warehouse: Warehouse, started_before: datetime | None = None
) -> CompletedRun | None:
    if not warehouse[RUNS].exists():
        return None
    completed = warehouse[RUNS].read().where(F.col("bookmark").isNotNull())
    if started_before is not None:
        completed = completed.where(F.col("started_at") < started_before)
    # `collect` would convert timestamps to naive local times.
    micros = {name: F.unix_micros(name) for name in ("started_at", "source_changed_at")}
    rows = completed.orderBy(F.desc("run_id")).withColumns(micros).head(1)
    return _parse_completed_run(rows[0]) if rows else None


def read_previous_flags(warehouse: Warehouse) -> DataFrame:
    """Return `flags` as it was before the last completed run."""
    run = load_last_completed_run(warehouse)
    if run is not None and run.checkpoint.flags_run_id != run.run_id:
        return warehouse[FLAGS].read()
    return warehouse[FLAGS_SNAPSHOT].read_or_empty()


def _to_columns(run: RunSummary) -> dict[str, Any]:
    totals = _TOTAL_COLUMNS.items() if run.totals else ()
    return {
        "run_id": run.run_id,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "status": run.status,
        "alerts": [run.failure] if run.failure else list(map(str, run.alerts)),
        "alert_details": [
            {"name": alert.name, "site": alert.site, "message": alert.message}
            for alert in run.alerts
        ],
        "source": run.source,
        "source_version": run.source_version,
        "source_rows": run.source_row_count,
        "source_changed_at": run.source_changed_at,
        "model_version": run.model_version,
        "false_flag_rate": run.false_flag_rate,
        "method": run.method,
        "records_scored": run.scored_count,
        "swap_recall": run.swap_recall,
        "bookmark": run.checkpoint and run.checkpoint.to_json(),
        **{column: getattr(run.totals, name) for name, column in totals},
        **_to_monitoring_columns(run.sites),
    }


def _to_monitoring_columns(sites: StatisticsBySite) -> dict[str, Any]:
    def compute_rates(statistics: SiteStatistics) -> dict[str, float]:
        return {
            "flag_rate": statistics.flag_rate,
            "unscorable_share": statistics.unscorable_share,
            **{f"{view}_unknown_share": statistics.get_unknown_share(view) for view in VIEWS},
        }

    if not sites:
        return {}
    by_site = [
        {"site": site or None, "records": sites[site].record_count, **compute_rates(sites[site])}
        for site in sorted(sites)
    ]
    return {"sites": by_site, **compute_rates(sum_statistics(sites.values()))}


def _parse_completed_run(row: Row) -> CompletedRun:
    return CompletedRun(
        run_id=row.run_id,
        started_at=_EPOCH + timedelta(microseconds=row.started_at),
        alerts=tuple(Alert(AlertName(a.name), a.message, a.site) for a in row.alert_details),
        source_changed_at=_EPOCH + timedelta(microseconds=row.source_changed_at),
        model_version=row.model_version,
        totals=RowTotals(**{name: row[column] for name, column in _TOTAL_COLUMNS.items()}),
        checkpoint=Checkpoint.model_validate_json(row.bookmark),
    )
