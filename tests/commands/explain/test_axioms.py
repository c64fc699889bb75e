from itertools import product

import numpy as np
import pytest

import rankwise as rw
from rankwise.commands.explain.axioms import declared_axioms
from rankwise.measures.measure import parse_measure
from tests.commands.explain.samples import SPECS, random_data, within_domain

ROUNDING = 1e-7


def holds_by_definition(axiom, s, differ):
    for x, y, z in product(range(len(s)), repeat=3):
        holds = {
            "identity": abs(s[x][x]) <= ROUNDING,
            "separation": s[x][y] > ROUNDING or not differ[x][y],
            "symmetry": abs(s[x][y] - s[y][x]) <= ROUNDING,
            "triangle": s[x][z] <= s[x][y] + s[y][z] + ROUNDING,
            "maximality": s[x][y] <= s[x][x] + ROUNDING,
            "min_transitivity": s[x][z] >= min(s[x][y], s[y][z]) - ROUNDING,
        }
        if not holds[axiom]:
            return False
    return True


def differences(items):
    return [[not np.array_equal(x, y) for y in items] for x in items]


@pytest.mark.parametrize("spec", SPECS)
def test_every_declared_axiom_holds(spec):
    data = random_data(n=9, dim=4)
    for kind in ("signed", "positive", "binary"):
        items = np.concatenate([data[kind], data[kind][:1], data[kind][1:2] * (1 if kind == "binary" else 2)])
        if within_domain(spec, items) and not (kind == "binary" and spec == "mahalanobis"):
            scores = rw.scores(spec, items, items).tolist()
            for axiom in declared_axioms(parse_measure(spec)):
                assert holds_by_definition(axiom, scores, differences(items)), (axiom, kind)


def test_hausdorff_is_a_distance():
    sets = [np.random.default_rng(size).normal(size=(size, 2)) for size in range(1, 8)]
    scores = rw.scores("hausdorff", sets, sets)
    for axiom in declared_axioms(parse_measure("hausdorff")):
        assert holds_by_definition(axiom, scores, differences(sets))


@pytest.mark.parametrize("spec", [spec for spec in SPECS if spec != "random"] + ["l2@int8", "l2@dims(40)"])
def test_every_other_axiom_has_a_real_counterexample(spec):
    for name, axiom in rw.explain(spec).axioms.items():
        if axiom["holds"] or (spec, name) == ("l2@int8", "separation"):
            continue
        example = axiom["counterexample"]
        items = np.array([example[letter] for letter in "xyz" if letter in example])
        collection = items if example["collection"] is None else example["collection"]
        columns = [collection.tolist().index(item) for item in items.tolist()]
        scores = rw.scores(spec, items, collection)[:, columns]
        assert not holds_by_definition(name, scores, differences(items))


@pytest.mark.parametrize(
    ("expected", "specs"),
    [
        ("distance", ["l1", "l2", "chebyshev", "minkowski", "hamming", "canberra", "hausdorff", "l2@center"]),
        ("quasi-distance", ["angular", "hellinger", "l2@unit", "hamming@binary", "hausdorff(align=rigid)"]),
        ("dissimilarity", ["sqeuclidean", "chi2", "braycurtis", "minkowski(p=0.5)", "l2@int8"]),
        ("similarity", ["dot", "cosine", "gaussian", "jaccard"]),
    ],
)
def test_classes(expected, specs):
    assert {rw.explain(spec).to_dict()["class"] for spec in specs} == {expected}


def test_a_function_is_tested_on_the_data():
    data = random_data()["signed"]
    passing = rw.explain(lambda x, y: np.abs(x - y).sum(), data=data)
    assert passing.measure_class == "distance"
    assert {axiom["basis"] for axiom in passing.axioms.values()} == {"tested"}
    failing = rw.explain(lambda x, y: np.abs(x - y).sum() ** 3, data=data)
    example = failing.axioms["triangle"]["counterexample"]
    assert failing.measure_class == "dissimilarity"
    assert example["scores"]["xz"] > example["scores"]["xy"] + example["scores"]["yz"]
    np.testing.assert_array_equal(data[int(example["ids"]["y"])], example["y"])
    with pytest.raises(rw.InputError, match="give data"):
        rw.explain(lambda x, y: 0)
