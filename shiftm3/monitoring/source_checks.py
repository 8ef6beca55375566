"""Checks on the size and the freshness of the source."""

from datetime import timedelta

from shiftm3.monitoring.alert_types import Alert, AlertName

_MIN_MISSING_ID_INCREASE = 10


def check_source_size(row_count: int, previous_row_count: int) -> list[Alert]:
    """Alert if the source has lost over half of its rows with an id."""
    if 2 * row_count >= previous_row_count:
        return []
    message = (
        f"it has {row_count:,} rows with an id, and had {previous_row_count:,}. Nothing was scored"
        " or removed. If that is intended, run once with --set screen.allow_shrink=true"
    )
    return [Alert(AlertName.SHRUNKEN_SOURCE, message)]


def check_missing_ids(increase: int, scored_count: int) -> list[Alert]:
    """Alert if the `increase` in rows without an id is over a tenth of `scored_count`."""
    if increase <= max(scored_count / 10, _MIN_MISSING_ID_INCREASE):
        return []
    message = f"{increase:,} more rows have no record_id, and were not scored"
    return [Alert(AlertName.MISSING_IDS, message)]


def check_source_age(age: timedelta, max_days: float | None) -> list[Alert]:
    """Alert if the last change to the source is more than `max_days` old."""
    days = age / timedelta(days=1)
    if max_days is None or days <= max_days:
        return []
    message = f"no change for {days:.1f} days, and screen.max_silent_days is {max_days:g}"
    return [Alert(AlertName.SILENT_SOURCE, message)]
