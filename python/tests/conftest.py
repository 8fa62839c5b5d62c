import pytest
from scripted_model import ScriptedModel


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
