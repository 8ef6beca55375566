"""Hypothesis strategies for text."""

from hypothesis import strategies as st

_EDGE_CASE_CHARACTERS = "aAbB19_ .,-\nßẞİıΣσςÄäµﬁ½心房ḍ̇\u0301\u00ad\u200d🙂—"
UNICODE_TEXT = st.text(
    st.sampled_from(_EDGE_CASE_CHARACTERS) | st.characters(codec="utf-8"), max_size=40
)
