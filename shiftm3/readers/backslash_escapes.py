"""Conversion of backslash-escaped CSV, as Spark writes it, to standard CSV.

`csv.reader(escapechar=...)` is not used, because it drops every backslash, such as those of HL7's
`\\.br\\`.
"""

import re
from collections.abc import Iterable, Iterator

_QUOTED_TEXT = re.compile(r'(?:[^"\\]++|\\["\\]?|"")*+')
_ESCAPE = re.compile(r'\\["\\]')
_REPLACEMENTS = {'\\"': '""', "\\\\": "\\"}


def convert_backslash_escapes(
    lines: Iterable[str], delimiter: str, skipinitialspace: bool
) -> Iterator[str]:
    """Yield `lines` with escaped quotes and backslashes converted, inside quoted cells only."""
    opening_quote = re.compile(f'(?:^|{re.escape(delimiter)}){" *" if skipinitialspace else ""}"')
    is_quoted = False
    for line in lines:
        pieces, start = [], 0
        while start < len(line):
            if is_quoted and (text := _QUOTED_TEXT.match(line, start)):
                is_quoted = text.end() == len(line)
                converted = _ESCAPE.sub(lambda escape: _REPLACEMENTS[escape[0]], text[0])
                pieces.append(converted if is_quoted else f'{converted}"')
                start = text.end() + 1
            else:
                quote = opening_quote.search(line, start)
                is_quoted, end = quote is not None, quote.end() if quote else len(line)
                pieces.append(line[start:end])
                start = end
        yield "".join(pieces)
