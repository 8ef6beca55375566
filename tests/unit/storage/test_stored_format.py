"""The stored names of the current warehouse format. Changing one requires a migration."""

import json

import pytest

from shiftm3.monitoring.alert_types import Alert, AlertName
from shiftm3.monitoring.site_statistics import SiteStatistics
from shiftm3.schema.checkpoint import Checkpoint, CommitId
from shiftm3.schema.registry import TABLES
from shiftm3.schema.warehouse_format import WAREHOUSE_FORMAT
from shiftm3.storage.migrations.format_2 import convert_baseline, convert_checkpoint, parse_alert
from shiftm3.storage.migrations.runner import MIGRATIONS
from tests.support.paths import ROOT


def test_table_columns_match_the_format_version():
    """To add a column, raise WAREHOUSE_FORMAT and add that format's file."""
    expected = json.loads(
        (ROOT / f"tests/fixtures/format_{WAREHOUSE_FORMAT}_columns.json").read_text()
    )
    assert {name: schema.ddl for name, schema in TABLES.items()} == expected


def test_every_format_has_migration_steps():
    assert list(MIGRATIONS) == list(range(2, WAREHOUSE_FORMAT + 1))


def test_checkpoint_keys_are_stable():
    stored = {
        "scores_config": "a",
        "flags_config": "b",
        "source_fields": ["site"],
        **{
            table: {"version": version, "timestamp_micros": 9}
            for version, table in enumerate(["source", "scores", "flags", "reviews"])
        },
        "flags_run_id": "run",
    }
    checkpoint = Checkpoint.model_validate(stored)
    assert checkpoint.flags_commit == CommitId(version=2, timestamp_micros=9)
    assert json.loads(checkpoint.to_json()) == stored


def test_baseline_keys_are_stable():
    stored = {
        "records": 9,
        "flagged": 1,
        "unscorable": 5,
        "interpretation_empty": 2,
        "report_empty": 3,
        "interpretation_unknown": 3.5,
        "report_unknown": 1.5,
    }
    statistics = SiteStatistics.from_columns(stored)
    assert (statistics.flag_rate, statistics.get_unknown_share("report")) == (0.25, 0.25)
    assert statistics.to_columns() == stored


@pytest.mark.parametrize("site", [None, "", "icu", "ward (east)"])
@pytest.mark.parametrize("name", AlertName)
def test_format_1_alert_text_is_parsed(name, site):
    alert = Alert(name, "a value: 3 (OSError)", site)
    assert parse_alert(str(alert)) == {"name": name, "message": alert.message, "site": site}


def test_format_1_baseline_is_keyed_by_canonical_site():
    sites = convert_baseline({"12.0": [1] * 7, "12 ": [2] * 7, "": [4] * 7})
    assert {site: set(counts.values()) for site, counts in sites.items()} == {"12": {3}, "": {4}}


def test_format_1_checkpoint_is_converted():
    text = '["key", 3, "2 1799408615.431", "3 1799408648.127", null, 72]'
    assert Checkpoint.model_validate_json(convert_checkpoint(text, "run", ("site",))) == Checkpoint(
        source_fields=("site",),
        scores_commit=CommitId(version=2, timestamp_micros=1799408615431000),
        flags_commit=CommitId(version=3, timestamp_micros=1799408648127000),
        flags_run_id="run",
    )
