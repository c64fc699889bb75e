"""Back-tests of tune's forecasts: python -m benchmarks.tune [wordnet] [fashion] [million] [engines] [speed]

It tunes on a part of a collection and half of the queries, runs the printed code on the whole, and asks the
other queries. `engines` needs RANKWISE_TEST_POSTGRES.
"""

import os
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np

import rankwise as rw
from benchmarks.common import fashion_mnist, report, timed, wordnet
from tests.commands.tune.pasted import pasted

TARGETS = (0.9, 0.95)
K = 10
TIMED_QUERIES = 200


def million():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(1000, 64)).astype(np.float32)
    vectors = centres[rng.integers(1000, size=1_002_000)] + rng.standard_normal((1_002_000, 64), np.float32)
    return vectors[2000:], vectors[:2000]


def fashion():
    return fashion_mnist("train")[0].astype(np.float32), fashion_mnist("t10k")[0][:2000].astype(np.float32)


class Collection:
    def __init__(self, name):
        self.name = name
        self.items, queries = {"wordnet": wordnet, "fashion": fashion, "million": million}[name]()
        self.measure = "cosine" if name == "wordnet" else "l2"
        self.metric = faiss.METRIC_INNER_PRODUCT if name == "wordnet" else faiss.METRIC_L2
        if name == "wordnet":
            faiss.normalize_L2(self.items)
        self.seen, self.unseen = np.split(np.random.default_rng(0).permutation(queries), 2)
        self.nearest = [
            set(map(int, each))
            for each in rw.search(self.items, self.measure, queries=self.unseen).run.values()
        ]

    def part(self, share):
        return np.random.default_rng(1).permutation(self.items)[: len(self.items) // share]

    def recall(self, results):
        return np.mean(
            [min(1, len(exact & set(rows)) / K) for exact, rows in zip(self.nearest, results, strict=True)]
        )

    def milliseconds(self, search):
        rounds = [
            np.median([timed(lambda query=query: search(query))[0] for query in self.unseen[:TIMED_QUERIES]])
            for _ in range(2)
        ]
        return 1000 * min(rounds)


def one_at_a_time(index):
    return lambda query: index.search(query[None], K)[1][0]


@cache
def collection(name):
    return Collection(name)


@cache
def grid(name):
    """Each target's least milliseconds in the grid, and the seconds that the grid took."""
    data = collection(name)
    n, dim = data.items.shape
    start = time.perf_counter()
    best = dict.fromkeys(TARGETS, (np.inf, ""))
    for structure in ("HNSW16", "HNSW32", f"IVF{round(n**0.5)}", f"IVF{4 * round(n**0.5)}"):
        for codes in ("Flat", "SQ8", f"PQ{dim // 8}np"):
            index = faiss.index_factory(dim, f"{structure},{codes}", data.metric)
            index.train(
                data.items[
                    np.random.default_rng(0).permutation(n)[
                        : max(10_000, 160 * round(n**0.5) * ("IVF" in structure))
                    ]
                ]
            )
            index.add(data.items)
            setting = "nprobe" if "IVF" in structure else "efSearch"
            for value in sorted(
                {round(2 ** (step / 2)) for step in range(0 if "IVF" in structure else 7, 19)}
            ):
                faiss.ParameterSpace().set_index_parameter(index, setting, value)
                recall = data.recall(index.search(data.unseen, K)[1])
                if recall >= min(TARGETS):
                    ms = data.milliseconds(one_at_a_time(index))
                    best |= {
                        target: min(best[target], (ms, f"{structure},{codes} at {value}"))
                        for target in TARGETS
                        if recall >= target
                    }
                if recall >= max(TARGETS):
                    break
    return best, time.perf_counter() - start


def explored(data, part, target):
    """The recall on the whole of HNSW32 under the settings that FAISS's own exploration picks on the part."""
    index = faiss.index_factory(part.shape[1], "HNSW32", data.metric)
    index.add(part)
    criterion = faiss.IntersectionCriterion(len(data.seen), K)
    criterion.set_groundtruth(None, faiss.knn(data.seen, part, K, data.metric)[1])
    space = faiss.ParameterSpace()
    space.verbose = 0
    space.initialize(index)
    operating_points = space.explore(index, data.seen, criterion)  # It owns the memory of its points.
    points = operating_points.optimal_pts
    reaching = [points.at(at) for at in range(points.size()) if points.at(at).perf >= target]
    whole = whole_graph(data.name)
    space.set_index_parameters(whole, (reaching[0] if reaching else points.at(points.size() - 1)).key)
    return data.recall(whole.search(data.unseen, K)[1])


@cache
def whole_graph(name):
    data = collection(name)
    index = faiss.index_factory(data.items.shape[1], "HNSW32", data.metric)
    index.add(data.items)
    return index


def back_test(name, engine, share, targets=TARGETS):
    data = collection(name)
    part = data.part(share)
    scratch = os.environ.get("RANKWISE_TEST_POSTGRES") if engine == "pgvector" else None
    for target in targets:
        options = {"engine": engine, "measure": data.measure, "target": target, "scratch": scratch}
        seconds, result = timed(
            lambda options=options: rw.tune(
                part, queries=data.seen, items=min(len(data.items), 100 * len(part)), **options
            )
        )
        chosen = result.recommendation
        print(
            f"{name}, {engine}, 1/{share}, target {target}, in {seconds:.0f} s: {chosen.name} "
            f"{chosen.build} {chosen.settings}"
        )
        with (
            TemporaryDirectory() as folder,
            pasted(engine, chosen.code, data.items, Path(folder), scratch) as (search, size),
        ):
            report("  recall", data.recall(map(search, data.unseen)), at_least=target - 0.01)
            report("  the forecast memory's error", abs(size / chosen.bytes - 1), at_most=0.15)
            ms = data.milliseconds(search)
        print(f"  {ms:.2f} ms, forecast {result.chosen.ms_median:.2f}")
        if engine == "faiss" and name != "million" and share == 10 and "no-grid" not in sys.argv:
            best, which = grid(name)[0][target]
            report(f"  latency over the grid's best ({which}, {best:.2f} ms)", ms / best, at_most=2)
            print(
                f"  FAISS's own exploration of HNSW32 on the part gives {explored(data, part, target):.3f} "
                "on the whole"
            )


def speed():
    data = collection("wordnet")
    print(f"The grid on all of wordnet: {grid('wordnet')[1]:.0f} s")
    # Noise in the latencies decides how many indexes are built on the whole, so runs differ.
    for _ in range(3):
        seconds, result = timed(lambda: rw.tune(data.items, queries=data.seen))
        print(f"tune: {seconds:.0f} s for {result.recommendation.name}")
        report("  over the grid's time", seconds / grid("wordnet")[1], at_most=1 / 3)


if __name__ == "__main__":
    for job in [each for each in sys.argv[1:] if each != "no-grid"] or (
        "wordnet",
        "speed",
        "fashion",
        "million",
        "engines",
    ):
        if job == "speed":
            speed()
        elif job == "engines":
            for other in ("qdrant", "lancedb", *["pgvector"] * ("RANKWISE_TEST_POSTGRES" in os.environ)):
                back_test("wordnet", other, 10)
        else:
            back_test(job, "faiss", 10)
            back_test(job, "faiss", 100)
