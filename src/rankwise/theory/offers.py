"""How to get a measure's order from a search engine."""

from dataclasses import dataclass, replace

from rankwise.measures.catalogue import ROWS
from rankwise.measures.measure import Measure, parse_measure
from rankwise.measures.row import LACKING, OFFERS, Offers
from rankwise.reports.tables import Table
from rankwise.theory.proofs import prove
from rankwise.wording import listed, listed_with


@dataclass(frozen=True)
class EngineAdvice:
    """Which engines give a measure's order, and how. It is empty if none does."""

    sentence: str = ""
    through: str = ""
    """The measure that the engines compute."""
    without: tuple[str, ...] = ()
    """Engines that have the measure, but not the form that the vectors are stored in."""

    @property
    def _engine_metrics(self) -> Offers:
        offers = OFFERS.get(self.through, {})
        return {engine: offer for engine, offer in offers.items() if engine not in self.without}

    @property
    def table(self) -> Table | None:
        if not self.through:
            return None
        return Table(
            name="engines",
            title=f"{self.through} in search engines",
            columns=("engine", "name", "returns"),
            rows=[(engine, *offer) for engine, offer in self._engine_metrics.items()],
        )

    @property
    def engines(self) -> dict[str, dict[str, str]]:
        """Each engine's name for the measure and the score that it returns, for JSON."""
        return {
            engine: {"name": name, "returns": score} for engine, (name, score) in self._engine_metrics.items()
        }


def advise(measure: Measure) -> EngineAdvice:
    """The engines that can give this measure's order, and how to set them up."""
    if measure.row is None:
        return EngineAdvice()
    bare = replace(measure, steps=(), rescore=None, form=None)
    offered = [(measure.row, bare), *((row, parse_measure(row.name)) for row in ROWS if row.engines)]
    # minkowski(p=2) is offered as it is, but far more widely as l2.
    equals = [row for row, other in offered if (proof := prove(bare, other)) and not proof.conditions]
    row = max(equals, key=lambda row: len(row.engines))
    lacking = {engine for step in measure.steps for engine in LACKING.get(step.step.name, ())}
    if measure.form:
        lacking = {engine for engine in row.engines if engine.lower() != measure.form.engine}
    if not (engines := [engine for engine in row.engines if engine not in lacking]):
        return EngineAdvice()
    same = "" if row is measure.row else f", which gives {measure.row.name}'s order"
    sentences = [f"{listed_with(engines, 'offers', 'offer', 7)} {row.name}{same}."]
    if measure.form:
        sentences = [f"In {engines[0]}, store the vectors as {measure.form.name} and search by {row.name}."]
    if both := [f"@{step.name}" for step in measure.steps if not step.step.items_only]:
        sentences.append(f"Apply {listed(both)} to items and queries first.")
    if stored := [f"@{step.name}" for step in measure.steps if step.step.items_only]:
        sentences.append(
            f"An engine may lose more than the idealised {listed(stored)}. "
            "`rankwise compress` tries the engines' own forms."
        )
    if rescore := measure.rescore:
        sentences.append(
            f"Fetch {rescore.depth:,} results, and order them by {rescore.by.name} on the originals."
        )
    return EngineAdvice(" ".join(sentences), row.name, tuple(sorted(lacking)))
