import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shiftm3.text.hash_table import PerfectHashIndex, find_keys
from shiftm3.text.terms import extract_terms
from shiftm3.text.tokenizer import to_text_array, tokenize

KEYS = st.integers(1, 2**64 - 1) | st.integers(1, 50)


@example([1, 1 + 2**63], [])
@given(st.lists(KEYS, unique=True, max_size=300), st.lists(KEYS, max_size=20))
def test_find_keys_matches_list_index(keys, other_keys):
    queries = [*keys, *other_keys, 0]
    table = PerfectHashIndex.from_keys(np.array(keys, np.uint64))
    actual = find_keys(table, np.array(queries, np.uint64))
    assert actual.tolist() == [keys.index(key) if key in keys else -1 for key in queries]


@pytest.mark.parametrize(
    ("codes", "to_word", "key_count"),
    [
        (range(40_000), str, 65_535),  # the limit of the uint16 index
        (range(40_000), str, 65_536),
        (range(0x4E00, 0x9FA0), chr, 41_000),
    ],
)
def test_index_supports_large_vocabulary_of_short_tokens(codes, to_word, key_count):
    # Several texts, because one would exceed MAX_TEXT_BYTES and have no tokens.
    texts = [" ".join(words) for words in itertools.batched(map(to_word, codes), 1000)]
    terms = extract_terms(tokenize(to_text_array(texts), "folded"))
    keys = terms.term_hashes[terms.term_hashes != 0][:key_count]
    assert len(keys) == key_count
    assert (find_keys(PerfectHashIndex.from_keys(keys), keys) == np.arange(len(keys))).all()
