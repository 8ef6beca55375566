"""The types of alert. `pipelines.score.alert_checks` runs the checks that raise them."""

from dataclasses import dataclass
from enum import StrEnum


class AlertName(StrEnum):
    """The values are stored in `runs` and listed in the manual, so they must not change."""

    SHIFTED_JOIN = "shifted join"
    EMPTIED_COLUMN = "emptied column"
    NEW_TEMPLATE = "new template"
    UNSCORABLE_RECORDS = "unscorable records"
    LOW_RECALL = "low recall"
    MISSING_IDS = "missing ids"
    SILENT_SOURCE = "silent source"
    SHRUNKEN_SOURCE = "shrunken source"
    FAILED_MAINTENANCE = "failed upkeep"


@dataclass(frozen=True)
class Alert:
    name: AlertName
    message: str
    site: str | None = None  # None for the whole source, "" for the records without a site

    def __str__(self) -> str:
        suffix = "" if self.site is None else f" (site {self.site or 'unknown'})"
        return f"{self.name}: {self.message}{suffix}"
