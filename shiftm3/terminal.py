"""Results on stdout. Values are printed as plain text, never as markup or terminal escapes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_REDIRECTED_WIDTH = 240  # columns; wide enough that tables in log files rarely wrap


def print_message(message: str) -> None:
    """Print `message`, with control characters other than newline replaced by spaces."""
    print(_replace_control_characters(message), flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` as a table. A cell that is None is left empty."""
    table = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD)
    for column_name in header:
        table.add_column(_format_cell(column_name), overflow="fold")
    for row in rows:
        table.add_row(*map(_format_cell, row))
    console = Console()
    if not console.is_terminal:
        console.width = _REDIRECTED_WIDTH
    console.print(table)


def _format_cell(value: object) -> Text:
    return Text("" if value is None else _replace_control_characters(str(value)))


def _replace_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)
