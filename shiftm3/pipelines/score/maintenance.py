"""Weekly maintenance: purge deleted records, compact small files, and vacuum."""

from datetime import datetime

from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.pipelines.score.context import ScoringContext
from shiftm3.pipelines.score.purge import purge_deleted_records
from shiftm3.schema.registry import TABLES
from shiftm3.schema.tables.ingest import INGESTED_FILES
from shiftm3.schema.tables.models import METRICS, MODELS
from shiftm3.schema.tables.review import CASES, REVIEWS
from shiftm3.schema.tables.runs import RUNS
from shiftm3.schema.tables.score import FLAGS, SCORES
from shiftm3.spark.redaction import describe_error
from shiftm3.storage.table import Table

_PERMANENT_TABLES = (
    REVIEWS,
    CASES,
    MODELS,
    METRICS,
    INGESTED_FILES,
)  # they hold no copy of a record
_COMPACTED_TABLES = (SCORES, FLAGS, RUNS)
_MAX_EXTRA_FILES = 8
_SMALL_FILE_BYTES = 16 << 20
_WEEK_SECONDS = 7 * 86_400


def is_maintenance_due(context: ScoringContext) -> bool:
    """Return true for each week's first run, and for later runs until maintenance succeeds."""
    previous = context.previous_run
    if previous is None:
        return False
    has_failed = any(alert.name == AlertName.FAILED_MAINTENANCE for alert in previous.alerts)
    return has_failed or _get_week(previous.started_at) != _get_week(context.run.started_at)


def run_maintenance(context: ScoringContext) -> tuple[Alert, ...]:
    """Maintain each table. A failure becomes an alert, so that the run's results are kept."""
    alerts = []
    for schema in TABLES.values():
        table = context.warehouse[schema]
        try:
            if schema not in _PERMANENT_TABLES and table.exists():
                purge_deleted_records(context, table)
                _optimize_and_vacuum(table)
        except Exception as error:  # each platform and file system has its own exception classes
            message = f"`{schema.name}` could not be maintained ({describe_error(error)})"
            alerts.append(Alert(AlertName.FAILED_MAINTENANCE, message))
    return tuple(alerts)


def _optimize_and_vacuum(table: Table) -> None:
    """Compact small files, and delete the files that left the table over a week ago."""
    if table.schema in _COMPACTED_TABLES:
        detail = table.get_detail()
        if detail.numFiles > _MAX_EXTRA_FILES + detail.sizeInBytes // _SMALL_FILE_BYTES:
            table.execute(f"OPTIMIZE {table.location.sql}")
    table.execute(f"VACUUM {table.location.sql}")


def _get_week(time: datetime) -> int:
    return int(time.timestamp() // _WEEK_SECONDS)
