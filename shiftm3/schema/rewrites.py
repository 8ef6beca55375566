"""Regular expression substitutions that Python and Spark SQL both apply.

A pattern must have the same meaning in Python's `re` and in `java.util.regex`.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple


class Rewrite(NamedTuple):
    pattern: str
    replacement: str  # `$1` to `$9` refer to groups, and must not be followed by a digit


def apply_rewrites(text: str, rewrites: Iterable[Rewrite]) -> str:
    """Apply each of `rewrites`, in order, to the result of the previous one."""
    for rewrite in rewrites:
        pattern, template = _compile_rewrite(rewrite)
        text = pattern.sub(template, text)
    return text


@functools.cache
def _compile_rewrite(rewrite: Rewrite) -> tuple[re.Pattern[str], str]:
    template = re.sub(r"\$(\d)", r"\\g<\1>", rewrite.replacement)
    return re.compile(rewrite.pattern, re.ASCII), template  # `\d` is ASCII-only in Java
