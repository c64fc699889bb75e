"""Works out how two measures relate, from proofs, counterexamples and data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from rankwise.commands.explain import thresholds
from rankwise.commands.explain.counterexamples import (
    Counterexample,
    closeness_of,
    example_scores,
    small_counterexample,
)
from rankwise.commands.explain.pair import PairExplanation, Relation
from rankwise.commands.explain.sample import FittedData, ScoredSample, sample_pairs
from rankwise.data.rows import Subset, draw_rows
from rankwise.errors import InputError
from rankwise.measures.bases import COSINE
from rankwise.measures.fitting import score_matrix
from rankwise.measures.measure import Measure
from rankwise.measures.pairs import Pairs, Side
from rankwise.measures.scoring import BlockScorer, Vectors
from rankwise.options import AgreementOptions
from rankwise.reports.view import Plot, Series
from rankwise.theory.evidence import ConditionCheck, Evidence
from rankwise.theory.length_bound import Directions, LengthBound, differs_by_length
from rankwise.theory.offers import advise
from rankwise.theory.proofs import Condition, Proof, prove
from rankwise.wording import as_option, counted, listed


@dataclass(frozen=True, eq=False)
class PairExplainer:
    first: Measure
    second: Measure
    data: FittedData | None
    seed: int

    def explain(self, at: float | None, k: int, settings: Mapping[str, Any]) -> PairExplanation:
        proof = self._proof
        first, second = [one.row for one in (self.data.fitted if self.data else (self.first, self.second))]
        translation = None if at is None else self._translate(at)
        return PairExplanation(
            measures=(self.first.name, self.second.name),
            relation=self._relation,
            link=proof.link() if proof else None,
            condition=listed(proof.conditions) if proof and proof.conditions else None,
            holds=self._holds,
            counterexample=self._counterexample,
            translation=translation,
            length_bound=self._length_bound,
            _charts=tuple(self._charts(k)),
            _on_the_data=tuple(self._on_the_data()),
            _provisos=tuple(self._provisos()),
            _assuming=self._assuming,
            _larger_is_closer=(not first or first.larger_is_closer, not second or second.larger_is_closer),
            _advice=(advise(self.first), advise(self.second)),
            _subject=self.data.subject if self.data else "",
            notes=self.data.notes if self.data else (),
            settings=settings,
        )

    @cached_property
    def _proof(self) -> Proof | None:
        return prove(self.first, self.second)

    @property
    def _relation(self) -> Relation:
        if self._proof:
            return "conditional" if self._proof.conditions else "always"
        return "different" if self._counterexample else "unknown"

    @cached_property
    def _checks(self) -> dict[Condition, ConditionCheck]:
        if not (self.data and self._proof):
            return {}
        evidence = Evidence(self.data.items.rows, (self.data.queries or self.data.items).rows)
        needed = (*self._proof.conditions, *self._proof.fails_on_zero)
        return {condition: evidence.check(condition, self.data.fitted) for condition in needed}

    @property
    def _holds(self) -> bool | None:
        answers = {check.holds for check in self._checks.values()}
        if False in answers:
            return False
        return True if self.data and self._proof and None not in answers else None

    @cached_property
    def _sample(self) -> ScoredSample | None:
        """A scored sample of the data, or None. Scoring it also refuses data outside a measure's domain."""
        return sample_pairs(self.data, self.seed) if self.data else None

    @cached_property
    def _counterexample(self) -> Counterexample | None:
        if self._sample and not self._holds and (real := self._sample.counterexample()):
            return real
        always = self._proof is not None and not self._proof.conditions
        if always or self._holds or self.first.function or self.second.function:
            return None
        return small_counterexample((self.first, self.second), self.seed)

    def _charts(self, k: int) -> Iterator[Plot]:
        if plane := level_lines((self.first, self.second), self.seed):
            yield plane
        if self.data and self._sample:
            ids = self._counterexample.ids if self._counterexample else None
            yield from query_charts(self.data, self._sample, ids[0] if ids else None, k, self.seed)

    @cached_property
    def _length_bound(self) -> LengthBound | None:
        if not (self.data and self._sample):
            return None
        for at, (cosine, other) in enumerate(permutations(self.data.fitted)):
            if differs_by_length(other, cosine):
                sample = self._sample
                items = self.data.items.rows
                cosines = BlockScorer(sample.queries, sample.items).base(cosine)
                directions = Directions.of(
                    sample.queries.within(cosine.space).values,
                    np.where(np.isnan(sample.scores[at]), np.nan, cosines),
                )
                lengths = Evidence(items, items).lengths(items, cosine.space)
                return directions.bound(other, lengths, AgreementOptions.threshold)
        return None

    def _provisos(self) -> Iterator[str]:
        both = (self.first, self.second)
        proof = self._proof
        if proof is None:
            if self._counterexample:
                return
            if any(measure.function for measure in both):
                yield "Nothing can be proved of a function; only data can show that it differs."
            elif self.first.takes_point_sets != self.second.takes_point_sets:
                yield "One compares point sets and the other vectors, so no data suits both."
            else:
                yield "The catalogue gives no proof, and a search of small examples found no difference."
            return
        if any(condition.kind == "one_length" for condition in proof.conditions):
            yield "For search results it is enough that the items have one length; the queries need not."
        if proof.fails_on_zero:
            yield "Zero vectors are the exception, since @unit leaves them zero."
        if kernels := [measure.name for measure in both if measure.row and measure.row.median_sigma]:
            yield f"In float64, far items can underflow to 0 under {listed(kernels)}, and then tie."

    def _on_the_data(self) -> Iterator[str]:
        if self._checks and self._proof:
            telling = [check.figure for check in self._checks.values() if check.holds == self._holds]
            answer = {True: "holds", False: "does not hold", None: "holds as far as it was checked"}
            yield f"On this data it {answer[self._holds]}: {listed(telling)}."
        if self._length_bound:
            yield self._length_bound.sentence(self.first.name, self.second.name)
        if self._sample and not self._holds and not (self._counterexample and self._counterexample.ids):
            queries = counted(len(self._sample.query_ids), "query")
            items = counted(len(self._sample.item_ids), "item")
            yield f"On this data, no difference beyond rounding shows among {items} for {queries}."

    @property
    def _assuming(self) -> str:
        """The words that open the sentence on a threshold, if it rests on conditions that no data checks."""
        if self.data or not (self._proof and self._proof.conditions):
            return ""
        words = {"one_length": "all vectors have length 1", "one_sum": "all rows sum to 1"}
        kinds = [condition.kind for condition in self._proof.conditions]
        if kinds == ["one_length"]:
            return "On unit vectors, "
        return f"When {listed([words.get(one.kind, one) for one in self._proof.conditions])}, "

    def _translate(self, at: float) -> thresholds.Translation:
        sizes = [check.size for one, check in self._checks.items() if one.kind in ("one_length", "one_sum")]
        if self._sample and not (self._holds and None not in sizes):
            return thresholds.quantile_threshold(self._sample, at)
        if self._proof is None:
            raise InputError(
                f"No function links {self.first.name} and {self.second.name}, so {as_option('at')} needs "
                f"{as_option('data')}, on which it matches their quantiles."
            )
        values = [one.values for one in (self.data.fitted if self.data else (self.first, self.second))]
        return thresholds.exact_threshold(self._proof, at, values, next(filter(None, sizes), 1.0))


_QUERY = np.array([[2.0, 1.25]])
_THROUGH = np.array([[2.15, 1.75], [1.7, 2.3], [1.05, 2.85]])
_BREAK = np.full((1, 2), np.nan)
_SIDE = 4.0
_STEPS = 81


def level_lines(measures: Sequence[Measure], seed: int) -> Plot | None:
    """A plot of both measures' contours around a query. None unless both are defined on the plane."""
    from contourpy import contour_generator

    if any(one.row is None or one.row.name == "random" or one.takes_point_sets for one in measures):
        return None
    axis = np.linspace(_SIDE / 1000, _SIDE, _STEPS)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    scores = example_scores(measures, _QUERY, np.concatenate([_THROUGH, grid]), seed)
    if scores is None:
        return None
    series = []
    for measure, (values,) in zip(measures, scores, strict=True):
        levels, heights = np.split(values, [len(_THROUGH)])
        contours = contour_generator(axis, axis, heights.reshape(_STEPS, _STEPS), line_type="Separate")
        lines = [np.asarray(line) for level in np.unique(levels) for line in contours.lines(level)]
        if not lines:
            return None
        x, y = np.vstack([part for line in lines for part in (line, _BREAK)]).T
        series.append(Series(label=measure.name, x=x, y=y))
    return Plot(
        name="level_lines",
        title="Level lines around a query",
        caption="A measure scores all points on one of its lines alike. Both measures' lines pass through "
        "the same three items; where they cross, the two order some points differently. Whatever a measure "
        "fits, it fits here on the whole square.",
        series=[
            *series,
            Series(label="the query", x=_QUERY[:, 0], y=_QUERY[:, 1], style="points"),
            Series(label="three items", x=_THROUGH[:, 0], y=_THROUGH[:, 1], style="points"),
        ],
        x_label="first coordinate",
        y_label="second coordinate",
        x_limits=(0, _SIDE),
        y_limits=(0, _SIDE),
        square=True,
    )


_MOST_OTHERS = 800


def query_charts(
    data: FittedData, sample: ScoredSample, query_id: str | None, k: int, seed: int
) -> Iterator[Plot]:
    """Scatter plots of the items for the sampled query with this id, or else for the first."""
    at = sample.query_ids.index(query_id) if query_id else 0
    row = sample.queries.rows[at]
    items = data.items.rows
    first, second = (one.name for one in data.fitted)
    if items.are_point_sets:  # Too costly to score them all.
        rows = sample.items.rows
        scores = [values[at] for values in sample.scores]
    else:
        query_rows = Subset(sample.queries.source, np.array([row]))
        rows = np.arange(items.n)
        scores = [score_matrix(one, query_rows, items)[0] for one in data.fitted]
    others = (rows != row) | (data.queries is not None)
    rows = rows[others]
    scores = [values[others] for values in scores]
    k = min(k, len(rows))
    a, b = (values >= np.partition(values, -k)[-k] for values in closeness_of(data.fitted, scores))
    parts = {
        "in neither": ~(a | b),
        f"in the top {k} of both": a & b,
        f"only in that of {first}": a & ~b,
        f"only in that of {second}": b & ~a,
    }
    shown = {
        label: np.flatnonzero(part)[draw_rows(int(part.sum()), _MOST_OTHERS, seed)]
        for label, part in parts.items()
        if part.any()
    }
    n_shown = sum(map(len, shown.values()))
    scope = f"For the query {sample.query_ids[at]}"
    if n_shown < items.n - 1:
        scope += f", with {n_shown:,} of the {items.n:,} items"
    if not items.are_point_sets:
        raw = data.fitted[0].space.chain()[0]
        query = sample.queries.part(at, at + 1).within(raw)
        yield Plot(
            name="length_and_angle",
            title="The items by length and angle to a query",
            caption=f"{scope}. The query's length is {query.lengths()[0]:.4g}. Cosine sees only the "
            "angle; dot favours long items, and l2 those about as long as the query's projection on them.",
            series=[
                _by_angle(label, query, Vectors.of(items, rows[places]).within(raw))
                for label, places in shown.items()
            ],
            x_label="angle to the query, in degrees",
            y_label="length",
        )
    yield Plot(
        name="scores",
        title="One score against the other",
        caption=f"{scope}. Where the measures agree, the points lie on one curve that never turns back.",
        series=[
            Series(label=label, x=scores[0][places], y=scores[1][places], style="points")
            for label, places in shown.items()
        ],
        x_label=first,
        y_label=second,
    )


def _by_angle(label: str, query: Side, items: Side) -> Series:
    """The items as points by angle to the query and length. A zero vector stands at 90°."""
    lengths = items.lengths()
    cosines = COSINE.compute(Pairs(query, items), 0.0)[0]
    return Series(label=label, x=np.degrees(np.arccos(cosines)), y=lengths, style="points")
