import json
import unicodedata

import numpy as np
import pandas as pd
import pytest

from shiftm3.schema.fields import MAX_TEXT_BYTES
from shiftm3.text.error_injection import splice_texts
from shiftm3.text.tokenizer import to_text_array
from tests.support import builders


def compute_scores(model, interpretation, report):
    return model.scorer.compute_conflict_scores(
        to_text_array(list(interpretation)), to_text_array(list(report))
    )


@pytest.fixture(scope="module")
def many_records():
    return builders.generate_frame(6000, seed=1)


def test_unscorable_pair_has_a_reason_and_no_p_value(model):
    valid = "sinus rhythm"
    cases = [
        (valid, valid, None),
        (None, valid, "interpretation is empty"),
        (valid, float("nan"), "report is empty"),
        (valid, "NaN", "report is empty"),
        (b"sinus \xff rhythm", valid, None),
        (valid, " \n", "report is empty"),
        ("?!…", valid, "interpretation is empty"),
        (valid, "zzqx wwvk", "report has no known word"),
        ("zzqx", None, "interpretation has no known word"),
        (valid * MAX_TEXT_BYTES, valid, "interpretation is over 250,000 bytes"),
    ]
    interpretations, reports, expected = zip(*cases, strict=True)
    screened = model.screen_pairs(list(interpretations), list(reports), rate=0.05)
    assert [reason if pd.notna(reason) else None for reason in screened.reason] == list(expected)
    assert screened.p_value.isna().tolist() == [reason is not None for reason in expected]
    assert model.screen_pairs([], [], rate=0.05).empty


def test_result_does_not_depend_on_the_batch(model, records):
    reports = records.report[::-1].tolist()
    batched = model.screen_pairs(records.interpretation, reports, 0.05)
    single_rows = [
        model.screen_pairs([records.interpretation[row]], [reports[row]], 0.05)
        for row in range(0, 300, 7)
    ]
    pd.testing.assert_frame_equal(
        pd.concat(single_rows, ignore_index=True),
        batched[::7].reset_index(drop=True),
        check_exact=True,
    )


def test_case_whitespace_and_unicode_form_do_not_change_the_score(default_model, records):
    def reformat_text(text):
        decomposed = unicodedata.normalize("NFD", text.upper())
        return decomposed.replace("\n", "\r\n").replace(" ", "\u00a0 ")

    texts = "Écho. " + records.interpretation, records.report
    actual = compute_scores(default_model, *(column.map(reformat_text) for column in texts))
    assert (actual == compute_scores(default_model, *texts)).all()


@pytest.mark.parametrize("model_fixture", ["default_model", "demo_model"])
def test_default_model_reads_negation_in_the_interpretation(request, model_fixture, paper_model):
    interpretations = [
        "The tracing shows atrial fibrillation.",
        "The tracing shows no atrial fibrillation.",
    ]
    reports = ["Atrial fibrillation, Abnormal ECG"] * 2
    model = request.getfixturevalue(model_fixture)
    assert np.diff(compute_scores(paper_model, interpretations, reports)) == 0
    assert np.diff(compute_scores(model, interpretations, reports)) > 0.02


@pytest.mark.parametrize(
    ("phrase", "replacement"),
    [("first degree", "third degree"), ("atrial fibrillation", "no atrial fibrillation")],
)
def test_only_the_default_model_distinguishes_reports_that_differ_in_stop_words(
    demo_model, paper_model, many_records, phrase, replacement
):
    records = many_records[many_records.report.str.lower().str.contains(phrase)]
    original = records.interpretation, records.report
    edited = records.interpretation, records.report.str.lower().str.replace(phrase, replacement)

    assert (compute_scores(paper_model, *edited) == compute_scores(paper_model, *original)).all()
    assert (
        compute_scores(demo_model, *edited) > compute_scores(demo_model, *original)
    ).mean() > 0.8


def test_evidence_spans_count_code_points(default_model, records):
    texts = {
        "interpretation": "🙂 Écho: " + records.interpretation,
        "report": "é🙂 " + records.report[::-1],
    }
    screened = default_model.screen_pairs(texts["interpretation"], texts["report"], rate=0.01)
    spans = [
        (texts[entry["view"]].iloc[row][entry["start"] : entry["end"]], entry["term"])
        for row, evidence in screened.evidence.dropna().items()
        for entry in json.loads(evidence)
        if "term" in entry and entry["term"].isalpha()
    ]
    assert len(spans) > 200
    assert [text.lower() for text, _ in spans] == [term for _, term in spans]
    assert screened.evidence.notna().equals(screened.p_value <= 0.01)


def test_removing_evidence_lowers_the_score_more_than_removing_random_words(model, records):
    rng = np.random.default_rng(0)
    views = {"interpretation": list(records.interpretation), "report": list(records.report[::-1])}
    screened = model.screen_pairs(views["interpretation"], views["report"], rate=0.05)
    flagged_rows = np.flatnonzero(screened.evidence.notna())
    without_evidence, without_random = ({view: [] for view in views} for _ in range(2))
    for row in flagged_rows:
        for view, texts in views.items():
            characters = np.array(list(texts[row]))
            for entry in json.loads(screened.evidence[row]):
                if entry["view"] == view and "term" in entry:
                    characters[entry["start"] : entry["end"]] = " "
            without_evidence[view].append("".join(characters))
            words = np.array(texts[row].split())
            word_count = min(len(without_evidence[view][-1].split()), len(words))
            kept_words = words[np.sort(rng.permutation(len(words))[:word_count])]
            without_random[view].append(" ".join(kept_words))
    original_scores = screened.conflict_score[flagged_rows].to_numpy()
    evidence_drop, random_drop = (
        np.nanmean(original_scores - compute_scores(model, **texts))
        for texts in (without_evidence, without_random)
    )
    assert evidence_drop > random_drop + 0.02


@pytest.mark.parametrize("is_second_half", [True, False])
def test_partial_flag_marks_the_mismatched_half(default_model, records, is_second_half):
    original = to_text_array(records.interpretation)
    donors = to_text_array(records.interpretation[::-1])
    spliced = splice_texts(original, donors) if is_second_half else splice_texts(donors, original)
    screened = default_model.screen_pairs(spliced, records.report, rate=0.05)
    spans = [json.loads(evidence)[0] for evidence in screened.evidence[screened.is_partial]]
    assert len(spans) > 50
    assert np.mean([(span["start"] > 0) == is_second_half for span in spans]) > 0.9
