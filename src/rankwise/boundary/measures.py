"""Picks the measures that the options ask for, and makes a system of each for every model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rankwise.boundary.inputs import Inputs, SystemGroup
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.measures.catalogue import preset_specs
from rankwise.measures.measure import Measure, parse_measure
from rankwise.systems.specs import systems_of
from rankwise.wording import listed


def open_measures(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    models = dataset.models
    measures = _measures(inputs, dataset) if models else []
    refuse_past(MAX_MEASURES, len(measures) * len(models), "measures", "One analysis")
    systems = []
    notes = _repeated(inputs.measures)
    for model in models:
        if model.own_measure and not (inputs.measures or inputs.candidates.preset) and len(measures) == 1:
            measures = [parse_measure(model.own_measure)]
        names = [measure.name for measure in measures]
        if len(models) > 1 or (model.own_measure and len(names) == 1):
            names = [f"{model.name}:{name}" for name in names] if len(names) > 1 else [model.name]
        named = dict(zip(names, measures, strict=True))
        some, fitting_notes = systems_of(model, named, inputs.seed, inputs.depth, inputs.execution.threads)
        systems += some
        notes += fitting_notes
    noun = "measures" if len(models) == 1 else "models" if len(measures) == 1 else "models and measures"
    settings = {"measures": _measures_as_given(inputs.candidates.measures, measures), "preset": None}
    return SystemGroup(systems, noun, notes=notes, settings=settings)


def uses_preset(inputs: Inputs, dataset: Dataset) -> bool:
    """Whether one model is searched under a preset: the one that was named, or the default."""
    if len(dataset.models) != 1:
        return False
    is_default = not (inputs.measures or inputs.has_rivals or dataset.models[0].own_measure)
    return inputs.candidates.preset is not None or is_default


def _measures(inputs: Inputs, dataset: Dataset) -> list[Measure]:
    models = dataset.models
    default = dataset.default_measure
    options = inputs.candidates
    dim = min(model.items.dim for model in models)
    if options.measures is not None and not inputs.measures:
        raise InputError("measures is empty. Name at least one, or leave it out for the common ones.")
    specs = [] if options.preset is None else preset_specs(options.preset, dim, inputs.depth)
    if not (specs or inputs.measures):
        if models[0].own_measure:
            specs = [default]
        elif inputs.has_rivals:
            specs = [inputs.truth.truth or default]
        else:
            specs = [*preset_specs("common", dim, inputs.depth), default] if len(models) == 1 else [default]
    measures = [*map(parse_measure, specs), *inputs.measures]
    if len(models) == 1 and options.baseline is not None:
        measures += _baseline_to_add(inputs, measures)
    return list({measure.name: measure for measure in measures}.values())


def _baseline_to_add(inputs: Inputs, measures: Sequence[Measure]) -> list[Measure]:
    """The baseline, if it is a measure that was not given."""
    wanted = inputs.candidates.baseline
    taken = [*inputs.run_sources, *inputs.matrix_sources, "bm25", *(measure.name for measure in measures)]
    if wanted not in [*taken, *(measure.function for measure in measures)]:
        # What is no spec may be the path of a run, or the name of a model.
        with suppress(*([InputError] if inputs.has_rivals or inputs.models.model else [])):
            return [] if (baseline := parse_measure(wanted)).name in taken else [baseline]
    return []


def _repeated(measures: Sequence[Measure]) -> list[Note]:
    names = [measure.name for measure in measures]
    repeated = sorted({name for name in names if names.count(name) > 1})
    message = f"Given more than once, perhaps under an alias, and used once: {listed(repeated)}."
    return [Note("repeated_measure", message)] if repeated else []


def _measures_as_given(given: object, measures: Sequence[Measure]) -> list[str] | dict[str, str]:
    """Returns the `measures` argument that repeats the analysis: specs, or specs by the user's names."""
    if not isinstance(given, Mapping):
        return [measure.name for measure in measures]
    specs = {str(name): parse_measure(spec).name for name, spec in given.items()}
    return {measure.name: specs.get(measure.name, measure.name) for measure in measures}
