import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from shiftm3.config.recipes import RECIPES
from shiftm3.text.tokenizer import to_text_array
from shiftm3.training.in_memory import build_vocabulary
from tests.support.text_strategies import UNICODE_TEXT

PAPER_RECIPE = RECIPES["paper"]
FOLDED_RECIPE = RECIPES["default"].model_copy(update={"min_subjects": 1})


def fit_vocabulary(texts, recipe, size=10_000, subjects=None):
    subjects = np.arange(len(texts)) + 1 if subjects is None else np.array(subjects)
    return build_vocabulary(to_text_array(texts), subjects, size, recipe)


def get_term_names(text):
    return set(fit_vocabulary([text], FOLDED_RECIPE).names)


def assert_matches_sklearn(texts, size):
    vocabulary = fit_vocabulary(texts, PAPER_RECIPE, size)
    counter = TfidfVectorizer(stop_words="english", use_idf=False, norm=None)
    term_counts = np.asarray(counter.fit_transform(texts).sum(axis=0)).ravel()
    ranked_terms = sorted(zip(-term_counts, counter.get_feature_names_out(), strict=True))
    assert vocabulary.names == tuple(name for _, name in ranked_terms[:size])
    expected = TfidfVectorizer(stop_words="english", vocabulary=vocabulary.names).fit_transform(
        texts
    )
    assert abs(vocabulary.transform(to_text_array(texts)) - expected).max() < 1e-6


@given(st.lists(UNICODE_TEXT, min_size=1, max_size=8), st.integers(2, 30))
@example(["ΟΔΟΣ ΣΟΦΟΣ.Α οδος", "aİb İİ İstanbul", "x²³ a_b the"], 30)
def test_paper_features_match_sklearn_on_unicode(texts, size):
    assume(any(map(TfidfVectorizer(stop_words="english").build_analyzer(), texts)))
    assert_matches_sklearn(texts, size)


def test_paper_features_match_sklearn_on_real_text(real_data):
    meeti_lines = (real_data / "meeti/pairs.jsonl").read_text().splitlines()
    assert_matches_sklearn([json.loads(line)["LLM_Interpretation"] for line in meeti_lines], 500)
    reports = pd.read_csv(real_data / "ptbxl/ptbxl_database.csv").report
    assert_matches_sklearn(list(reports), 325)
    dialogues = pd.read_csv(real_data / "mts_dialog/MTS-Dialog-TrainingSet.csv").dialogue
    assert_matches_sklearn(list(dialogues), 500)


def test_folded_terms_include_negation_ordinals_single_letters_and_bigrams():
    assert get_term_names("No Q wave. First degree") == {
        *("no", "¬q", "¬wave", "¬no q", "¬q wave"),
        *("first", "degree", "first degree"),
    }
    assert get_term_names("kein Vorhofflimmern") == {
        *("kein", "¬vorhofflimmern", "¬kein vorhofflimmern")
    }
    assert get_term_names("心房颤动") == {"心", "房", "颤", "动", "心 房", "房 颤", "颤 动"}


@pytest.mark.parametrize(("recipe", "expect_equal"), [(PAPER_RECIPE, True), (FOLDED_RECIPE, False)])
@pytest.mark.parametrize(
    "texts",
    [
        ["first degree AV block", "third degree AV block"],
        ["no atrial fibrillation", "atrial fibrillation"],
    ],
)
def test_only_folded_features_distinguish_ordinals_and_negation(texts, recipe, expect_equal):
    first_row, second_row = fit_vocabulary(texts, recipe).transform(to_text_array(texts)).toarray()
    assert first_row.any()
    assert np.array_equal(first_row, second_row) == expect_equal


def test_folded_features_are_binary_and_split_into_parts():
    vocabulary = fit_vocabulary(["a. b. c"], FOLDED_RECIPE)
    assert vocabulary.names == ("a", "b", "c")
    features = vocabulary.extract_features(to_text_array(["a. a. unknown. c", None]), parts=2)
    assert features.matrix.toarray().tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert features.known_token_counts.tolist() == [3, 0]


def test_vocabulary_excludes_terms_below_min_subjects():
    texts = ["sinus Okonkwo", "sinus Okonkwo", "sinus Okonkwo", "sinus", "sinus"]
    assert fit_vocabulary(texts, RECIPES["default"], subjects=[7, 7, 7, 8, 9]).names == ("sinus",)
