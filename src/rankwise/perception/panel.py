"""From a panel's raw ratings to the result of `ratings`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rankwise.errors import Note
from rankwise.perception.methods import (
    Estimate,
    Flags,
    Votes,
    bias_removed,
    consistency_weighted,
    plain_mean,
    screen,
)
from rankwise.perception.observers import count_parts, degree_with_panel, repeat_agreement
from rankwise.perception.ratings_result import Observer, RatingsResult, Stimulus
from rankwise.perception.readers.ratings import Panel
from rankwise.perception.readers.scales import GRADES
from rankwise.wording import counted, listed

SMALLEST_PANEL = 15


def analyse_panel(panel: Panel, method: str, settings: Mapping[str, Any]) -> RatingsResult:
    votes = Votes(panel)
    erratic = screen(panel)
    # Rejecting everybody would leave no scores.
    rejected = erratic & ~erratic.all()
    estimates = {
        "mos": plain_mean(votes),
        "bt500": plain_mean(votes, rejected),
        "p913": bias_removed(votes),
        "p910": consistency_weighted(votes),
    }
    chosen = estimates[method]
    rejected &= method == "bt500"
    notes = (
        *panel.notes,
        *_notes_on_size(panel, chosen, len(panel.observers) - int(rejected.sum())),
        *_notes_on_method(panel, votes, method, chosen, erratic),
    )
    return RatingsResult(
        settings=settings,
        notes=notes,
        _subject=panel.description,
        method=method,
        _scale=panel.scale,
        stimuli=_stimuli(panel, chosen, estimates),
        observers=_observers(panel, votes, chosen, erratic, rejected),
    )


def _stimuli(panel: Panel, chosen: Estimate, estimates: Mapping[str, Estimate]) -> tuple[Stimulus, ...]:
    hidden = panel.hidden_reference
    dmos = np.where(hidden < 0, np.nan, chosen.score - chosen.score[hidden] + panel.scale.top)
    grades, margin = panel.scale.grades(chosen.score), chosen.margin
    return tuple(
        Stimulus(
            name=name,
            score=float(chosen.score[code]),
            low=float(chosen.score[code] - margin[code]),
            high=float(chosen.score[code] + margin[code]),
            std=float(chosen.deviation[code]),
            n=int(chosen.counted[code]),
            grade=GRADES[grades[code]] if chosen.counted[code] else None,
            reference=panel.references.get(name),
            dmos=float(dmos[code]),
            methods={method: float(estimate.score[code]) for method, estimate in estimates.items()},
        )
        for code, name in enumerate(panel.stimuli)
    )


def _observers(
    panel: Panel, votes: Votes, chosen: Estimate, erratic: Flags, rejected: Flags
) -> tuple[Observer, ...]:
    repeats, degrees = repeat_agreement(panel, votes), degree_with_panel(votes)
    n_ratings = np.bincount(panel.observer)
    return tuple(
        Observer(
            name=name,
            n=int(n_ratings[code]),
            rejected=bool(rejected[code]),
            fails_screening=bool(erratic[code]),
            bias=float(chosen.bias[code]),
            inconsistency=float(chosen.inconsistency[code]),
            repeat_agreement=float(repeats[code]),
            degree=float(degrees[code]),
        )
        for code, name in enumerate(panel.observers)
    )


def _notes_on_size(panel: Panel, chosen: Estimate, n_kept: int) -> Iterator[Note]:
    thin = int((chosen.counted < SMALLEST_PANEL).sum())
    advice = f"ITU-R BT.500 asks for at least {SMALLEST_PANEL}; with fewer, take the scores as informal."
    if n_kept < SMALLEST_PANEL:
        yield Note("few_observers", f"The scores rest on {counted(n_kept, 'observer')}. {advice}")
    elif thin:
        some = counted(thin, "stimulus has", "stimuli have")
        yield Note("few_observers", f"{some} fewer than {SMALLEST_PANEL} observers. {advice}")
    if unrated := _named(panel.stimuli, chosen.counted == 0):
        yield Note("unrated_stimuli", f"Only rejected observers rated {unrated}, so there is no score.")


def _notes_on_method(
    panel: Panel, votes: Votes, method: str, chosen: Estimate, erratic: Flags
) -> Iterator[Note]:
    if method == "bt500" and erratic.all():
        yield Note("all_rejected", "Every observer fails the screening, so all of them are kept.")
    if chosen.floor and (floored := _named(panel.observers, chosen.inconsistency <= chosen.floor)):
        yield Note(
            "inconsistency_floor",
            f"The inconsistency of {floored} is raised to {chosen.floor:.3g}, half the median observer's, "
            "so that no one takes all the weight.",
        )
    if not chosen.settled:
        yield Note(
            "not_settled",
            "The scores were still moving when the iteration stopped, as happens when observers have few "
            "stimuli in common. Compare them with --method p913.",
        )
    if (parts := count_parts(votes)) > 1:
        yield Note(
            "split_panel",
            f"The panel falls into {parts:,} parts with no stimulus in common. Between parts, a difference "
            "in quality cannot be told from a difference in bias.",
        )


def _named(names: list[str], flags: Flags) -> str:
    return listed([names[code] for code in np.flatnonzero(flags)])
