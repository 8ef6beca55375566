import pytest

from shiftm3.storage.location import Location


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("prod-phi.ecg", "`prod-phi`.`ecg`"),
        ("`a.b`.c", "`a.b`.`c`"),
        ("/data/it`s", "delta.`/data/it``s`"),
        ("s3://bucket/ecg.v2/", "delta.`s3://bucket/ecg.v2`"),
    ],
)
def test_location_is_quoted_for_sql(text, expected):
    assert Location.parse(text, min_parts=2).sql == expected
