"""The checks of the Databricks bundle and the example settings that need no workspace."""

import re
from importlib.metadata import distribution

import pytest
import yaml

from shiftm3.cli import build_parser, main
from shiftm3.config.settings import Settings, load_settings
from shiftm3.storage.location import Location
from tests.support.paths import ROOT

BUNDLE = yaml.safe_load((ROOT / "databricks.yml").read_text())


def resolve_jobs(target):
    """Return the target's jobs with all references substituted. An unknown one raises KeyError."""
    definitions = BUNDLE["variables"]
    variables = {
        name: value["default"] for name, value in definitions.items() if "default" in value
    }
    variables |= BUNDLE["targets"][target]["variables"] | {"notify": "team@example.org"}
    assert variables.keys() == definitions.keys()
    substitutions = {f"var.{name}": value for name, value in variables.items()}
    substitutions["workspace.file_path"] = str(ROOT)
    jobs = {}
    for file in (file for pattern in BUNDLE["include"] for file in ROOT.glob(pattern)):
        text = re.sub(r"\$\{(.*?)\}", lambda match: substitutions[match[1]], file.read_text())
        jobs |= yaml.safe_load(text)["resources"]["jobs"]
    return jobs


@pytest.mark.parametrize("target", ["dev", "prod"])
@pytest.mark.parametrize("job_name", ["score", "fit"])
def test_task_is_valid_command_on_defined_cluster(target, job_name):
    job = resolve_jobs(target)[job_name]
    (task,), (cluster,) = job["tasks"], job["job_clusters"]
    assert task["job_cluster_key"] == cluster["job_cluster_key"]
    assert job["email_notifications"]["on_failure"] == ["team@example.org"]
    assert ("schedule" in job) == (job_name == "score")

    wheel = task["python_wheel_task"]
    assert distribution(wheel["package_name"]).entry_points[wheel["entry_point"]].load() is main
    arguments = build_parser().parse_args(wheel["parameters"])
    settings = load_settings(arguments.config, arguments.set)
    assert wheel["parameters"][0] == job_name
    assert len(Location.parse(arguments.warehouse, min_parts=2).parts) == 2
    assert len(Location.parse(settings.source.table, min_parts=2).parts) == 3
    assert (settings.model.device == "cuda") == ("gpu" in cluster["new_cluster"]["spark_version"])


def test_bundle_uploads_only_wheel_and_conf_directory():
    assert BUNDLE["sync"] == {"paths": ["conf"]}
    assert [artifact["type"] for artifact in BUNDLE["artifacts"].values()] == ["whl"]
    assert not any("sync" in target for target in BUNDLE["targets"].values())


def test_example_settings_equal_defaults():
    assert load_settings(str(ROOT / "conf/settings.yaml")).model_dump() == Settings().model_dump()
