import base64
import logging
import re

import numpy as np
import pytest
from selenium.webdriver.common.by import By
from sklearn.metrics import roc_curve

from shiftm3.config.settings import Settings
from shiftm3.errors import UsageError
from shiftm3.evaluation.metrics import Estimate
from shiftm3.study.report.charts import compute_roc_points
from shiftm3.study.report.pages import render_study_page, save_report
from shiftm3.study.report.tables import build_workload_table
from shiftm3.study.results import ExperimentResult, MetricKey, Variant
from tests.support.browser import browser

MARKUP = r"<b id='injected'>$\x$</b>"


@pytest.fixture(scope="module")
def page(study_results, study_data):
    main = study_results["main"]
    result_with_markup = ExperimentResult(
        {Variant(MARKUP): main.estimates[Variant("word_cosine")]},
        {MARKUP: main.scores["word_cosine"]},
        notes=[MARKUP],
    )
    return render_study_page(
        study_results | {"encoders": result_with_markup}, study_data, Settings()
    )


def test_report_renders_tables_and_charts_in_browser(page, study_results, tmp_path):
    save_report(page, None, tmp_path, "study.html")
    with browser() as driver:
        driver.get((tmp_path / "reports" / "study.html").as_uri())
        widths = driver.execute_script("return [...document.images].map(i => i.naturalWidth)")
        rows = driver.find_elements(By.CSS_SELECTOR, "#ablation table:first-of-type tbody tr")
        measured, published = (row.text.split() for row in rows[:2])

        assert len(widths) == 7
        assert all(widths)
        recall = study_results["ablation"].get_value("full", MetricKey("full_swap", "recall", 0.05))
        assert measured[:2] == ["Full", f"{recall:.1%}"]
        assert published[:2] == ["published,", "MEETI"]
        assert not driver.find_elements(By.ID, "injected")
        assert MARKUP in driver.find_element(By.ID, "encoders").text
        assert driver.execute_script("return performance.getEntriesByType('resource')") == []
        assert driver.get_log("browser") == []


def test_report_and_charts_contain_no_record_id_or_term(page, study_records):
    encoded_chart = re.compile(r"base64,([^\"]+)")
    charts = [base64.b64decode(chart).decode() for chart in encoded_chart.findall(page)]
    assert len(charts) == 7
    content = "".join([encoded_chart.sub("", page), *charts]).lower()
    for term in ("sinus", "rhythm", "atrial", *study_records["record_id"].to_pylist()):
        assert term.lower() not in content


def test_roc_points_match_sklearn_with_ties():
    rng = np.random.default_rng(0)
    clean, swapped = rng.beta(2, 5, 300).round(1), rng.beta(4, 3, 200).round(1)
    rates, recalls, _ = roc_curve(
        np.repeat([0, 1], [300, 200]), np.r_[clean, swapped], drop_intermediate=False
    )
    for rate, recall in zip(*compute_roc_points(clean, swapped), strict=True):
        assert recall == pytest.approx(recalls[rates <= rate].max())


def test_workload_table_derives_precision_and_daily_counts():
    estimates = {MetricKey("full_swap", "recall", 0.01): Estimate(0.8)}
    (row,) = build_workload_table(estimates, prior=0.001, records_per_day=10_000).rows
    assert [cell.value for cell in row.cells] == ["80.0%", "7.4%", "107.90", "8.00", "2.00"]


def test_unwritable_report_raises_only_for_explicit_output(tmp_path, caplog):
    (tmp_path / "reports").write_text("a file, not a directory")
    with caplog.at_level(logging.WARNING):
        save_report("page", None, tmp_path, "model-1.html")
    assert "could not be written" in caplog.text
    with pytest.raises(UsageError, match="could not be written"):
        save_report("page", str(tmp_path / "reports" / "output.html"), tmp_path, "model-1.html")
