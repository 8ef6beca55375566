"""The pins in requirements/ against the dependencies in pyproject.toml."""

import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def read_pins(file_name):
    """Return the versions by package name. A line that is not `name==version` fails."""
    pins = {}
    for line in (ROOT / "requirements" / file_name).read_text().splitlines():
        if not line.startswith("#"):
            requirement = Requirement(line)
            (specifier,) = requirement.specifier
            assert specifier.operator == "=="
            pins[canonicalize_name(requirement.name)] = specifier.version
    return pins


def list_requirements(lines):
    for requirement in map(Requirement, lines):
        if requirement.name == "shiftm3":
            for extra in requirement.extras:
                yield from list_requirements(PROJECT["optional-dependencies"][extra])
        else:
            yield requirement


@pytest.mark.parametrize(
    ("file_name", "extra"),
    [
        ("local.txt", "local"),
        ("dev.txt", "dev"),
        ("databricks-17.3.txt", "train"),
        ("databricks-18.txt", "train"),
    ],
)
def test_pins_satisfy_every_dependency(file_name, extra):
    pins = read_pins(file_name)
    for requirement in list_requirements([*PROJECT["dependencies"], f"shiftm3[{extra}]"]):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_demo_and_tests_use_same_versions():
    assert read_pins("local.txt").items() <= read_pins("dev.txt").items()
