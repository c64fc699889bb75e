"""Waiting, as whole processes: help, the first comparison after installing, and a later one."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import report, timed


def main():
    with TemporaryDirectory() as folder:

        def seconds(*arguments):
            environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
            command = [sys.executable, *arguments]
            options = {"cwd": folder, "env": environment, "capture_output": True, "check": True}
            return timed(lambda: subprocess.run(command, **options))[0]

        # The size of the Cranfield collection.
        rng = np.random.default_rng(0)
        np.save(Path(folder, "docs.npy"), rng.standard_normal((1400, 384), np.float32))
        np.save(Path(folder, "queries.npy"), rng.standard_normal((225, 384), np.float32))
        comparison = "-m", "rankwise", "compare", "docs.npy", "--queries", "queries.npy"
        peer, runs = ("-c", "import numba, scipy.cluster.hierarchy"), []
        seconds(*peer)
        first = seconds(*comparison)
        for _ in range(7):
            runs.append([seconds(*comparison), seconds(*peer), seconds("-m", "rankwise", "--help")])
    later, importing, for_help = np.min(runs, axis=0)
    print(f"first comparison {first:.1f} s, a later one {later:.2f} s; --help {for_help:.2f} s")
    print(f"the peer, importing numba and scipy.cluster.hierarchy: {importing:.2f} s")
    report("a later comparison, times the peer", later / importing, at_most=1.5)
    report("the first comparison, times the peer", first / importing, at_most=9)


if __name__ == "__main__":
    main()
