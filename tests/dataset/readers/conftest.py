import json

import pytest


@pytest.fixture
def saved_as(tmp_path):
    """Writes bytes, text or JSON under a name."""

    def write(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
