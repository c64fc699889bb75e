import csv
import gzip
import re
from collections import defaultdict
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankwise as rw
from rankwise.compute.lists import Lists
from rankwise.compute.rbo import _extrapolated, rbo_of_lists

scored = st.dictionaries(st.integers(0, 9), st.integers(0, 3), max_size=8)


def block(rankings):
    entries = [(row, *entry) for row, ranking in enumerate(rankings) for entry in ranking.items()]
    owners, codes, scores = np.array(entries, dtype=int).reshape(-1, 3).T
    return Lists.from_entries(len(rankings), owners, codes, scores.astype(float))


def counts(ranking, depth, variant):
    result = np.zeros(max(10, len(ranking)))
    for item, score in ranking.items():
        top = 1 + sum(other > score for other in ranking.values())
        size = sum(other == score for other in ranking.values())
        result[item] = depth >= top if variant == "w" else np.clip((depth - top + 1) / size, 0, 1)
    return result


def slow_rbo(a, b, p, variant):
    short, long = sorted([a, b], key=len)
    if not short:
        return float(not long)
    total = last_seen = 0
    for depth in range(1, len(long) + 1):
        x, y = counts(short, depth, variant), counts(long, depth, variant)
        overlap, mass, square = x @ y, x.sum(), x @ x
        if depth > len(short):
            unmatched = [y[item] for item in long if item not in short and y[item]]
            overlap += (depth - len(short)) * last_seen * np.mean(unmatched)
            mass = square = depth
        agreement = overlap / {"w": (mass + y.sum()) / 2, "a": depth, "b": np.sqrt(square * (y @ y))}[variant]
        last_seen = agreement if depth == len(short) else last_seen
        total += (1 - p) * p ** (depth - 1) * agreement
    return total + (x @ y + (len(long) - len(short)) * last_seen) / len(long) * p ** len(long)


@pytest.mark.parametrize("variant", "wab")
@given(st.lists(st.tuples(scored, scored), min_size=1, max_size=4), st.sampled_from([1e-9, 0.5, 0.95]))
def test_a_block_equals_the_definition(variant, pairs, p):
    a, b = zip(*pairs, strict=True)
    expected = [slow_rbo(*pair, p, variant) for pair in pairs]
    np.testing.assert_allclose(rbo_of_lists(block(a), block(b), p, variant), expected, atol=1e-12)


def test_small_rankings():
    assert rw.rbo(["a", "b", "c"], ["a", "b", "c"]) == 1
    assert rw.rbo([{"a", "b"}, "c"], [{"b", "a"}, "c"]) == 1
    assert rw.rbo(["a"], ["b", "c"]) == 0
    assert rw.rbo(["a", "b"], ["c", "a", "d", "b"], p=0.5) == pytest.approx(9 / 32)


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (["a", {"a", "b"}], {}, "twice"),
        ([["a", "b"]], {}, "as a set"),
        ("ab", {}, "list of ids"),
        (["a"], {"p": 1}, "between 0 and 1"),
        (["a"], {"variant": "c"}, "variant"),
    ],
)
def test_bad_input_is_named(a, options, message):
    with pytest.raises(rw.InputError, match=message):
        rw.rbo(a, ["a"], **options)


def test_published_values(reference_data):
    def ranking(text):
        return [set(tie.strip("()").split()) for tie in re.findall(r"\(.*?\)|\S+", text)]

    with gzip.open(reference_data / "rbo" / "test.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 10_000
    for row in rows[::25]:
        a, b = ranking(row["x"]), ranking(row["y"])
        for variant in "wab":
            assert abs(rw.rbo(a, b, float(row["p"]), variant) - float(row[f"{variant}.ext"])) < 1e-12
    # A call for each of the 30,000 values would take twenty seconds, so all go through in one block.
    codes = defaultdict(count().__next__)

    def scores(text):
        return {codes[item]: -place for place, tie in enumerate(ranking(text)) for item in tie}

    a, b = (block([scores(row[side]) for row in rows]) for side in "xy")
    p = np.array([float(row["p"]) for row in rows])
    for variant in "wab":
        expected = [float(row[f"{variant}.ext"]) for row in rows]
        np.testing.assert_allclose(_extrapolated(a, b, p, variant), expected, rtol=0, atol=1e-12)
