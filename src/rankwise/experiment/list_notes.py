"""The notes that `compare` and `evaluate` both give on the candidates and their lists."""

from collections.abc import Iterator, Sequence

from rankwise.errors import DOUBTFUL_IDS, Note
from rankwise.experiment.agreement.reducers import ListCounts
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.recommendation import rescoring_notes
from rankwise.experiment.verdicts import DegreeVerdict
from rankwise.wording import as_option, counted, listed, listed_with

# Unrelated search systems share far more of their results than this.
_LEAST_OVERLAP = 0.02


def list_notes(
    experiment: Experiment, counts: ListCounts | None, degrees: Sequence[DegreeVerdict]
) -> Iterator[Note]:
    dataset = experiment.dataset
    sample = experiment.dataset.query_sample
    yield from rescoring_notes(experiment.candidates, dataset.n_items)
    yield from _idealised_steps(experiment)
    if sample.n_distinct < dataset.n_queries:
        yield Note(
            "duplicate_queries",
            f"Only {sample.n_distinct:,} of the {dataset.n_queries:,} queries differ from each other. Copies "
            "count once in bounds and tests, and every time in means.",
        )
    if counts:
        yield from _short_lists(experiment, counts)
        yield from _identical_ids(counts)
    if dataset.models and dataset.query_items is not None:
        # Lists of unrelated queries share as much as chance gives, which is more in a small collection.
        least = max(_LEAST_OVERLAP, min(0.25, 3 * 10 / dataset.n_items))
        cause = (
            f"the run's queries were taken to be the items with the "
            f"same ids. Give them with {as_option('queries')}"
        )
        hint = f", or the items' ids with {as_option('ids')}" if dataset.item_ids.are_row_numbers else ""
        yield from _disjoint_runs(experiment, degrees, least, cause + hint)
    elif dataset.item_ids.are_row_numbers:
        yield from _disjoint_runs(
            experiment, degrees, _LEAST_OVERLAP, f"without {as_option('ids')} the items are numbered from 0"
        )


def _disjoint_runs(
    experiment: Experiment, degrees: Sequence[DegreeVerdict], least: float, cause: str
) -> Iterator[Note]:
    base = experiment.systems[experiment.baseline]
    overlaps = {
        system.name: degree.overlap
        for system, degree in zip(experiment.systems, degrees, strict=True)
        if (system.answered is None) != (base.answered is None) and not system.candidate.is_random
    }
    # One measure that finds a run's results vouches for its ids, however poor the other measures are.
    is_vouched_for = base.answered is not None and any(each >= least for each in overlaps.values())
    for name, overlap in overlaps.items():
        if overlap < least and not (is_vouched_for or base.candidate.is_random):
            yield Note(
                DOUBTFUL_IDS,
                f"The ids probably do not match: {name} and {base.name} share almost no results, "
                f"and {cause}.",
            )


def _idealised_steps(experiment: Experiment) -> Iterator[Note]:
    steps = (step for system in experiment.systems if system.measure for step in system.measure.steps)
    if names := sorted({f"@{step.name}" for step in steps if step.step.items_only}):
        yield Note(
            "idealised_steps",
            f"{listed_with(names, 'is', 'are')} idealised, and an engine may lose more. "
            "`rankwise compress` tries the forms of FAISS, Qdrant and pgvector.",
        )


def _short_lists(experiment: Experiment, counts: ListCounts) -> Iterator[Note]:
    found = [
        f"{candidate.name} has {short:,} short and {empty:,} empty"
        for candidate, short, empty in zip(experiment.candidates, counts.short, counts.empty, strict=True)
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
            f"For {counted(most, 'query')}, a result has the query's own id. If that is the query "
            f"itself, drop it with {as_option('ignore_identical_ids', True)}, as BEIR does.",
        )
