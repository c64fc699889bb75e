"""Endpoints and trends: python -m benchmarks.watching.

The endpoint needs meilisearch on PATH, and Cranfield.
"""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

import rankwise as rw
from benchmarks.common import least_seconds, reference_data, report
from tests.engines.meilisearch import KEY, meilisearch


def endpoint(scratch):
    folder = reference_data("cranfield")
    documents, queries = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ("docs.jsonl", "queries.jsonl")
    )
    texts = [each["text"] for each in (queries * 5)[:1000]]
    os.environ["SEARCH_KEY"] = KEY
    with meilisearch(scratch, documents) as (address, _):
        url = f"{address}/indexes/docs/search"
        (path := scratch / "live.toml").write_text(
            f'url = "{url}"\nhits = "hits[].id"\nheaders.Authorization = "Bearer ${{SEARCH_KEY}}"\n'
            '[body]\nq = "{query}"\nlimit = "{k}"\nattributesToRetrieve = ["id"]'
        )

        def bare():
            with (
                httpx.Client(headers={"Authorization": f"Bearer {KEY}"}) as client,
                ThreadPoolExecutor(4) as pool,
            ):
                bodies = ({"q": text, "limit": 10, "attributesToRetrieve": ["id"]} for text in texts)
                return list(
                    pool.map(
                        lambda body: [hit["id"] for hit in client.post(url, json=body).json()["hits"]], bodies
                    )
                )

        ours, theirs = least_seconds(lambda: rw.search(runs=path, queries=texts), bare, rounds=3)
    print(f"1,000 queries to Meilisearch on 4 connections: {ours:.2f} s, and {theirs:.2f} s by a bare loop")
    report("Our time over the loop's", ours / theirs, at_most=1.2)


def random_run(rng, grades, noise):
    scores = grades + noise * rng.normal(size=grades.shape)
    return {
        f"q{query}": [f"d{query}-{item}" for item in row]
        for query, row in enumerate(np.argsort(-scores)[:, :10].tolist())
    }


def judged(rng, n_queries):
    grades = rng.choice(3, (n_queries, 30), p=[0.7, 0.2, 0.1])
    return grades, {
        f"q{query}": {f"d{query}-{item}": grade for item, grade in enumerate(row)}
        for query, row in enumerate(grades.tolist())
    }


def scale(scratch):
    rng = np.random.default_rng(0)
    grades, qrels = judged(rng, 1000)
    paths = [scratch / f"day{day}.run" for day in range(365)]
    for day, path in enumerate(paths):
        run = random_run(rng, grades, 1 + day / 2000)
        path.write_text(
            "".join(
                f"{query} Q0 {item} {rank} {-rank} x\n"
                for query, items in run.items()
                for rank, item in enumerate(items)
            )
        )
    few, many = least_seconds(
        lambda: rw.trend(paths[:36], qrels=qrels), lambda: rw.trend(paths, qrels=qrels), rounds=2
    )
    print(f"trend on runs of 1,000 queries: 36 in {few:.1f} s, 365 in {many:.1f} s")
    report("The time for 365 over that for 36", many / few, at_most=12)


def false_alarms(trials=600):
    rng = np.random.default_rng(0)
    grades, qrels = judged(rng, 50)
    series = ([random_run(rng, grades, 1) for _ in range(10)] for _ in range(trials))
    named = [rw.trend(runs, qrels=qrels, threads=1).first_worse is not None for runs in series]
    report("The share of series of ten equal runs that name a first_worse", np.mean(named), at_most=0.05)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        scale(Path(folder))
        false_alarms()
        if shutil.which("meilisearch"):
            endpoint(Path(folder))
