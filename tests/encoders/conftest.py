import os

import pytest

from tests.encoders.server import Server


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An embedding server, with an empty cache and none of OpenAI's variables."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RANKWISE_CACHE", str(tmp_path / "cache"))
    yield (running := Server())
    running.stop()
