from functools import cache
from itertools import combinations

import numpy as np
import pytest

import rankwise as rw
from rankwise.data.rows import ArrayRows
from rankwise.measures import bases
from rankwise.measures.catalogue import CATALOGUE
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import parse_measure
from rankwise.measures.row import Row
from rankwise.storage import save_model
from rankwise.theory.evidence import Evidence
from rankwise.theory.proofs import prove
from tests.commands.explain.samples import SPECS, as_closeness, random_data, within_domain

DATA = random_data()
PROOFS = {pair: prove(*map(parse_measure, pair)) for pair in combinations(SPECS, 2)}


@cache
def closeness(spec, kind):
    return as_closeness(spec, rw.scores(spec, DATA[kind][:6], DATA[kind][6:]))


@cache
def fitted(spec, kind):
    return fit_measures([parse_measure(spec)], ArrayRows(DATA[kind][6:], kind))[0]


def without_rounding(values):
    """Each score's rank, with scores that differ only in their last bits as one."""
    ordered = np.sort(values)
    steps = np.diff(ordered) > 1e-11 * np.maximum(np.abs(ordered[1:]), np.abs(ordered[:-1])) + 1e-15
    return np.concatenate([[0], np.cumsum(steps)])[np.searchsorted(ordered, values)]


def degrees(first, second, kind):
    rows = zip(closeness(first, kind), closeness(second, kind), strict=True)
    return {rw.degree(without_rounding(a), without_rounding(b)) for a, b in rows}


def assert_real(result):
    example = result.counterexample
    items = [example.a, example.b] if example.collection is None else example.collection
    np.testing.assert_array_equal(items[1], example.b)
    scores = [rw.scores(spec, [example.query], items)[0, :2] for spec in result.measures]
    np.testing.assert_array_equal(scores, example.scores)
    orders = [np.sign(np.diff(as_closeness(*each))) for each in zip(result.measures, scores, strict=True)]
    assert orders[0] != orders[1]


def test_every_proved_pair_has_degree_1_wherever_its_condition_holds():
    evidence = {
        kind: Evidence(ArrayRows(data[6:], kind), ArrayRows(data[:6], kind)) for kind, data in DATA.items()
    }
    for pair, proof in PROOFS.items():
        if proof:
            kinds = [kind for kind in DATA if all(within_domain(spec, DATA[kind]) for spec in pair)]
            kinds = [
                kind for kind in kinds if evidence[kind].holds(proof, [fitted(one, kind) for one in pair])
            ]
            assert kinds, pair
            for kind in kinds:
                assert degrees(*pair, kind) == {1}, (pair, kind)


def test_every_other_pair_of_rows_has_a_real_counterexample():
    for pair, proof in PROOFS.items():
        anchored = pair[0] in ("l2", "dot", "cosine", "jaccard") or set(pair) <= set(CATALOGUE)
        if not anchored or (proof and not proof.conditions):
            continue
        result = rw.explain(*pair)
        assert result.relation == ("conditional" if proof else "different"), pair
        if result.counterexample:
            assert_real(result)
        else:  # The condition is one measure's whole domain.
            assert result.condition == "all values are 0 or 1", pair
            assert not all(within_domain(spec, DATA["positive"]) for spec in pair)


@pytest.mark.parametrize(
    "members",
    [
        ("l2", "sqeuclidean", "gaussian(sigma=1)", "gaussian(sigma=10)", "minkowski(p=2)", "l2@center"),
        ("l1", "laplacian(sigma=1)", "laplacian"),
        ("dot", "poly(degree=3,offset=1)", "poly(degree=5,offset=-2)"),
        ("cosine", "angular", "npoly(degree=3,offset=0)", "l2@unit", "dot@unit", "cosine@unit"),
        ("npoly(degree=3,offset=2)", "npoly(degree=5,offset=2)"),
        ("poly(degree=2,offset=1)", "poly(degree=4,offset=1)"),
        ("jaccard", "dice", "sokal_sneath"),
        ("hamming", "matching", "rogers_tanimoto"),
        ("hamming@binary", "l2@binary", "l1@binary"),
        ("l2@dims(3)@int8", "gaussian@dims(3)@int8"),
    ],
)
def test_known_classes(members):
    assert {rw.explain(*pair).relation for pair in combinations(members, 2)} == {"always"}


@pytest.mark.parametrize(
    ("first", "second", "condition"),
    [
        ("poly(degree=2,offset=1)", "dot", "<x,y> + 1 ≥ 0 throughout"),
        ("dot", "cosine", "all vectors have one length"),
        ("gaussian", "poly", "all vectors have one length"),
        ("npoly(degree=3,offset=1)", "cosine", "all vectors have one length"),
        ("l2@dims(2)", "cosine@dims(2)", "all vectors have one length after @dims(2)"),
        ("l2@unit@int8", "cosine@unit@int8", "all vectors have one length after @unit@int8"),
        ("l1", "l2", "all values are 0 or 1"),
        ("l2", "hamming", "all values are 0 or 1"),
        ("intersection", "l1", "all rows have one sum"),
    ],
)
def test_known_conditions(first, second, condition):
    for pair in ((first, second), (second, first)):
        result = rw.explain(*pair)
        assert (result.relation, result.condition, result.holds) == ("conditional", condition, None)
        assert_real(result)


@pytest.mark.parametrize(
    ("first", "second", "link"),
    [
        ("l2", "gaussian(sigma=3)", "l2 = √sqeuclidean and gaussian(sigma=3) = exp(−sqeuclidean / (2·3²))"),
        ("cosine", "l2", "l2 = √(2r²·(1 − cosine)), with r the common length"),
        ("cosine", "l2@unit", "l2@unit = √(2·(1 − cosine))"),
        ("poly(offset=-1)", "dot", "poly(degree=3,offset=-1) = (dot − 1)^3"),
        ("dice@binary", "jaccard@binary", "dice@binary = 2·t / (1 + t), with t = jaccard@binary"),
    ],
)
def test_links(first, second, link):
    assert rw.explain(first, second).link == link


def test_a_condition_too_costly_to_check_is_left_open(monkeypatch):
    monkeypatch.setattr("rankwise.theory.evidence._MOST_PRODUCTS", 1)
    data = np.random.default_rng(0).uniform((-1, 5), (1, 6), (3000, 2))
    assert rw.explain("poly(degree=2)", "dot", data=data).holds is None
    assert rw.explain("poly(degree=2,offset=40)", "dot", data=data).holds is True


def test_an_even_degree_folds_the_order_of_dot():
    items = [[-4], [0], [1]]
    assert rw.scores("poly(degree=2,offset=1)", [[1]], items).tolist() == [[9, 1, 4]]
    assert rw.explain("poly(degree=2)", "dot", data=items, queries=[[1]]).holds is False
    assert rw.explain("poly(degree=2)", "dot", data=[[-1], [0], [1]], queries=[[1]]).holds is True


@pytest.mark.parametrize(
    "pair",
    [
        ("cosine", "cosine@dims(128)"),
        ("cosine@dims(64)", "cosine@dims(128)"),
        ("l2", "l2@pca(16)"),
        ("cosine", "cosine@int8"),
        ("cosine", "cosine@float16"),
        ("l2", "l2@float16"),
        ("cosine", "hamming@binary"),
        ("gaussian(sigma=0.001)", "chebyshev"),
        ("gaussian(sigma=1e6)", "chebyshev"),
        ("mahalanobis", "mahalanobis(shrinkage=0.5)"),
        ("hausdorff", "hausdorff(align=translation)"),
        ("hausdorff(align=rigid)", "hausdorff(align=translation)"),
    ],
)
def test_steps_and_parameters_that_change_the_order(pair):
    result = rw.explain(*pair)
    assert result.relation == "different"
    assert_real(result)


def test_a_learned_measure_gets_an_example_of_its_own_width(tmp_path):
    save_model(tmp_path / "m.npz", "learn", {"W": np.random.default_rng(0).normal(size=(2, 5))})
    spec = f'learned(path="{tmp_path / "m.npz"}")'
    assert_real(rw.explain(spec, "l2"))
    assert rw.explain(spec).axioms["triangle"]["holds"]


@pytest.mark.parametrize(
    "pair", [("l2", lambda x, y: 0), ("hausdorff", "l2"), ("l2@dims(4)@dims(2)", "l2@dims(2)")]
)
def test_no_proof_and_no_example_is_unknown(pair):
    result = rw.explain(*pair)
    assert (result.relation, result.counterexample) == ("unknown", None)


def test_one_new_row_is_enough_for_its_proofs(monkeypatch):
    cauchy = Row(
        name="cauchy",
        formula="1 / (1 + ‖x−y‖²)",
        link_falls=True,
        base=bases.SQUARED_L2,
        link=lambda squared, _: 1 / (1 + squared),
        link_formula="1 / (1 + t)",
    )
    monkeypatch.setitem(CATALOGUE, "cauchy", cauchy)
    result = rw.explain("cauchy", "l2", at=0.2)
    assert (result.relation, result.threshold) == ("always", 2)
    assert result.link == "cauchy = 1 / (1 + sqeuclidean) and l2 = √sqeuclidean"
    assert rw.explain("cauchy", "dot").relation == "conditional"
    assert rw.explain("cauchy").to_dict()["engines"]["pgvector"]["name"] == "<->"
