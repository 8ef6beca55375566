"""The tokenizer and term extraction, against scalar references and at SIMD block boundaries."""

import re
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftm3.schema.fields import MAX_TEXT_BYTES
from shiftm3.text.normalization import normalize_character
from shiftm3.text.terms import extract_terms
from shiftm3.text.tokenizer import to_text_array, tokenize
from tests.support.text_strategies import UNICODE_TEXT

FRAGMENTS = st.text(st.characters(max_codepoint=127), max_size=150) | st.sampled_from(
    ["é", "—", "ж" * 40, "🙂", "x" * 17, "y" * 70, " " * 70, "a " * 40, " " * 20 + "." + " " * 20]
)
CLAUSES = st.lists(st.sampled_from(["no", "block", "left", "st"]), max_size=12)


def compute_reference_hash(token):
    data, state = token.encode(), 0
    for offset in range(0, len(data), 8):
        chunk = int.from_bytes(data[offset : offset + 8].rjust(8, b"\0"), "little")
        state = (state ^ chunk) * 0xD6E8FEB86659FD93 % 2**64
        state ^= state >> 32
    return state


def tokenize_folded(texts):
    return tokenize(to_text_array(texts), "folded")


@given(
    st.lists(st.lists(FRAGMENTS, max_size=8).map("".join), min_size=1, max_size=4),
    st.sampled_from(["sklearn", "folded"]),
)
def test_tokenize_matches_scalar_reference(texts, style):
    tokens = tokenize(to_text_array(texts), style)
    starts, ends = tokens.to_character_spans(tokens.starts, tokens.ends)
    actual = list(
        zip(tokens.token_hashes.tolist(), tokens.is_clause_start, starts, ends, strict=True)
    )

    expected = []
    for text in texts:
        normalized = "!" + "".join(normalize_character(character, style) for character in text)
        for match in re.finditer("([ !]+)([^ !]+)", normalized):
            span = match.start(2) - 1, match.end(2) - 1
            expected.append((compute_reference_hash(match[2]), "!" in match[1], *span))
    assert actual == expected


@given(st.lists(st.lists(CLAUSES, max_size=6), min_size=1, max_size=4))
def test_extract_terms_matches_scalar_reference(clauses_per_text):
    texts = [". ".join(map(" ".join, clauses)) for clauses in clauses_per_text]
    terms = extract_terms(tokenize_folded(texts))

    expected = []
    for clause in (clause for clauses in clauses_per_text for clause in clauses):
        hashes = list(map(compute_reference_hash, clause))
        for index, token_hash in enumerate(hashes):
            is_negated = "no" in clause[max(index - 6, 0) : index]
            unigram = token_hash ^ 0xA0761D6478BD642F if is_negated else token_hash
            bigram = (hashes[index - 1] * 0xE7037ED1A0B428DB + unigram) % 2**64 if index else 0
            expected.append([unigram, bigram])
    assert terms.term_hashes.tolist() == expected


@given(st.text("aéж€🙂 ", max_size=12), st.integers(0, 30))
def test_character_split_across_two_texts_becomes_separator(text, offset):
    halves = text.encode()[:offset], text.encode()[offset:]
    expected = tokenize_folded([half.decode(errors="replace") for half in halves])
    assert tokenize_folded(halves).fingerprints.tolist() == expected.fingerprints.tolist()


@given(
    UNICODE_TEXT,
    st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]),
    st.sampled_from(["\r\n", "\u00a0 "]),
)
def test_folded_style_ignores_normalization_form_case_and_whitespace(text, form, whitespace):
    variant = unicodedata.normalize(form, text.casefold()).replace(" ", whitespace)
    tokens, variant_tokens = tokenize_folded([text]), tokenize_folded([f" {variant}\n"])
    assert tokens.token_hashes.tolist() == variant_tokens.token_hashes.tolist()
    assert tokens.is_clause_start.tolist() == variant_tokens.is_clause_start.tolist()


def test_tokenize_handles_null_overlong_and_sliced_input():
    texts = pa.array(["skipped", "two words", None, "a " * MAX_TEXT_BYTES, "é"])[1:]
    assert tokenize_folded(texts).token_counts.tolist() == [2, 0, 0, 1]
    assert tokenize_folded([float("nan"), None]).token_counts.tolist() == [0, 0]


@pytest.mark.parametrize("texts", [pa.array(["a"]), pa.array([None], pa.large_string())])
def test_tokenize_rejects_unconverted_array(texts):
    with pytest.raises(TypeError, match="to_text_array"):
        tokenize(texts, "folded")


def test_output_buffer_fits_longest_expansions():
    assert tokenize_folded(["ﷺ " * 1000]).token_counts.tolist() == [4000]
    assert tokenize_folded(["㌖" * 1000]).token_counts.tolist() == [6000]


def test_character_spans_count_code_points_and_include_final_accent():
    tokens = tokenize_folded(["🙂 cafe\u0301 ﬁn", "心房 ole\u0301"])
    starts, ends = tokens.to_character_spans(tokens.starts, tokens.ends)
    assert (starts.tolist(), ends.tolist()) == ([2, 8, 0, 1, 3], [7, 10, 1, 2, 7])


def test_hashes_match_those_in_stored_models():
    tokens = tokenize_folded(["no atrioventricular block"])
    terms = extract_terms(tokens)
    assert terms.term_hashes[2].tolist() == [16899537091448032825, 9897751828888458606]
    assert tokens.fingerprints.tolist() == [3893802428609917167]
