"""Users' vectors in the temporary folder: when it is full, and when the process is killed."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest

import rankwise as rw
from rankwise.dataset.readers.collections import read_collection
from tests.engines.stores import ITEMS, chroma, faiss

READ_AND_WAIT = """
import sys
from rankwise.engines.snapshot import open_store
from rankwise.engines.snapshot import read_store
from rankwise.engines.store import StoreOptions
with open_store(sys.argv[1], StoreOptions()) as store:
    rows = read_store(store, "items", None, None)
    print("read", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module", params=[faiss, chroma])
def address(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("store")).address


def test_nothing_stays_after_kill_9(address, tmp_path):
    command, environment = (
        [sys.executable, "-c", READ_AND_WAIT, address],
        {**os.environ, "TMPDIR": str(tmp_path)},
    )
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"read\n"
        assert any(tmp_path.iterdir()) == address.startswith("chroma")
        process.kill()
    for _ in range(200):
        if any(tmp_path.iterdir()):
            time.sleep(0.05)
    assert not any(tmp_path.iterdir())


def test_a_full_temporary_folder_is_named_with_the_room_needed(address, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # A limit on a file's size fails a write as a full disk does.
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(rw.InputError, match=r"no room .* \d\.\d MB") as caught:
            rw.audit(address)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(tmp_path) in str(caught.value) and not any(tmp_path.iterdir())


def test_a_worker_elsewhere_gets_the_rows_themselves(address):
    rows = read_collection(address).rows
    assert not rows.paths and np.array_equal(pickle.loads(pickle.dumps(rows)).read(0, rows.n), ITEMS)
