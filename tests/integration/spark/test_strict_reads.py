import pytest

from shiftm3.config.settings import SparkSettings
from shiftm3.errors import PlatformError
from shiftm3.spark import session


def test_cluster_that_enforces_skipping_files_is_refused(spark, monkeypatch):
    key = "spark.sql.files.ignoreCorruptFiles"
    monkeypatch.setitem(
        session._REQUIRED_PROPERTIES, key, "true"
    )  # as if the override were rejected
    with pytest.raises(PlatformError, match=key), session.open_session(SparkSettings()):
        pass
