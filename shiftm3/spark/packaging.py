"""The package as a zip file, for executors that do not have it installed."""

import atexit
import hashlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path


def get_cache_directory() -> Path:
    """Return the user's cache directory, or a temporary directory if that is not writable."""
    with suppress(OSError, RuntimeError):  # Path.home() raises RuntimeError without a home
        directory = Path(
            os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "shiftm3"
        ).absolute()
        directory.mkdir(parents=True, exist_ok=True)
        if os.access(directory, os.W_OK):
            return directory
    temporary_directory = tempfile.mkdtemp(prefix="shiftm3-")
    atexit.register(shutil.rmtree, temporary_directory, ignore_errors=True)
    return Path(temporary_directory)


def build_package_zip() -> Path:
    """Zip the running package. The name has a content hash, so that no job loads another's code."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _read_files(resources.files("shiftm3"), "shiftm3"):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    digest = hashlib.sha256(buffer.getvalue()).hexdigest()[:16]
    path = get_cache_directory() / f"shiftm3-{digest}.zip"
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as temporary_file:
            temporary_file.write(buffer.getvalue())
        Path(temporary_file.name).replace(path)
    return path


def _read_files(directory: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file under `directory`, which can be inside a zip."""
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.is_file():
            yield f"{prefix}/{entry.name}", entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _read_files(entry, f"{prefix}/{entry.name}")
