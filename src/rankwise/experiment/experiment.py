"""The candidates of a comparison: a dataset, any systems on it, and which of them is the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.inputs import Inputs
from rankwise.compute.executor import Executor
from rankwise.data.arrays import Array
from rankwise.data.candidate import Candidate, Incumbent
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.naming import distinct_names
from rankwise.errors import InputError, Note, unknown
from rankwise.experiment.incumbent import uncompressed_original
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.measures.measure import parse_measure
from rankwise.options import settings_of
from rankwise.systems.planner import Plan
from rankwise.systems.run import open_matrices, open_runs
from rankwise.systems.specs import open_measures, uses_preset
from rankwise.systems.system import System, SystemGroup
from rankwise.systems.text_search import open_bm25, open_hybrids, open_rerankers
from rankwise.wording import counted

# Every source of systems, in the order in which candidates are listed, with the word for one of them.
SOURCES = {
    "measure": open_measures,
    "keywords": open_bm25,
    "run": open_runs,
    "matrix": open_matrices,
}
# These come after them, and each builds on all systems before it.
WRAPPERS = {
    "hybrid": open_hybrids,
    "reranked": open_rerankers,
}


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    systems: Sequence[System]
    baseline: int = 0
    noun: str = "candidates"
    description: str = ""
    """What was read as what."""
    notes: tuple[Note, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    as_given: Mapping[str, Any] = field(default_factory=dict)
    incumbent: Incumbent | None = None

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return tuple(system.candidate for system in self.systems)

    @property
    def names(self) -> list[str]:
        return [system.name for system in self.systems]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.systems, self.dataset.n_queries, self.dataset.same_id_items)

    def answered_by(self, *places: int) -> Array:
        """For each query: whether any of these systems may have results for it."""
        answered = np.zeros(self.dataset.n_queries, dtype=bool)
        for system in (self.systems[at] for at in places):
            answered |= True if system.answered is None else system.answered
        return answered

    def sampled(self, size: int, seed: int) -> "Experiment":
        sample = self.dataset.sampled(size, seed)
        return Experiment(sample, [system.on_sample(sample) for system in self.systems], self.baseline)


def open_experiment(inputs: Inputs, executor: Executor) -> Experiment:
    dataset = open_dataset(inputs, executor)
    groups = {word: group for word, source in SOURCES.items() if (group := source(dataset, inputs)).systems}
    systems = _named_apart(groups)
    if inputs.queries.ignore_identical_ids and dataset.query_items is None:
        dataset.same_id_items = dataset.item_ids.codes(dataset.query_ids.texts())
    for word, wrapper in WRAPPERS.items():
        if (group := wrapper(dataset, inputs, systems)).systems:
            groups[word] = group
            systems = list(group.systems) if inputs.wraps_in_place else _named_apart(groups)
    refuse_past(MAX_MEASURES, len(systems), "candidates", "One analysis")
    baseline = _baseline(inputs, systems, dataset.default_measure)
    truth = inputs.truth
    settings = settings_of(inputs.candidates, inputs.queries, inputs.reading, data=inputs.data)
    settings |= settings_of(inputs.models, inputs.text_search)
    settings |= settings_of(labels=truth.labels, query_labels=truth.query_labels, seed=inputs.seed)
    for group in groups.values():
        settings |= group.settings
    return Experiment(
        dataset,
        systems,
        baseline,
        noun=next(iter(groups.values())).noun if len(groups) == 1 else "candidates",
        description=_description(dataset, list(groups.values())),
        notes=tuple(
            dict.fromkeys([*dataset.notes, *(note for each in groups.values() for note in each.notes)])
        ),
        settings={**settings, "baseline": systems[baseline].name},
        as_given=_as_given(inputs, dataset),
        incumbent=_incumbent(inputs, dataset, systems, baseline),
    )


def _as_given(inputs: Inputs, dataset: Dataset) -> dict[str, Any]:
    options = inputs.candidates
    if options.baseline is not None:
        return {}
    if options.preset is None and not uses_preset(inputs, dataset):
        return {"baseline": None}
    return settings_of(baseline=None, measures=options.measures, preset=options.preset)


def _incumbent(
    inputs: Inputs, dataset: Dataset, systems: Sequence[System], baseline: int
) -> Incumbent | None:
    original = uncompressed_original(systems)
    if inputs.candidates.baseline is not None:
        return Incumbent(baseline, "original" if original == baseline else "named")
    if original is not None:
        return Incumbent(original, "original")
    is_usual = any(spec in systems[baseline].aliases for spec in (dataset.default_measure, "cosine"))
    return Incumbent(baseline, "preset") if is_usual and uses_preset(inputs, dataset) else None


def _named_apart(groups: Mapping[str, SystemGroup]) -> list[System]:
    """The run in cosine.run, beside the measure cosine, is "cosine (run)"."""
    systems: dict[str, System] = {}
    for word, group in groups.items():
        for system in group.systems:
            while system.name in systems:
                system.candidate = replace(system.candidate, name=f"{system.name} ({word})")
            systems[system.name] = system
    return list(systems.values())


def _baseline(inputs: Inputs, systems: Sequence[System], default: str) -> int:
    options = inputs.candidates
    names = [system.name for system in systems]
    if options.baseline is None:
        is_preset = options.preset is not None or options.measures is None
        specs = (default, "cosine") if is_preset else ()
        return next((at for spec in specs for at, each in enumerate(systems) if spec in each.aliases), 0)
    for spelling in _spellings(options.baseline):
        if spelling in names:
            return names.index(spelling)
        for at, system in enumerate(systems):
            if spelling in system.aliases:
                return at
    raise unknown("baseline", str(options.baseline), names)


def _spellings(wanted: Any) -> Iterator[Any]:
    """As it is, as a spec, and as a path."""
    yield wanted
    with suppress(InputError):
        yield parse_measure(wanted).name
    yield from (Path(str(wanted)), Path(str(wanted)).name, *distinct_names([str(wanted)], ""))


def _description(dataset: Dataset, groups: Sequence[SystemGroup]) -> str:
    given = [group.description for group in groups if group.description]
    if dataset.description:
        return "; ".join([dataset.description, *given])
    sizes = f"{counted(dataset.n_queries, 'query', 'queries')}, {counted(dataset.n_items, 'item')}"
    return f"{' and '.join(given)}: {sizes}"
