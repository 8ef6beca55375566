"""Expensive fixtures that all pytest-xdist workers share."""

import hashlib
import shutil

from filelock import FileLock

from tests.support.paths import ROOT

_TRAINING_CODE = ("config", "evaluation", "kernels", "model", "synthetic", "text", "training")


def build_once(directory, build):
    """Return `directory`, after calling `build(directory)` unless another process already has."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    marker = directory.with_name(f"{directory.name}.complete")
    with FileLock(directory.with_name(f"{directory.name}.lock")):
        if not marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            marker.touch()
    return directory


def hash_training_code():
    """Hash every file that a trained test model depends on."""
    files = [file for name in _TRAINING_CODE for file in (ROOT / "shiftm3" / name).rglob("*.py")]
    files += [ROOT / "tests/conftest.py", ROOT / "tests/support/builders.py"]
    files += ROOT.glob("requirements/*.txt")
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
