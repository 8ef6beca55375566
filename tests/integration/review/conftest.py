import shutil

import pytest

from shiftm3.commands.score import run_score
from shiftm3.config.settings import load_settings
from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.storage.warehouse import Warehouse
from tests.support import builders
from tests.support.cache import build_once


@pytest.fixture(scope="session")
def settings():
    return load_settings()


@pytest.fixture(scope="session")
def source_records():
    """2,000 generated records with 1% injected errors. The first has no report."""
    records = builders.generate_frame(2000, seed=7, error_rate=0.01)
    records.loc[0, "report"] = None
    return records


@pytest.fixture(scope="session")
def scored_warehouse(
    spark, shared_directory, settings, source_records, default_model, training_records
):
    """A warehouse after one `score` run. All workers share it, so tests must not modify it."""

    def build_warehouse(directory):
        warehouse = Warehouse(spark, str(directory))
        warehouse[RECORDS].overwrite(builders.to_spark_records(spark, source_records))
        builders.register_model(warehouse, default_model, training_records)
        run_score(warehouse, settings)

    return Warehouse(spark, str(build_once(shared_directory / "review", build_warehouse)))


@pytest.fixture
def writable_warehouse(scored_warehouse, warehouse):
    """A private copy of `scored_warehouse`."""
    shutil.copytree(scored_warehouse.location.path, warehouse.location.path)
    return warehouse
