"""BM25's time and memory on 10 and 100 MB, beside bm25s: python -m benchmarks.bm25

Each run has a process of its own, whose peak memory includes the texts.
"""

import multiprocessing
import resource
import time

import numpy as np

from benchmarks.common import report
from rankwise.systems.bm25 import index_bm25


def chunks(script, n_chunks):
    """Returns chunks of about 1,000 bytes, of made-up words or Han characters with Zipf's frequencies."""
    random = np.random.default_rng(0)
    if script == "latin":
        letters = random.integers(ord("a"), ord("z") + 1, (500_000, 9), np.uint8)
        units = [row[: random.integers(2, 10)].tobytes().decode() + " " for row in letters]
    else:
        units = [chr(0x4E00 + number) for number in range(6_000)]
    shares = np.cumsum(1 / np.arange(1, len(units) + 1))
    size = 155 if script == "latin" else 333
    draws = (np.searchsorted(shares, shares[-1] * random.random(size)).tolist() for _ in range(n_chunks))
    return ["".join([units[at] for at in draw]) for draw in draws]


def measure(script, n_chunks, is_peer):
    """Returns the megabytes of text, the seconds of CPU time to index it, and the peak in GB."""
    import bm25s
    import Stemmer

    texts = chunks(script, n_chunks)
    queries = [text[:40] for text in texts[:1_000]]
    start = time.process_time()
    if is_peer:
        words = bm25s.tokenize(texts, stemmer=Stemmer.Stemmer("english"), show_progress=False)
        bm25s.BM25().index(words, show_progress=False)
    else:
        index_bm25(texts, queries, None, "english")
    seconds = time.process_time() - start
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    return megabytes, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for script in ("latin", "han"):
            _, small, _ = pool.apply(measure, (script, 10_000, False))
            megabytes, large, peak = pool.apply(measure, (script, 100_000, False))
            print(f"{script}: {megabytes:.0f} MB in {large:.1f} s, and a tenth in {small:.1f} s")
            report("Its time over a tenth's", large / small, at_most=12)
            report("Its peak in GB", peak, at_most=1.5)
        _, seconds, peak = pool.apply(measure, ("latin", 100_000, True))
        print(f"bm25s, latin: {seconds:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    main()
