import re

import pytest

from shiftm3.config.settings import Settings, list_setting_names, load_settings
from shiftm3.errors import UsageError
from tests.support.paths import ROOT


def test_override_takes_precedence_over_file_and_scalars_remain_strings(tmp_path):
    config_file = tmp_path / "settings.yaml"
    config_file.write_text(
        "source:\n  columns: {site: no, record_id: 007}\nscreen:\n  prior: 1e-4\nmodel:\n"
    )
    settings = load_settings(str(config_file), ["screen.prior=0.2", "source.columns.report=[a, b]"])
    columns = settings.source.columns
    assert (columns.site, columns.record_id, columns.report) == ("no", "007", ["a", "b"])
    assert settings.screen.prior == 0.2


@pytest.mark.parametrize(("text", "expected"), [("2", 2), ("null", None), ("~", None), ("", None)])
def test_max_subject_records_accepts_integer_or_null(text, expected):
    settings = load_settings(overrides=[f"screen.max_subject_records={text}"])
    assert settings.screen.max_subject_records == expected


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.recipie=paper", "Unknown setting model.recipie. Did you mean model.recipe?"),
        ("scren.prior=0.1", "Unknown setting scren.prior. Did you mean screen.prior?"),
        ("model.recipe=best", "or 'paper-high-revisit', got 'best'."),
        (
            "screen.false_flag_rate=5",
            "Setting screen.false_flag_rate is invalid: Input should be less than 1, got '5'.",
        ),
        ("screen.max_subject_records=1", "screen.max_subject_records is invalid"),
        ("source.columns.record_id=null", "Setting source.columns.record_id is invalid"),
        ("study.seeds=[1, 1]", "study.seeds is invalid: values must be distinct"),
        ("study.seeds=[1", "The list for study.seeds is not valid YAML"),
        ("model.overrides.epochs=0", "Setting model.overrides.epochs is invalid"),
        ("model.overrides.epoch=3", "Did you mean model.overrides.epochs?"),
        ("prior", "--set takes key=value, got 'prior'."),
    ],
)
def test_invalid_override_raises_usage_error_that_names_the_setting(override, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load_settings(overrides=[override])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("screen: [", "is not valid YAML"),
        ("- warehouse", "must contain a YAML mapping"),
        ("warehouse: a\nwarehouse.path: b", "warehouse takes a single value"),
    ],
)
def test_invalid_settings_file_raises_usage_error(tmp_path, content, message):
    config_file = tmp_path / "settings.yaml"
    config_file.write_text(content)
    with pytest.raises(UsageError, match=message):
        load_settings(str(config_file))


def test_example_file_contains_the_defaults():
    assert load_settings(str(ROOT / "conf/settings.yaml")).model_dump() == Settings().model_dump()


def test_manual_documents_every_setting():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    names = [name for name in list_setting_names() if not name.startswith("source.columns.")]
    assert [name for name in names if f"`{name}" not in manual] == []
