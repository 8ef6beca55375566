"""Names and package lists that a rename or a move could otherwise break without an error."""

import re
from importlib import resources
from pathlib import Path

from shiftm3 import model, study
from shiftm3.config.study import EXPERIMENTS
from shiftm3.study.data import DIGESTED_PACKAGES, iter_source_files
from shiftm3.study.experiments import EXPERIMENT_FUNCTIONS


def test_experiment_names_are_pinned():
    assert tuple(EXPERIMENT_FUNCTIONS) == EXPERIMENTS
    assert " ".join(EXPERIMENTS) == (
        "splits main baselines seeds frontier ablation temporal vocabulary masking audit"
        " hidden_errors cross_validation encoders"
    )
    assert len(set(EXPERIMENT_FUNCTIONS.values())) == len(EXPERIMENTS)


def test_source_files_include_subpackages():
    actual = set(iter_source_files(resources.files(model)))
    assert actual == set(Path(model.__file__).parent.rglob("*.py"))
    assert Path(model.__file__).parent / "checks/text_pair.py" in actual


def test_digest_covers_every_package_that_the_study_imports():
    imported = {
        name
        for package in DIGESTED_PACKAGES
        for file in iter_source_files(resources.files(package))
        for name in re.findall(r"from (shiftm3\.\w+)\.", file.read_text("utf-8"))
    }
    assert study in DIGESTED_PACKAGES
    assert imported <= {package.__name__ for package in DIGESTED_PACKAGES}


def test_digest_changes_with_a_file_in_a_subpackage(study_data, tmp_path, monkeypatch):
    source_file = tmp_path / "checks" / "new.py"
    source_file.parent.mkdir()
    monkeypatch.setattr("shiftm3.study.data.resources.files", lambda package: tmp_path)
    source_file.write_text("LIMIT = 1")
    before = study_data.compute_digest()
    source_file.write_text("LIMIT = 2")
    assert study_data.compute_digest() != before
