"""Turns specs into systems: exact search, an engine's index, and rescoring on top of either."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from rankwise.data.candidate import Cost
from rankwise.dataset.dataset import Model
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import ExactForms, LibraryForms
from rankwise.errors import Note
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted
from rankwise.systems.built_index import BuiltIndex, split_settings
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.index import IndexSystem, SearchSettings
from rankwise.systems.rescore import RescoredSystem
from rankwise.systems.system import System


def systems_of(
    model: Model, measures: Mapping[str, Measure], seed: int, depth: int = 10, threads: int | None = None
) -> tuple[list[System], list[Note]]:
    """Returns a system for each name, and the notes from fitting. A shared stage is fitted once.

    `depth` and `threads` are for engines' forms: the results that a search asks for, and what it may use.
    """
    stages = {
        name: (one.rescore.first_stage, one.rescore.by) if one.rescore else (one,)
        for name, one in measures.items()
    }
    distinct = {_identity(stage): stage for each in stages.values() for stage in each}
    exact = [exact_part(stage) for stage in distinct.values()]
    fitted = dict(zip(distinct, fit_measures(exact, model.items, seed), strict=True))
    built: dict[Hashable, BuiltIndex] = {}
    searches: dict[Hashable, IndexSystem] = {}

    def first_stage(stage: Measure, name: str, k: int) -> System:
        if stage.form is None or not isinstance(FORMS[stage.form.engine], LibraryForms):
            return exact_system(name, stage, model, fitted[_identity(stage)])
        build_settings, settings = split_settings(stage.form)
        # Specs that differ only in the values of their search settings share one build.
        key = _identity(exact_part(stage)), stage.form.engine, tuple(build_settings.items()), tuple(settings)
        if key not in built:
            built[key] = BuiltIndex(stage, model, fitted[_identity(stage)], seed, threads)
        system = IndexSystem(name, built[key], k, SearchSettings(settings), stage)
        # The planner searches once for all that hold the same system.
        return searches.setdefault((key, name, None if built[key].is_exhaustive else k), system)

    systems: list[System] = []
    for name, measure in measures.items():
        if rescore := measure.rescore:
            stage = first_stage(rescore.first_stage, rescore.first_stage.name, rescore.depth)
            by = ExactSystem(name, model, fitted[_identity(rescore.by)])
            systems.append(RescoredSystem(name, stage, rescore.depth, by, measure))
        else:
            systems.append(first_stage(measure, name, depth))
    return systems, [note for each in fitted.values() for note in each.notes]


def _identity(measure: Measure) -> Hashable:
    """Returns a key that tells measures apart. A name cannot, since users may give a measure any name."""
    steps = tuple(step.name for step in measure.steps)
    return measure.name, id(measure.row or measure.function), repr(measure.values), steps, measure.form


def exact_part(measure: Measure) -> Measure:
    """What is fitted for a spec: all of it, or what comes before an engine's library takes over."""
    forms = FORMS[measure.form.engine] if measure.form else None
    return forms.as_measure(measure) if isinstance(forms, ExactForms) else replace(measure, form=None)


def exact_system(name: str, measure: Measure, model: Model, fitted: Fitted) -> ExactSystem:
    """Returns exact search under a measure. If that stands for an engine's form, it has the form's cost."""
    system = ExactSystem(name, model, fitted)
    if measure.form and isinstance(forms := FORMS[measure.form.engine], ExactForms):
        cost = Cost(forms.bytes(measure.form, fitted.given_space.dim), disk_bytes=0)
        system.candidate = replace(system.candidate, cost=cost)
        system.measure = measure
    return system
