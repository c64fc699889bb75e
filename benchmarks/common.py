"""Data, timing and reporting that the benchmarks share."""

import gzip
import os
import time
from pathlib import Path

import numpy as np

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def fashion_mnist(part):
    """uint8 images (n, 784) and labels of "train" or "t10k", from Debian's dataset-fashion-mnist."""
    if not FASHION_MNIST.is_dir():
        raise SystemExit("Install Debian's dataset-fashion-mnist, or set FASHION_MNIST to its IDX files.")

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8, offset=header)

    return read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784), read(f"{part}-labels-idx1-ubyte.gz", 8)


def reference_data(name):
    """The folder of a data set. Without it, the benchmark ends here."""
    if "RANKWISE_REFERENCE_DATA" not in os.environ:
        print(f"Skipped: this needs `{name}` in the folder RANKWISE_REFERENCE_DATA.")
        raise SystemExit
    return Path(os.environ["RANKWISE_REFERENCE_DATA"], name)


def wordnet(dtype="float32"):
    """82,115 definitions and 1,000 queries under all-MiniLM-L6-v2, which are stored in float16."""
    return [np.load(reference_data("wordnet") / name).astype(dtype) for name in ("docs.npy", "queries.npy")]


def timed(work, repeats=1):
    """The least wall-clock seconds of `repeats` calls, and the last call's value."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), value


def least_seconds(*works, rounds):
    """For each work. They take turns, so that a busy moment on the host hits all alike."""
    return np.min([[timed(work)[0] for work in works] for _ in range(rounds)], axis=0)


def report(what, measured, *, at_least=None, at_most=None):
    """Prints a figure beside its target."""
    met = measured >= at_least if at_least is not None else measured <= at_most
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{what}: {measured:.3g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
