"""What `compare` and `evaluate` both conclude from each candidate's lists beside the baseline's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rankwise.analyses import advice
from rankwise.analyses.agreement.reducers import ListCounts
from rankwise.analyses.theory.evidence import Evidence
from rankwise.analyses.theory.proofs import prove
from rankwise.data.arrays import Floats, Ints
from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.rankers.dataset import Dataset, Model
from rankwise.rankers.lineup import Lineup
from rankwise.stats.bounds import rounded_up
from rankwise.stats.query_sample import QuerySample
from rankwise.stats.verdicts import DegreeVerdict, judge_agreement
from rankwise.wording import counted, listed

# A condition that would need a longer look than this is left unproved.
_MOST_VALUES_READ = 1 << 24
# Unrelated search systems share far more of their results than this.
_LEAST_OVERLAP = 0.02


class Proofs:
    """Which candidates are equivalent. Theory speaks only of exact searches, and only within one model."""

    def __init__(self, lineup: Lineup) -> None:
        self._rankers = lineup.rankers
        self.evidence = {model: _evidence(lineup.dataset, model) for model in lineup.dataset.models}
        self.are_equivalent = cache(self._are_equivalent)

    def _are_equivalent(self, a: int, b: int) -> bool:
        one, other = self._rankers[a].exact, self._rankers[b].exact
        if not (one and other and one.model is other.model):
            return False
        proof = prove(one.fitted.measure, other.fitted.measure)
        return proof is not None and self.evidence[one.model].holds(proof, [one.fitted, other.fitted])


def _evidence(dataset: Dataset, model: Model) -> Evidence:
    profile = dataset.profile if model is dataset.models[0] else None
    norms = profile.norms if profile and len(profile.norms) == model.items.n else None
    return Evidence(model.items, model.queries, most_values=_MOST_VALUES_READ, norms=norms)


def judge_degrees(
    lineup: Lineup,
    values: Floats,
    sample: QuerySample,
    proofs: Proofs,
    threshold: float,
    seed: int,
    sampling_error: Floats | float = 0.0,
    queries: Ints | None = None,
) -> list[DegreeVerdict]:
    """`values` are with the baseline, as queries × (degree, overlap) × candidates.

    `queries` are their codes, unless they are all of the dataset's.
    """
    degrees, overlaps, baseline = values[:, 0], values[:, 1], lineup.baseline
    never_differ = (degrees == 1).all(axis=0).tolist()
    certain = [
        same and (at == baseline or proofs.are_equivalent(baseline, at))
        for at, same in enumerate(never_differ)
    ]

    def judged(rows: Ints) -> list[DegreeVerdict]:
        given = degrees[rows], overlaps[rows], lineup.candidates, np.array(certain), sample.take(rows)
        return judge_agreement(*given, threshold, seed, sampling_error)

    verdicts, codes = judged(np.arange(len(values))), slice(None) if queries is None else queries
    for at, verdict in enumerate(verdicts):
        # Two runs that lack a query have degree 1 there, which is no evidence that they are the same.
        rows = np.flatnonzero(lineup.answered_by(baseline, at)[codes])
        if verdict.verdict == "same" and not certain[at] and len(rows) < len(values):
            shown = judged(rows)[at] if len(rows) else DegreeVerdict(at_least=0.0)
            if shown.verdict != "same":
                needed = shown.queries_needed
                if needed and not sample.n_drawn:
                    needed = rounded_up(needed * len(values) / len(rows))
                verdicts[at] = replace(
                    verdict, verdict="undecided", at_least=shown.at_least, queries_needed=needed
                )
    return verdicts


def list_notes(lineup: Lineup, counts: ListCounts | None, degrees: Sequence[DegreeVerdict]) -> Iterator[Note]:
    dataset, sample = lineup.dataset, lineup.dataset.query_sample
    yield from advice.rescoring_notes(lineup.candidates, dataset.n_items)
    yield from _idealised_steps(lineup)
    if sample.n_distinct < dataset.n_queries:
        yield Note(
            "duplicate_queries",
            f"Only {sample.n_distinct:,} of the {dataset.n_queries:,} queries differ from each other. Copies "
            "count once in bounds and tests, and every time in means.",
        )
    if counts:
        yield from _short_lists(lineup, counts)
        yield from _identical_ids(counts)
    if dataset.item_ids.are_row_numbers:
        yield from _disjoint_runs(lineup, degrees)


def _disjoint_runs(lineup: Lineup, degrees: Sequence[DegreeVerdict]) -> Iterator[Note]:
    base = lineup.rankers[lineup.baseline]
    overlaps = {
        ranker.name: degree.overlap
        for ranker, degree in zip(lineup.rankers, degrees, strict=True)
        if (ranker.answered is None) != (base.answered is None) and not ranker.candidate.is_random
    }
    # One measure that finds a run's results vouches for its ids, however poor the other measures are.
    is_vouched_for = base.answered is not None and any(each >= _LEAST_OVERLAP for each in overlaps.values())
    for name, overlap in overlaps.items():
        if overlap < _LEAST_OVERLAP and not (is_vouched_for or base.candidate.is_random):
            yield Note(
                DOUBTFUL_IDS,
                f"The ids probably do not match: {name} and {base.name} share almost no results, and "
                "without --ids the items are numbered from 0.",
            )


def _idealised_steps(lineup: Lineup) -> Iterator[Note]:
    steps = (step for ranker in lineup.rankers if ranker.measure for step in ranker.measure.steps)
    if names := sorted({f"@{step.name}" for step in steps if step.step.items_only}):
        yield Note(
            "idealised_steps",
            f"{listed(names)} {'are' if len(names) > 1 else 'is'} idealised, and an engine may lose more. "
            "`rankwise compress` tries the forms of FAISS, Qdrant and pgvector.",
        )


def _short_lists(lineup: Lineup, counts: ListCounts) -> Iterator[Note]:
    found = [
        f"{candidate.name} has {short:,} short and {empty:,} empty"
        for candidate, short, empty in zip(lineup.candidates, counts.short, counts.empty, strict=True)
        if (short or empty) and candidate.reaches(counts.depth)
    ]
    if found:
        yield Note(
            "short_lists",
            f"Of {counted(counts.n_lists, 'list')} of {counts.depth}, {listed(found, 3)}. Beside a longer "
            "list, a missing result costs what a wrong one does.",
        )


def _identical_ids(counts: ListCounts) -> Iterator[Note]:
    if most := int(counts.identical.max()):
        yield Note(
            "identical_ids",
            f"For {counted(most, 'query', 'queries')}, a result has the query's own id. If that is the query "
            "itself, drop it with --ignore-identical-ids, as BEIR does.",
        )
