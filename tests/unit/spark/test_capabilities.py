from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from shiftm3.spark.capabilities import Capabilities, get_capabilities


@pytest.fixture(autouse=True)
def _leave_databricks(monkeypatch):
    monkeypatch.delenv("DATABRICKS_RUNTIME_VERSION", raising=False)


@pytest.mark.parametrize(
    ("master", "local_cores"), [("local[3]", 3), ("spark://localhost:7077", None)]
)
def test_classic_session_supports_everything(master, local_cores):
    context = SimpleNamespace(master=master, defaultParallelism=3)
    assert get_capabilities(SimpleNamespace(sparkContext=context, conf=Mock())) == Capabilities(
        is_databricks=False,
        has_spark_context=True,
        can_read_conf=True,
        can_set_conf=True,
        local_cores=local_cores,
    )


def test_serverless_session_has_no_context_and_no_conf(monkeypatch):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "client.5")
    conf = Mock(**{"get.side_effect": RuntimeError, "set.side_effect": RuntimeError})
    assert get_capabilities(SimpleNamespace(conf=conf)) == Capabilities(
        is_databricks=True,
        has_spark_context=False,
        can_read_conf=False,
        can_set_conf=False,
        local_cores=None,
    )


def test_read_only_conf_is_detected():
    capabilities = get_capabilities(SimpleNamespace(conf=Mock(**{"set.side_effect": RuntimeError})))
    assert (capabilities.can_read_conf, capabilities.can_set_conf) == (True, False)
