import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftm3.errors import ParseError
from shiftm3.schema.ids import normalize_id
from tests.support.value_cases import ROUNDED_IDS, STRING_IDS, TYPED_IDS

ALL_IDS = [item for ids in (STRING_IDS, *TYPED_IDS.values()) for item in ids.items()]


@pytest.mark.parametrize(("value", "expected"), ALL_IDS, ids=ascii)
def test_normalize_id_returns_canonical_spelling(value, expected):
    assert normalize_id(value) == expected


@pytest.mark.parametrize("value", ROUNDED_IDS.values())
def test_normalize_id_rejects_value_that_lost_digits(value):
    with pytest.raises(ParseError, match="export it as text"):
        normalize_id(value)


@given(st.text("01.-E| \0\x01aN", max_size=10))
def test_normalize_id_is_idempotent(text):
    assert normalize_id(normalize_id(text)) == normalize_id(text)
