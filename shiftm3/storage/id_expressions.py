"""The id rules of `schema.ids` as Spark SQL. Arguments and results are SQL expressions."""

import re
from collections.abc import Sequence

from shiftm3.schema.ids import (
    BINARY_ID_PATTERN,
    ID_REWRITES,
    PART_END,
    PART_START,
    PLAIN_ID_PATTERN,
    ROUNDED_ID_PATTERN,
)
from shiftm3.schema.null_tokens import NULL_TOKENS
from shiftm3.schema.rewrites import Rewrite
from shiftm3.storage.sql_fragments import (
    bind_variable,
    build_literal_list,
    build_match,
    build_rewrites,
)

# Escaping keeps ("a|b", "c") distinct from ("a", "b|c").
_ESCAPE_REWRITE = Rewrite(r"[\\|]", r"\\$0")


def build_normalized_id(text: str, placeholders: Sequence[str] = ()) -> str:
    """Return the canonical spelling of the string `text`, or null if it is missing or rounded.

    The result is also null if the id, or any `|`-separated part of it, is in `placeholders`.
    """
    null_pattern = f"^(?:|{_join_alternatives(NULL_TOKENS)}|{ROUNDED_ID_PATTERN})$"
    is_plain = build_match(text, PLAIN_ID_PATTERN)
    if placeholders:
        null_pattern += f"|{PART_START}(?:{_join_alternatives(placeholders)}){PART_END}"
        is_plain += f" AND NOT contains({text}, '|')"
    general_case = bind_variable(
        "id_text",
        f"if({build_match(text, BINARY_ID_PATTERN)}, hex({text}), {build_rewrites(text, ID_REWRITES)})",
        f"if({build_match('id_text', '(?iu)' + null_pattern)}, NULL, id_text)",
    )
    null_tokens = placeholders or NULL_TOKENS
    is_null_token = (
        f"octet_length({text}) <= {max(map(len, null_tokens))}"  # avoids `lower` for most ids
        f" AND lower({text}) IN {build_literal_list(null_tokens)}"
    )
    return (
        f"CASE WHEN {is_plain} THEN if({is_null_token}, NULL, {text})"
        f" WHEN {text} IS NOT NULL THEN {general_case} END"
    )


def build_joined_id(parts: str) -> str:
    """Join the array `parts` with `|`. The result is null if it is empty or any part is null."""
    escaped = f"transform(id_parts, id_part -> {build_rewrites('id_part', [_ESCAPE_REWRITE])})"
    return bind_variable(
        "id_parts",
        parts,
        "CASE WHEN exists(id_parts, id_part -> id_part IS NULL) THEN NULL"
        " WHEN size(id_parts) = 1 THEN id_parts[0]"
        f" WHEN size(id_parts) > 1 THEN array_join({escaped}, '|') END",
    )


def _join_alternatives(tokens: Sequence[str]) -> str:
    return "|".join(map(re.escape, filter(None, tokens)))
