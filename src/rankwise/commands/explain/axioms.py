"""Which axioms a measure obeys: as its row declares, or as a search for a counterexample finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rankwise.commands.explain.counterexamples import complexity, example_pools, example_scores
from rankwise.commands.explain.sample import ScoredSample
from rankwise.data.arrays import Array, Floats
from rankwise.measures.measure import Measure, parse_measure
from rankwise.measures.row import DISTANCE, QUASI_DISTANCE, Axioms
from rankwise.theory.proofs import INJECTIVE_STEPS, prove

MOST_ITEMS = 64
"""Every triple of so many items is tested."""


@dataclass(frozen=True)
class Axiom:
    name: str
    statement: str
    excess: Callable[[Floats, Array], Floats]
    """From the scores and which items differ: by how much each x, (x, y) or (x, y, z) breaks it."""
    shown: tuple[str, ...]
    """The pairs whose scores show a violation."""


_SYMMETRY = Axiom("symmetry", "the same both ways", lambda s, _: np.abs(s - s.T), ("xy", "yx"))
OF_DISTANCES = (
    Axiom("identity", "0 from an item to itself", lambda d, _: np.abs(np.diag(d)), ("xx",)),
    Axiom(
        "separation",
        "0 only between equal items",
        lambda d, differ: np.where(differ & (np.abs(d) <= 1e-14 * np.abs(d).max()), np.inf, 0),
        ("xy",),
    ),
    _SYMMETRY,
    Axiom(
        "triangle",
        "d(x,z) ≤ d(x,y) + d(y,z)",
        lambda d, _: d[:, None, :] - d[:, :, None] - d[None],
        ("xz", "xy", "yz"),
    ),
)
OF_SIMILARITIES = (
    _SYMMETRY,
    Axiom("maximality", "nothing is closer to x than x", lambda s, _: s - np.diag(s)[:, None], ("xy", "xx")),
    Axiom(
        "min_transitivity",
        "s(x,z) ≥ min(s(x,y), s(y,z))",
        lambda s, _: np.minimum(s[:, :, None], s[None]) - s[:, None, :],
        ("xz", "xy", "yz"),
    ),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Violation:
    items: dict[str, Array]
    """x, and y and z where the axiom speaks of them."""
    scores: dict[str, float]
    """By pair, such as "xy"."""
    ids: dict[str, str] | None = None
    collection: Array | None = None
    """What the measure was fitted on, where that matters."""

    @property
    def fields(self) -> dict[str, object]:
        return {**self.items, "scores": self.scores, "ids": self.ids, "collection": self.collection}


@dataclass(frozen=True)
class AxiomStatus:
    """Whether one axiom holds. It has the axiom's words but not its function, so that results pickle."""

    name: str
    statement: str
    holds: bool | None
    basis: Literal["proved", "counterexample", "tested"]
    violation: Violation | None = None


def declared_axioms(measure: Measure) -> Axioms:
    """The axioms that the catalogue declares of the measure and that its steps preserve."""
    if measure.row is None or any(step.step.items_only for step in measure.steps):
        return frozenset()
    axioms = measure.row.axioms_with(measure.values)
    if any(step.step.name not in INJECTIVE_STEPS for step in measure.steps):
        axioms -= {"separation"}
    # Maximality is a matter of order alone, so it passes to whatever always gives cosine's.
    proof = prove(measure, replace(parse_measure("cosine"), steps=measure.steps))
    like_cosine = proof and not proof.conditions and measure.row.larger_is_closer
    return axioms | {"maximality"} if like_cosine else axioms


def check_axioms(
    measure: Measure, larger_is_closer: bool, sample: ScoredSample | None, seed: int
) -> Iterator[AxiomStatus]:
    """The status of each axiom for this measure. A user's function is tested on the sample alone."""
    for axiom in OF_SIMILARITIES if larger_is_closer else OF_DISTANCES:
        if axiom.name in declared_axioms(measure):
            yield AxiomStatus(axiom.name, axiom.statement, True, "proved")
            continue
        violation = (
            find_violation(axiom, sample.items.raw, sample.scores[0], sample.item_ids) if sample else None
        )
        if violation is None and measure.row:
            violation = _small_violation(axiom, measure, seed)
        if violation:
            yield AxiomStatus(axiom.name, axiom.statement, False, "counterexample", violation)
        else:
            yield AxiomStatus(axiom.name, axiom.statement, True if measure.function else None, "tested")


def class_of(held: Axioms, larger_is_closer: bool) -> str:
    if larger_is_closer:
        return "similarity"
    return "distance" if held >= DISTANCE else "quasi-distance" if held >= QUASI_DISTANCE else "dissimilarity"


def find_violation(
    axiom: Axiom, items: Array, scores: Floats, ids: list[str] | None = None
) -> Violation | None:
    """The simplest violation among `items`, if any. `scores` is of shape (items, items)."""
    with np.errstate(all="ignore"):
        # The margin is wide because a root or an arccos near 0 keeps only half of the digits.
        broken = np.argwhere(axiom.excess(scores, _differ(items)) > 1e-6 * np.abs(scores).max())
    if not len(broken):
        return None
    costs = complexity(items)[broken].sum(axis=1) + np.where(broken[:, 0] == broken[:, -1], 3, 0)
    simplest = broken[costs.argmin()]
    rows = dict(zip("xyz", simplest.tolist(), strict=False))
    return Violation(
        items={letter: items[row] for letter, row in rows.items()},
        scores={pair: float(scores[rows[pair[0]], rows[pair[1]]]) for pair in axiom.shown},
        ids={letter: ids[row] for letter, row in rows.items()} if ids else None,
    )


def _differ(items: Array) -> Array:
    """For each pair of items, whether they differ. The order of a point set's points does not count."""
    forms = [(np.unique(item, axis=0) if item.ndim == 2 else item) + 0.0 for item in items]
    codes = np.unique([hash(form.tobytes()) for form in forms], return_inverse=True)[1]
    return np.asarray(codes[:, None] != codes)


def _small_violation(axiom: Axiom, measure: Measure, seed: int) -> Violation | None:
    for pool in example_pools([measure]):
        scored = example_scores([measure], pool[:MOST_ITEMS], pool, seed)
        violation = scored and find_violation(axiom, pool[:MOST_ITEMS], scored[0][:, :MOST_ITEMS])
        if violation:
            alone = _needs_no_other_items(violation, measure, seed)
            return violation if alone else replace(violation, collection=pool)
    return None


def _needs_no_other_items(violation: Violation, measure: Measure, seed: int) -> bool:
    """Whether the violation's items get the same scores when they are the whole collection."""
    if measure.takes_point_sets:
        return True
    items = np.array(list(violation.items.values()))
    again = example_scores([measure], items, items, seed)
    return again is not None and all(
        again[0]["xyz".index(pair[0]), "xyz".index(pair[1])] == score
        for pair, score in violation.scores.items()
    )
