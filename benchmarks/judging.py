"""How many judgments a verdict takes, and how often it is false: python -m benchmarks.judging [NAME...]

NIST's grades of `trec_dl21`, in RANKWISE_REFERENCE_DATA, answer for the person.
"""

import sys
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import rankwise as rw
from benchmarks.common import reference_data, report
from rankwise.commands.judge import page
from rankwise.experiment.sampling.estimates import SampledGrades, looks
from rankwise.experiment.sampling.pool import Pool
from rankwise.stats.query_sample import QuerySample


def nested(path, column):
    table = {}
    for fields in map(str.split, path.read_text().splitlines()):
        table.setdefault(fields[0], {})[fields[2]] = float(fields[column])
    return table


def trec():
    folder = reference_data("trec_dl21")
    runs = {path.stem: nested(path, 4) for path in sorted((folder / "runs").iterdir())}
    models = {name: nested(folder / "model_labels" / f"{name}.txt", 3) for name in ("llama32", "gpt4o")}
    return runs, nested(folder / "qrels.txt", 3), models


def judged(runs, grades, **options):
    return rw.judge(
        runs=runs, assessor=lambda pair: grades[pair.query_id].get(pair.item_id, 0), threads=1, **options
    )


def effort():
    runs, grades, models = trec()
    means = dict(
        zip(
            runs, rw.evaluate(runs=runs, qrels=grades, metrics="sdcg@10").metrics["sdcg@10"].mean, strict=True
        )
    )
    targets = {(None, 0.2): 100, (None, 0.1): 270, ("gpt4o", 0.2): 75, ("gpt4o", 0.1): 200}
    for least, most in ((0.2, 1), (0.1, 0.2)):
        pairs = [
            pair
            for pair in combinations(sorted(runs, key=means.get), 2)
            if least < means[pair[1]] - means[pair[0]] <= most
        ]
        for name in (None, *models):
            results = [
                judged({each: runs[each] for each in pair}, grades, assistant=models.get(name), seed=seed)
                for seed, pair in enumerate(pairs)
            ]
            what = f"{len(pairs)} pairs that differ by {least} to {most}, with {name or 'no assistant'}"
            n_judged = np.mean([each.n_judged for each in results])
            print(f"{what}: {n_judged:.0f} of {np.mean([each.n_pool for each in results]):.0f} judgments")
            if (name, least) in targets:
                report("  judgments", n_judged, at_most=targets[name, least])
            report(
                "  decided rightly",
                np.mean([each.verdicts[1].quality == "better" for each in results]),
                at_least=0.98,
            )


def errors(trials=300):
    """Each query's lists are dealt to the candidates at random, so none is better."""
    runs, grades, models = trec()
    for n_candidates, is_partial in ((2, False), (2, True), (5, False)):
        rng = np.random.default_rng([n_candidates, is_partial])
        false = []
        for seed in range(trials):
            names = rng.choice(list(runs), n_candidates, replace=False)
            deals = {query: rng.permutation(names) for query in grades}
            equal = {
                str(at): {query: runs[deals[query][at]][query] for query in grades}
                for at in range(n_candidates)
            }
            partial = {
                query: {item: grade + 3 * (item in equal["1"][query]) for item, grade in of_query.items()}
                for query, of_query in models["gpt4o"].items()
            }
            result = judged(equal, grades, assistant=partial if is_partial else None, seed=seed)
            false.append(any(each.quality in ("better", "worse") for each in result.verdicts))
        what = (
            f"False verdicts among {n_candidates} equal candidates" + " with a partial assistant" * is_partial
        )
        report(what, np.mean(false), at_most=0.05)
    for share in (0.05, 0.15, 0.4):
        rate = false_rate_with_a_fooled_assistant(share, 500, trials)
        report(
            f"False verdicts where {share:.0%} of one side's items fool a perfect assistant",
            rate,
            at_most=0.05,
        )


def false_rate_with_a_fooled_assistant(share, n_queries, trials):
    """Two equal candidates with no result in common.

    Only the early looks count, which the assistant sways.
    """
    rng = np.random.default_rng(0)
    size = 20 * n_queries
    sides = np.arange(size) // 10 % 2
    discounts = 1 / np.log2(np.arange(2, 12))
    weights = np.eye(2)[sides] * np.tile(discounts / discounts.sum(), 2 * n_queries)[:, None]
    false = 0
    for _ in range(trials):
        priorities = weights.sum(axis=1) / rng.random(size)
        order = np.argsort(-priorities)
        gains = 1.0 * (rng.random(size) < 0.3)
        hints = np.where((sides == 1) & (rng.random(size) < share), 1, gains)[order]
        pool = Pool(order // 20, order, [], [], weights[order], priorities[order], size)
        samples = (
            SampledGrades(pool, gains[order][:n], hints, QuerySample(np.arange(n_queries)))
            for n in looks(size)[:16]
        )
        false += any(each.p_values(0)[1] <= 0.05 for each in samples)
    return false / trials


def latency():
    rng = np.random.default_rng(0)
    texts = {f"d{at}": "word " * 200 for at in range(20_000)}
    runs = {
        name: {
            str(query): [f"d{at}" for at in rng.choice(20_000, 10, replace=False)] for query in range(5001)
        }
        for name in "ab"
    }

    def click(port, session, conclude):
        client = page.build_app(page.Desk(session, conclude), print).test_client()
        state = client.post("/next", json={"tab": "t"}).json
        seconds = []
        for _ in range(1000):
            start = time.perf_counter()
            state = client.post(
                "/grade", json={"tab": "t", "pair": state["pair"], "grade": int(rng.integers(4))}
            ).json
            seconds.append(time.perf_counter() - start)
        print(
            f"{session.size:,} pairs in the pool, 1,000 grades: the median takes "
            f"{1000 * np.median(seconds):.1f} ms"
        )
        report("The longest wait for the next pair, in ms", 1000 * max(seconds), at_most=100)

    page.ask_on_page = click
    with TemporaryDirectory() as folder:
        rw.judge(texts, queries=[f"query {at}" for at in range(5001)], runs=runs, out=Path(folder, "j.csv"))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("effort", "errors", "latency"):
        {"effort": effort, "errors": errors, "latency": latency}[name]()
