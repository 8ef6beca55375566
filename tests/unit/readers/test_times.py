from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from shiftm3.config.source import IngestSettings
from shiftm3.schema.times import find_ambiguity, infer_day_first, parse_time, strip_time_text
from tests.support.value_cases import FORMATTED_TIMES, MISSING_TIMES, TIMES, UNREADABLE_TIMES

OFFSETS = st.sampled_from([timezone(timedelta(minutes=m)) for m in (-600, -210, 0, 345, 840)])
DATETIMES = st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1), timezones=OFFSETS)


@pytest.mark.parametrize(("text", "expected"), TIMES.items())
def test_parse_time_reads_supported_form(text, expected):
    assert parse_time(strip_time_text(text)) == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(("time_format", "texts"), FORMATTED_TIMES.items())
def test_parse_time_applies_time_format(time_format, texts):
    actual = {parse_time(strip_time_text(text), time_format) for text in texts}
    assert actual == {datetime(2024, 2, 1, 20, 44, tzinfo=UTC)}


@given(DATETIMES, st.sampled_from(["%Y%m%d%H%M%S.%f%z", "%a %d %B %Y %I:%M:%S.%f %p %z"]))
def test_parse_time_inverts_strftime_without_time_format(time, pattern):
    assert parse_time(time.strftime(pattern).upper()) == time


@given(DATETIMES, st.sampled_from(["%y%m%d", "%H.%M %d-%m-%y", "%A (%b) %d %Y %I%p", "%Y%d%m%z"]))
def test_parse_time_matches_strptime(time, pattern):
    text = time.strftime(pattern)
    expected = datetime.strptime(text, pattern)
    assert parse_time(text.upper(), pattern) == expected.replace(tzinfo=expected.tzinfo or UTC)


@pytest.mark.parametrize("text", UNREADABLE_TIMES)
def test_impossible_or_partial_time_is_unreadable_and_not_ambiguous(text):
    assert (parse_time(text.upper()), find_ambiguity(text.upper())) == (None, None)


@pytest.mark.parametrize("text", MISSING_TIMES)
def test_null_token_is_missing_time(text):
    assert strip_time_text(text) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "day or the month"),
        ("13/02/24 10:00 +0100", "two-digit year"),
        ("31-JAN-24", "two-digit year"),
        ("45323", "plain number"),
        ("1706820240", "plain number"),
    ],
)
def test_find_ambiguity_names_cause(text, cause):
    assert parse_time(text) is None
    assert cause in find_ambiguity(text).cause


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["01.02.2024", "13.02.2024"], True),
        (["2/1/2024 8:44 PM", "2/13/2024"], False),
        (["01/02/2024", "2024-01-31"], None),
        (["13/02/2024", "02/13/2024"], None),
    ],
)
def test_infer_day_first_requires_consistent_dates(texts, expected):
    assert infer_day_first(texts) is expected


@pytest.mark.parametrize("time_format", ["%H:%M", "%Y-%m-%d %j", "iso", "%Y-%m-%d %"])
def test_unsupported_time_format_is_invalid(time_format):
    with pytest.raises(ValidationError, match="a year, a month and a day"):
        IngestSettings(time_format=time_format)
