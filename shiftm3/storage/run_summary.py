"""The typed result of one run of `score`, which is stored as a row of `runs`."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum

from shiftm3.monitoring.alert_types import Alert
from shiftm3.monitoring.site_statistics import StatisticsBySite
from shiftm3.schema.checkpoint import Checkpoint


class ChangeMethod(StrEnum):
    """How a run found the records to score. The values are stored in `runs.method`."""

    FULL = "full"
    CHANGE_FEED = "feed"
    COMPARISON = "comparison"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class RowTotals:
    """What became of each source row."""

    passed: int
    flagged: int
    unscorable: int
    duplicate: int  # rows that repeat the id of another row
    without_id: int

    @property
    def with_id(self) -> int:
        return self.passed + self.flagged + self.unscorable + self.duplicate


@dataclass(frozen=True)
class RunSummary:
    """A run is completed if it has a `checkpoint`; it then also has `totals`."""

    run_id: str
    started_at: datetime
    finished_at: datetime | None = None
    failure: str | None = None
    alerts: tuple[Alert, ...] = ()
    source: str | None = None
    source_version: int | None = None
    source_row_count: int | None = None
    source_changed_at: datetime | None = None
    model_version: int | None = None
    false_flag_rate: float | None = None
    method: ChangeMethod | None = None
    scored_count: int = 0
    totals: RowTotals | None = None
    swap_recall: float | None = None
    sites: StatisticsBySite = field(default_factory=dict)  # of the new and changed records
    checkpoint: Checkpoint | None = None

    @classmethod
    def start(cls) -> "RunSummary":
        """Begin a run now. Run ids sort chronologically."""
        now = datetime.now(UTC)
        return cls(f"{now:%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(3)}", now)

    @property
    def status(self) -> str:
        return "failed" if self.failure else "alert" if self.alerts else "ok"


@dataclass(frozen=True)
class CompletedRun:
    """The part of an earlier, completed run that a later run reads."""

    run_id: str
    started_at: datetime
    alerts: tuple[Alert, ...]
    source_changed_at: datetime
    model_version: int
    totals: RowTotals
    checkpoint: Checkpoint
