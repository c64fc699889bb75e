"""What goes wrong around the command: the cache, the disk, signals, code pages and other callers."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from rankwise.compute.blas import one_blas_thread


def python(*arguments, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env={**os.environ, **environment},
    )


KERNEL = """
from rankwise.compute.kernels.compiling import INT, kernel
print(kernel(INT, INT)(lambda number: number + 1)(2))
"""


def test_a_damaged_or_closed_cache_is_survived(tmp_path):
    script, cache = tmp_path / "kernel.py", tmp_path / "cache"
    script.write_text(KERNEL)

    def run():
        done = python(script, NUMBA_CACHE_DIR=str(cache))
        assert done.stdout == "3\n"
        return done.stderr

    run()
    (index,) = cache.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert "compiling" in run()
    assert run() == ""
    index.unlink()
    index.mkdir()
    assert "NUMBA_CACHE_DIR" in run()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("options", [["--json"], []])
def test_a_full_disk_gets_one_message(options):
    with Path("/dev/full").open("w") as full:
        done = python("-m", "rankwise", "measures", *options, stdout=full)
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert os.strerror(errno.ENOSPC) in message


def test_data_is_utf_8_under_any_code_page(tmp_path):
    np.save(tmp_path / "items.npy", np.eye(2))
    (tmp_path / "ids.txt").write_text("文\nb\n", encoding="utf-8")
    items, ids = tmp_path / "items.npy", tmp_path / "ids.txt"
    arguments = "-m", "rankwise", "search", items, "--queries", items, "--ids", ids
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"}
    )
    assert "文".encode() in done.stdout


TERMINATED = """
import signal, sys
from rankwise import __main__, storage
from rankwise.cli import app
def write():
    with storage.replacing(sys.argv[1]):
        signal.raise_signal(signal.SIGTERM)
app.main = write
__main__.main()
"""
INTERRUPTED = """
import signal, sys
from rankwise.__main__ import main
sys.addaudithook(lambda event, of: event == "import" and of[0] == "cyclopts" and signal.raise_signal(2))
main()
"""


def test_sigterm_leaves_no_file(tmp_path):
    assert python("-c", TERMINATED, tmp_path / "out").returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_ctrl_c_while_importing_is_clean():
    done = python("-c", INTERRUPTED)
    assert (done.returncode, len(done.stderr.splitlines())) == (130, 1)


def test_blas_is_restored_after_calls_that_overlap():
    with threadpool_limits(2, "blas"):
        before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        during = threadpool_info()
        first.__exit__(None, None, None)
        assert threadpool_info() == during != before
        second.__exit__(None, None, None)
        assert threadpool_info() == before
