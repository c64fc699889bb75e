"""A measure as a value: a catalogue row with its parameters and steps, not yet fitted to any data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rankwise import specs
from rankwise.checks import as_list
from rankwise.errors import InputError, unknown
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.measures import bases
from rankwise.measures.catalogue import CATALOGUE
from rankwise.measures.forms import ENGINE_STEPS, Form, parse_form
from rankwise.measures.parameters import Values, bind
from rankwise.measures.row import BINARY, Row
from rankwise.measures.steps import RESCORE, STEPS, Step

MeasureLike = str | Callable[..., Any]


@dataclass(frozen=True)
class BoundStep:
    step: Step
    values: Values

    @property
    def name(self) -> str:
        return specs.spell(self.step.name, self.values, unnamed="n")


@dataclass(frozen=True)
class Rescore:
    """`@rescore`: the best `depth` items under `first_stage` are ordered again by another measure."""

    first_stage: "Measure"
    depth: int
    by: "Measure"


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    """Canonical: one spelling for each measure."""
    row: Row | None
    """None for a user's function."""
    values: Values
    steps: tuple[BoundStep, ...] = ()
    rescore: Rescore | None = None
    function: Callable[..., Any] | None = None
    form: Form | None = None
    """How an engine stores and searches the vectors that the steps leave."""

    @property
    def takes_point_sets(self) -> bool:
        return self.row is not None and self.row.base in (bases.HAUSDORFF, bases.MAXSIM)


def refuse_rescoring(measure: Measure) -> None:
    if measure.rescore:
        raise InputError(f"{measure.name} gives short lists, not a score for every pair. Leave out @rescore.")
    if form := measure.form:
        raise InputError(
            f"{measure.name} gives short lists, not a score for every pair. Leave out @{form.engine}."
        )


def parse_measure(spec: MeasureLike | Measure) -> Measure:
    if isinstance(spec, Measure):
        return spec
    if callable(spec):
        return Measure(
            str(getattr(spec, "__name__", type(spec).__name__)).strip("<>"), None, {}, function=spec
        )
    if not isinstance(spec, str):
        raise InputError(f"A measure is a spec such as 'cosine', or a function, not {type(spec).__name__}.")
    head, *calls = specs.parse(spec)
    if head.name not in CATALOGUE:
        raise InputError(f"{unknown('measure', head.name, CATALOGUE)} `rankwise measures` lists them.")
    row = CATALOGUE[head.name]
    values = bind(head, row.parameters)
    last = calls.pop() if calls and calls[-1].name == RESCORE.name else None
    form = parse_form(calls.pop(), row.name) if calls and calls[-1].name in ENGINE_STEPS else None
    steps = tuple(map(_bound_step, calls))
    name = "@".join([specs.spell(row.name, values), *(step.name for step in steps)])
    measure = Measure(f"{name}@{form.step}" if form else name, row, values, steps, form=form)
    return _rescored(measure, bind(last, RESCORE.parameters)) if last else measure


def _bound_step(call: specs.Call) -> BoundStep:
    if call.name == RESCORE.name:
        raise InputError("@rescore must be the last step, and can stand only once.")
    if call.name in ENGINE_STEPS:
        raise InputError(f"Only @rescore can follow @{call.name}. Put other steps before it.")
    if call.name not in STEPS:
        raise unknown("step", call.name, [*STEPS, *ENGINE_STEPS, RESCORE.name])
    return BoundStep(STEPS[call.name], bind(call, STEPS[call.name].parameters))


def _rescored(measure: Measure, values: Values) -> Measure:
    row = measure.row
    assert row
    # Bits and sets are a first stage's view of vectors, and mean nothing on the originals.
    on_bits = row.base is bases.HAMMING or row.domain is BINARY
    if values["by"] is None and any(bound.step.name == "bits" for bound in measure.steps):
        raise InputError(
            f"@bits reads vectors stored as bits, so {measure.name} has no originals to rescore on. "
            "Give the float vectors and use @binary, or name a measure, as in @rescore(40,by=jaccard@bits)."
        )
    default = "cosine" if on_bits else specs.spell(row.name, measure.values)
    by = parse_measure(values["by"] or default)
    if by.rescore:
        raise InputError("@rescore's by= cannot itself be rescored.")
    refuse_rescoring(by)
    is_spelled = values["by"] is not None and not by.name == default == "cosine"
    spelled = {"n": values["n"], "by": by.name if is_spelled else None}
    name = f"{measure.name}@{specs.spell(RESCORE.name, spelled, unnamed='n', bare='by')}"
    return replace(measure, name=name, rescore=Rescore(measure, values["n"], by))


def parse_measures(
    given: MeasureLike | Iterable[MeasureLike] | Mapping[str, MeasureLike] | None,
) -> list[Measure]:
    """Returns the measures, given one spec or function, a list of them, or a dict that names them."""
    named = given.items() if isinstance(given, Mapping) else [(None, spec) for spec in as_list(given)]
    refuse_past(MAX_MEASURES, len(named), "measures", "One analysis")
    measures: list[Measure] = []
    for name, spec in named:
        measure = parse_measure(spec)
        twins = sum(other.name.split(" #")[0] == measure.name for other in measures)
        if name is None and measure.function and twins:
            name = f"{measure.name} #{twins + 1}"
        measures.append(measure if name is None else replace(measure, name=str(name)))
    return measures
