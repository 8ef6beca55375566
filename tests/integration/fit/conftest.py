import contextlib
import io
import shutil

import pytest

from shiftm3.schema.tables.ingest import RECORDS
from shiftm3.storage.warehouse import Warehouse
from tests.support import builders
from tests.support.cache import build_once
from tests.support.cli import run_cli


@pytest.fixture(scope="session")
def weak_recipe():
    """Overrides for a model that is above chance, but clearly worse than `paper_model`."""
    return [
        "model.recipe=paper",
        "model.overrides.interpretation_terms=60",
        "model.overrides.epochs=3",
    ]


@pytest.fixture(scope="session")
def fit_directory(spark, shared_directory, training_records, paper_model, weak_recipe):
    """The `warehouse` and `stdout.txt` of a fit that added a weak model 2 to a good model 1."""

    def run_fit(directory):
        warehouse = Warehouse(spark, str(directory / "warehouse"))
        warehouse[RECORDS].overwrite(builders.to_spark_records(spark, training_records))
        builders.register_model(warehouse, paper_model, training_records)
        with contextlib.redirect_stdout(io.StringIO()) as stdout:
            run_cli(warehouse, "fit", overrides=weak_recipe)
        (directory / "stdout.txt").write_text(stdout.getvalue(), "utf-8")

    return build_once(shared_directory / "fit", run_fit)


@pytest.fixture
def fitted_warehouse(fit_directory, warehouse):
    """A writable copy of the warehouse in `fit_directory`."""
    shutil.copytree(fit_directory / "warehouse", warehouse.location.local_directory)
    return warehouse
