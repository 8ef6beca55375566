from datetime import timedelta

import pytest

from shiftm3.monitoring.source_checks import check_missing_ids, check_source_age, check_source_size


@pytest.mark.parametrize(
    ("check", "arguments", "expected"),
    [
        (check_source_size, (50, 100), []),
        (check_source_size, (49, 100), ["shrunken source"]),
        (check_missing_ids, (10, 0), []),
        (check_missing_ids, (11, 0), ["missing ids"]),
        (check_missing_ids, (100, 1000), []),
        (check_missing_ids, (101, 1000), ["missing ids"]),
        (check_source_age, (timedelta(days=3), 3), []),
        (check_source_age, (timedelta(days=3, hours=1), 3), ["silent source"]),
        (check_source_age, (timedelta(days=300), None), []),
    ],
)
def test_alert_is_raised_only_past_its_limit(check, arguments, expected):
    assert [alert.name for alert in check(*arguments)] == expected
