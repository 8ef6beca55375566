from typing import get_args

import pyarrow as pa

from shiftm3.config.recipes import RECIPE_FAMILIES, RecipeName
from shiftm3.model.checks.registry import CHECKS
from shiftm3.model.model import OUTPUT_COLUMNS
from shiftm3.schema.fields import VIEWS
from shiftm3.text.text_batch import ByView


class ReportLengthCheck:
    def compute_signals(self, texts):
        return {"report_length": pa.array([len(text) for text in texts.report.to_pylist()])}

    def explain_flags(self, texts, signals, is_flagged):
        return {"flagged_score": pa.array(signals["conflict_score"].to_pylist()).filter(is_flagged)}


def test_model_runs_every_registered_check(paper_model, monkeypatch):
    monkeypatch.setitem(CHECKS, "report_length", lambda model: ReportLengthCheck())
    columns = (*OUTPUT_COLUMNS, "report_length", "flagged_score")
    monkeypatch.setattr("shiftm3.model.model.OUTPUT_COLUMNS", columns)

    screened = paper_model.screen_pairs(["sinus rhythm"], ["sinus"], rate=1)

    assert screened.report_length.tolist() == [5]
    assert screened.flagged_score.tolist() == screened.conflict_score.tolist()


def test_by_view_has_one_field_per_view():
    assert ByView._fields == VIEWS


def test_every_recipe_has_a_family():
    assert set(RECIPE_FAMILIES) == set(get_args(RecipeName))


def test_scorer_belongs_to_the_family_of_its_recipe(model):
    assert model.scorer.family is model.recipe.family


def test_only_the_default_scorer_computes_signatures(paper_model, default_model):
    texts = ["sinus rhythm", "zzqx"], ["sinus rhythm"] * 2
    assert paper_model.screen_pairs(*texts, 0).signature.notna().tolist() == [False, False]
    assert default_model.screen_pairs(*texts, 0).signature.notna().tolist() == [True, False]
