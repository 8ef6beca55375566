"""Helpers that build Spark SQL expressions as text.

The projection has hundreds of nodes. As text it costs one call to the JVM, not one for each node.
"""

from collections.abc import Iterable

from shiftm3.schema.rewrites import Rewrite


def build_literal(text: str) -> str:
    """Return a string literal that no parser setting or variable substitution can alter."""
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


def build_literal_list(texts: Iterable[str]) -> str:
    return f"({', '.join(map(build_literal, texts))})"


def build_match(text: str, pattern: str) -> str:
    """Return a condition that is true if `pattern` matches anywhere in the expression `text`."""
    return f"regexp_like({text}, {build_literal(pattern)})"


def build_rewrites(text: str, rewrites: Iterable[Rewrite]) -> str:
    """Return the Spark SQL equivalent of `apply_rewrites` on the expression `text`."""
    for pattern, replacement in rewrites:
        text = f"regexp_replace({text}, {build_literal(pattern)}, {build_literal(replacement)})"
    return text


def bind_variable(name: str, value: str, body: str) -> str:
    """Return `body` with the variable `name` bound to `value`, which is evaluated once.

    Spark generates no code for `body`, so a rarely used branch does not push the generated method
    past the size that the JVM compiles.
    """
    return f"transform(array({value}), {name} -> {body})[0]"
