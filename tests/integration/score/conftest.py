import pytest

from tests.support import builders
from tests.support.cache import build_once
from tests.support.scoring import ScoringHarness


@pytest.fixture(scope="session")
def records():
    return builders.generate_frame(2000, seed=9, error_rate=0.04)


@pytest.fixture(scope="session")
def unscored_template(spark, shared_directory, default_model, training_records):
    def register_model(directory):
        warehouse = ScoringHarness(spark, directory).warehouse
        builders.register_model(warehouse, default_model, training_records)

    return ScoringHarness(spark, build_once(shared_directory / "unscored", register_model))


@pytest.fixture(scope="session")
def scored_template(spark, shared_directory, unscored_template, records):
    def run_first_scoring(directory):
        directory.rmdir()
        harness = unscored_template.copy(directory)
        harness.write_source(records[:500])
        harness.run_scoring()

    return ScoringHarness(spark, build_once(shared_directory / "scored", run_first_scoring))


@pytest.fixture
def unscored(unscored_template, tmp_path):
    """A warehouse with one model, and no source table."""
    return unscored_template.copy(tmp_path / "harness")


@pytest.fixture
def harness(scored_template, tmp_path):
    """A source with `records[:500]`, after its first run."""
    return scored_template.copy(tmp_path / "harness")
