import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftm3.model.overlap import _sum_overlap

HASHES = st.lists(st.integers(0, 3000), max_size=200)


def flatten_texts(texts):
    hashes = np.array([token for text in texts for token in text], np.uint64)
    return np.cumsum([0, *map(len, texts)]), hashes


@given(st.lists(st.tuples(HASHES, HASHES), min_size=1, max_size=4))
def test_overlap_equals_set_intersection(pairs):
    pairs = [*pairs, (list(range(1, 3000, 2)), list(range(3000)))]
    interpretations, reports = zip(*pairs, strict=True)
    report_offsets, report_hashes = flatten_texts(reports)
    weights = (report_hashes % 7 + 1).astype(np.float32)

    actual = _sum_overlap(*flatten_texts(interpretations), report_offsets, report_hashes, weights)

    for sums, (interpretation, report) in zip(actual, pairs, strict=True):
        middle = len(interpretation) // 2
        parts = report, interpretation, interpretation[:middle], interpretation[middle:]
        expected = [sum(token % 7 + 1 for token in set(report) & set(part) - {0}) for part in parts]
        assert sums.tolist() == expected
