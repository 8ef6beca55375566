import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis

from shiftm3.model.serialization import deserialize, serialize
from tests.support import builders
from tests.support.cache import build_once, hash_training_code

hypothesis.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
hypothesis.load_profile("seeded")

os.environ.setdefault("OMP_NUM_THREADS", "1")  # each pytest-xdist worker has one core
# Tests run thousands of small Spark jobs, for which the optimizing JIT compiler is a net cost.
os.environ.setdefault(
    "SPARK_SUBMIT_OPTS",
    "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m -Dspark.sql.codegen.cache.maxEntries=3000",
)


@pytest.fixture(scope="session")
def real_data():
    if not os.getenv("SHIFTM3_REAL_DATA"):
        pytest.skip("SHIFTM3_REAL_DATA is not set")
    return Path(os.environ["SHIFTM3_REAL_DATA"])


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory):
    """A temporary directory that is the same for all workers of one pytest run."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if os.getenv("PYTEST_XDIST_WORKER") else base


@pytest.fixture(scope="session")
def load_or_train(pytestconfig):
    """A function that trains a named model once, and reuses it until the training code changes."""
    cache_directory = pytestconfig.cache.mkdir("models") / hash_training_code()

    def load_model(name, train):
        def store_model(directory):
            description, weights = serialize(train())
            (directory / "description.json").write_text(description)
            (directory / "weights.safetensors").write_bytes(weights)

        directory = build_once(cache_directory / name, store_model)
        description = (directory / "description.json").read_text()
        return deserialize(description, (directory / "weights.safetensors").read_bytes())

    return load_model


@pytest.fixture(scope="session")
def training_records():
    return builders.generate_frame(3000, seed=100)


@pytest.fixture(scope="session")
def default_model(load_or_train, training_records):
    overrides = {"epochs": 5, "interpretation_terms": 4000}
    return load_or_train(
        "default", lambda: builders.train_model("default", training_records, **overrides)
    )


@pytest.fixture(scope="session")
def paper_model(load_or_train, training_records):
    return load_or_train("paper", lambda: builders.train_model("paper", training_records))


@pytest.fixture(scope="session")
def demo_model(load_or_train):
    return load_or_train("demo", builders.train_demo_model)


@pytest.fixture(scope="module")
def reviewer(tmp_path_factory):
    from tests.support.browser import browser
    from tests.support.reviewer import Reviewer

    download_directory = tmp_path_factory.mktemp("downloads")
    with browser(download_directory) as driver:
        yield Reviewer(driver, download_directory)
