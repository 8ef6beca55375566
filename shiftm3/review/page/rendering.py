"""Render the review page as one self-contained HTML file that only its owner can read."""

import base64
import hashlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from shiftm3.errors import UsageError
from shiftm3.review.decisions_file import MAX_CELL_CHARACTERS, build_case_key
from shiftm3.review.page.view_model import ReviewQueue


class TextSegment(NamedTuple):
    text: str
    is_term: bool  # inside an evidence term
    is_mismatched: bool  # inside the part of an interpretation that caused a `partial` verdict


def split_text_segments(
    text: str, view: str, evidence: Sequence[Mapping[str, Any]]
) -> Iterator[TextSegment]:
    """Split `text` where its highlighting changes. Spans are in code points and may overlap."""
    spans = [
        (item["start"], item["end"], bool(item.get("term")))
        for item in evidence
        if item["view"] == view
    ]
    offsets = sorted({0, len(text), *(offset for span in spans for offset in span[:2])})

    def get_highlighting(interval: tuple[int, int]) -> tuple[bool, bool]:
        span_types = {is_term for start, end, is_term in spans if start <= interval[0] < end}
        return True in span_types, False in span_types

    for highlighting, intervals in groupby(pairwise(offsets), get_highlighting):
        yield TextSegment("".join(text[start:end] for start, end in intervals), *highlighting)


def render_page(queue: ReviewQueue) -> str:
    """Render the HTML, with a content security policy that blocks every network request."""
    template, style, script = (
        (resources.files("shiftm3.review.page") / f"page.{extension}").read_text("utf-8")
        for extension in ("html", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    data = {
        "storagePrefix": f"shiftm3:{_hash_text(queue.warehouse)[:12]}:",
        "cases": [
            [
                {
                    "id": record.record_id,
                    "key": build_case_key(record.record_id, record.content_hash),
                }
                for record in (case_record.record for case_record in case.records)
            ]
            for case in queue.cases
        ],
    }
    policy = (
        f"default-src 'none'; style-src 'sha256-{_hash_text(style)}';"
        f" script-src 'sha256-{_hash_text(script)}'; base-uri 'none'; form-action 'none'"
    )
    return environment.from_string(template).render(
        queue=queue,
        data=data,
        policy=policy,
        style=style,
        script=script,
        split_text_segments=split_text_segments,
        max_note_length=MAX_CELL_CHARACTERS // 2,  # escaping formulas can double a note's length
    )


def resolve_page_path(output: str) -> Path:
    """Validate `--output`. The suffix check prevents overwriting a decisions file by mistake."""
    path = Path(output).expanduser().resolve()
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--output must end in .html, got {output}.")
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {output}: the directory {path.parent} does not exist.")
    return path


def write_page(queue: ReviewQueue, path: Path) -> None:
    """Replace `path` atomically, so that an old file's permissions and open handles do not apply."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".shiftm3-") as directory:
            temporary_path = Path(directory, path.name)
            temporary_path.touch(mode=0o600)
            temporary_path.write_bytes(render_page(queue).encode())
            temporary_path.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def _hash_text(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
