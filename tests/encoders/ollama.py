"""A real Ollama on loopback, with a chat model so small that it tests the protocol and bad answers."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.engines.meilisearch import wait_for
from tests.servers import free_port

TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@contextmanager
def ollama(folder):
    """Yields the model's address."""
    if not (program := shutil.which("ollama")):
        pytest.skip("ollama is not on PATH")
    hub = pytest.importorskip("huggingface_hub")
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    for file in files:
        shutil.copy(hub.hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", file), folder / file)
    # Several threads spin while they wait for each other, which takes minutes on a busy machine.
    parameters = "PARAMETER stop <|im_end|>\nPARAMETER num_thread 1\n"
    (folder / "Modelfile").write_text(f'FROM .\nTEMPLATE """{TEMPLATE}"""\n{parameters}')
    host = f"127.0.0.1:{free_port()}"
    settings = {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1", "HOME": str(folder)}
    quietly = {"env": os.environ | settings, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], **quietly) as process:
        try:
            wait_for(lambda: httpx.get(f"http://{host}").is_success)
            subprocess.run([program, "create", "small"], cwd=folder, check=True, **quietly)
            yield f"http://{host}/v1#small"
        finally:
            process.terminate()  # It then stops its runner.
