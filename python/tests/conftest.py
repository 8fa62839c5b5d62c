import os

import pytest
from scripted_model import ScriptedModel

# Otherwise Harbor sends telemetry, and LiteLLM, which it imports, downloads a price list.
os.environ |= {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
