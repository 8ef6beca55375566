import pytest

from shiftm3.config.source import ColumnMapping
from shiftm3.errors import InputError
from shiftm3.schema.column_matching import resolve_columns

REQUIRED = ["record_id", "interpretation", "report"]


def test_wildcard_matches_numbered_columns_in_order():
    available = [*REQUIRED, "report_10", "report_source", "Report_2", "report_2_by"]
    assert resolve_columns(available, ColumnMapping(report="report_*"), "a.csv")["report"] == [5, 3]


def test_default_optional_column_can_be_absent_after_json_round_trip():
    columns = ColumnMapping.model_validate_json(ColumnMapping().model_dump_json())
    assert resolve_columns(REQUIRED, columns, "a.csv")["site"] == []


@pytest.mark.parametrize(
    ("available", "columns", "message"),
    [
        (REQUIRED, {"site": "ward"}, "no column 'ward'.*record_id, interpretation, report"),
        (REQUIRED, {"report": ["report", "report_1"]}, "no column 'report_1'"),
        (REQUIRED, {"report": "INTERPRETATION"}, "must be different columns"),
        ([*REQUIRED, "Report"], {}, "several columns that match 'report'"),
        ([*REQUIRED, "site_1", "site_2"], {"site": "site_*"}, "several columns that match 'site_"),
        (["record_id", "report"], {}, "source.columns.interpretation=null"),
    ],
)
def test_invalid_mapping_names_cause(available, columns, message):
    with pytest.raises(InputError, match=message):
        resolve_columns(available, ColumnMapping(**columns), "a.csv")
