"""From a panel's raw ratings to the result of `ratings`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from rankwise.checks import as_list, choice, whole_number
from rankwise.errors import Note
from rankwise.options import settings_of
from rankwise.perception.options import RatingLayout
from rankwise.perception.ratings import methods
from rankwise.perception.ratings.methods import Estimate, Flags, Votes
from rankwise.perception.ratings.observers import count_components, degree_with_panel, repeat_agreement
from rankwise.perception.ratings.result import METHODS, Observer, RatingsResult, Stimulus
from rankwise.perception.readers.rating_layouts import ROWS
from rankwise.perception.readers.ratings import Panel, read_ratings
from rankwise.perception.readers.scales import GRADES
from rankwise.perception.statistics import student_margin
from rankwise.wording import counted, listed

SMALLEST_PANEL = 15


def analyse_ratings(
    data: object, method: str, references: object, layout: RatingLayout, seed: int
) -> RatingsResult:
    whole_number(seed, "seed", least=0)
    method = choice(method, "method", METHODS)
    rows = None if layout.rows is None else choice(layout.rows, "kind of rows", ROWS)
    layout = replace(layout, rows=rows, ignore=tuple(map(str, as_list(layout.ignore))) or None)
    panel = read_ratings(data, layout, references)
    settings = settings_of(data=data, method=method, references=references) | vars(layout)
    votes = Votes(panel)
    erratic = methods.screen(panel)
    # Rejecting everybody would leave no scores.
    rejected = erratic & ~erratic.all()
    estimates = {
        "mos": methods.plain_mean(votes),
        "bt500": methods.plain_mean(votes, rejected),
        "p913": methods.bias_removed(votes),
        "p910": methods.consistency_weighted(votes),
    }
    chosen = estimates[method]
    rejected &= method == "bt500"
    notes = (
        *panel.notes,
        *_notes_on_size(panel, chosen, len(panel.observers) - int(rejected.sum())),
        *_notes_on_method(panel, votes, method, chosen, erratic),
    )
    return RatingsResult(
        settings=settings | {"scale": panel.scale.name},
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
    grades, margin = panel.scale.grades(chosen.score), student_margin(chosen.deviation, chosen.counted)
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
    if (parts := count_components(votes)) > 1:
        yield Note(
            "split_panel",
            f"The panel falls into {parts:,} parts with no stimulus in common. Between parts, a difference "
            "in quality cannot be told from a difference in bias.",
        )


def _named(names: list[str], flags: Flags) -> str:
    return listed([names[code] for code in np.flatnonzero(flags)])
