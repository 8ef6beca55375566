"""The address of a table or a warehouse."""

import re
from dataclasses import dataclass
from pathlib import Path

from shiftm3.schema.table import quote_identifier

_NAME_PART = r"`(?:[^`]|``)+`|[^./\\`]+"


@dataclass(frozen=True)
class Location:
    """A directory or URI (`path`), or a multipart name in a catalog (`parts`)."""

    path: str | None = None
    parts: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str, *, min_parts: int) -> "Location":
        """Parse `text` as a catalog name if it has that form and is not an existing directory."""
        if re.match(r"\w[\w+.-]+:/", text):
            return cls(path=text.rstrip("/"))
        directory = Path(text).expanduser()
        is_name = re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART}))*", text)
        parts = re.findall(_NAME_PART, text)
        if is_name and len(parts) >= min_parts and not directory.is_dir():
            return cls(parts=tuple(p[1:-1].replace("``", "`") if p[0] == "`" else p for p in parts))
        return cls(path=str(directory.resolve()))

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.path}/{name}") if self.path else Location(parts=(*self.parts, name))

    def __str__(self) -> str:
        return self.path or ".".join(self.parts)

    @property
    def sql(self) -> str:
        return (
            f"delta.{quote_identifier(self.path)}"
            if self.path
            else ".".join(map(quote_identifier, self.parts))
        )

    @property
    def local_directory(self) -> Path | None:
        """The path on the local file system, or None for a remote URI or a catalog name."""
        path = re.sub(r"^file:(//)?", "", self.path or "")
        return Path(path) if path.startswith("/") else None
