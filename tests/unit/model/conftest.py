import pytest

from tests.support import builders


@pytest.fixture(params=["paper_model", "default_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def records():
    return builders.generate_frame(300, seed=1)
