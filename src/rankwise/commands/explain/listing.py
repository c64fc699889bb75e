"""The catalogue as a result, for `rankwise measures` and its page in the docs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from rankwise import specs
from rankwise.commands.explain.axioms import class_of
from rankwise.measures.catalogue import LEGEND, PRESETS, ROWS
from rankwise.measures.forms import ENGINE_STEPS
from rankwise.measures.parameters import Parameter
from rankwise.measures.row import Row
from rankwise.measures.steps import RESCORE, STEPS, Suffix
from rankwise.reports.tables import Table
from rankwise.reports.view import Section, View
from rankwise.results import Result

_STEPS = (*STEPS.values(), *ENGINE_STEPS.values(), RESCORE)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Listing(Result):
    kind: ClassVar[str] = "measures"

    def _fields(self) -> dict[str, Any]:
        return {
            "measures": [
                {
                    "name": row.name,
                    "aliases": row.aliases,
                    "parameters": _defaults(row.parameters),
                    "formula": row.formula,
                    "larger_is_closer": row.larger_is_closer,
                    "class": _class(row),
                    "domain": row.domain and row.domain.name,
                    "engines": list(row.engines),
                }
                for row in ROWS
            ],
            "steps": [
                {
                    "name": step.name,
                    "parameters": _defaults(step.parameters),
                    "meaning": step.meaning,
                    "items_only": step.items_only,
                }
                for step in _STEPS
            ],
            "presets": {name: _preset(name) for name in PRESETS},
        }

    def _view(self, full: bool) -> View:
        measures = Table(
            name="measures",
            title="Measures",
            columns=("measure", "formula", "class"),
            rows=[(_signature(row), _described(row), _class(row)) for row in ROWS],
            caption=f"Under a similarity larger is closer; under the others, smaller. {LEGEND} "
            "Without sigma, a kernel takes the median distance between items.",
        )
        steps = Table(
            name="steps",
            title="Steps",
            columns=("step", "meaning"),
            rows=[
                (_step(step), f"{step.meaning}; items only" if step.items_only else step.meaning)
                for step in _STEPS
            ],
        )
        presets = Table(
            name="presets",
            title="Presets",
            columns=("preset", "measures"),
            rows=[(name, ", ".join(_preset(name))) for name in PRESETS],
            caption="d is the vectors' width, and k the smallest depth.",
        )
        return View(
            title="Measures",
            verdict=[
                f"There are {len(ROWS)} measures, {len(_STEPS)} steps and {len(PRESETS)} presets. "
                "A spec is a measure, then any steps from left to right, as in 'cosine@dims(128)@int8'."
            ],
            sections=[Section(table.title, [table]) for table in (measures, steps, presets)],
        )


def _defaults(parameters: Sequence[Parameter]) -> dict[str, Any]:
    return {parameter.name: parameter.default for parameter in parameters}


def _class(row: Row) -> str:
    return class_of(row.axioms_with(_defaults(row.parameters)), row.larger_is_closer)


def _signature(row: Row) -> str:
    """The measure's spec with its defaults, or with "…" for each required value."""
    required = ",".join(f"{one.name}=…" for one in row.parameters if one.required)
    return f"{row.name}({required})" if required else specs.spell(row.name, _defaults(row.parameters))


def _described(row: Row) -> str:
    optional = [f"{one.name}=" for one in row.parameters if one.default is None and not one.required]
    parts = [
        row.formula,
        f"{row.domain.name} data" if row.domain else "",
        f"takes {', '.join(optional)}" if optional else "",
        f"also called {', '.join(row.aliases)}" if row.aliases else "",
    ]
    return "; ".join(filter(None, parts))


def _step(step: Suffix) -> str:
    return f"@{step.name}" + "".join(f"({one.name})" for one in step.parameters if one.required)


def _preset(name: str) -> list[str]:
    return [spec.replace("{", "").replace("}", "") for spec in PRESETS[name]]
