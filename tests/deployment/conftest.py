import pytest

from tests.support.processes import SubprocessEnvironment


@pytest.fixture
def environment(tmp_path):
    return SubprocessEnvironment(tmp_path)
