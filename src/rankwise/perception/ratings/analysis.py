"""From a panel's raw ratings to the result of `ratings`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rankwise.checks import as_list, choice, whole_number
from rankwise.compute.discordance import degree_of_scores
from rankwise.compute.lists import offsets_of
from rankwise.data.arrays import Floats, Ints
from rankwise.errors import InputError, Note
from rankwise.options import settings_of
from rankwise.perception.options import RatingLayout
from rankwise.perception.ratings import methods
from rankwise.perception.ratings.methods import Estimate, Flags, Votes
from rankwise.perception.ratings.result import METHODS, Observer, RatingsResult, Stimulus
from rankwise.perception.readers.rating_layouts import ROWS
from rankwise.perception.readers.ratings import Panel, read_ratings
from rankwise.perception.readers.tables import GRADES
from rankwise.perception.statistics import mean_by, student_margin
from rankwise.wording import as_option, counted, listed

SMALLEST_PANEL = 15


def analyse_ratings(
    data: object, method: str, screen: bool, references: object, layout: RatingLayout, seed: int
) -> RatingsResult:
    whole_number(seed, "seed", least=0)
    method = choice(method, "method", METHODS)
    if screen and method != "p913":
        raise InputError(
            f"{as_option('screen', True)} goes with {as_option('method', '')}'p913'. For the screened plain "
            f"mean, give {as_option('method', '')}'bt500'."
        )
    rows = None if layout.rows is None else choice(layout.rows, "kind of rows", ROWS)
    layout = replace(layout, rows=rows, ignore=tuple(map(str, as_list(layout.ignore))) or None)
    panel = read_ratings(data, layout, references)
    settings = settings_of(data=data, method=method, screen=screen, references=references) | vars(layout)
    votes = Votes(panel)
    as_rated = methods.screen(panel)
    erratic = methods.screen_without_bias(panel, votes) if screen else as_rated
    rejects = screen or method == "bt500"
    rejected = _rejected(erratic) & rejects
    estimates = {
        "mos": methods.plain_mean(votes),
        "bt500": methods.plain_mean(votes, _rejected(as_rated)),
        "p913": methods.bias_removed(votes, rejected if screen else None),
        "p910": methods.consistency_weighted(votes),
    }
    chosen = estimates[method]
    notes = (
        *panel.notes,
        *_notes_on_size(panel, chosen, len(panel.observers) - int(rejected.sum())),
        *_notes_on_method(panel, votes, rejects, chosen, erratic),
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


def _rejected(erratic: Flags) -> Flags:
    """A mask of the observers to leave out: the erratic ones, or nobody if all are erratic."""
    return erratic & ~erratic.all()


def _stimuli(panel: Panel, chosen: Estimate, estimates: Mapping[str, Estimate]) -> tuple[Stimulus, ...]:
    hidden = panel.hidden_reference
    dmos = np.where(hidden < 0, np.nan, chosen.score - chosen.score[hidden] + panel.scale.top)
    grades = panel.scale.grades(chosen.score)
    margin = student_margin(chosen.deviation, chosen.counted)
    return tuple(
        Stimulus(
            name=name,
            score=float(chosen.score[code]),
            low=float(chosen.score[code] - margin[code]),
            high=float(chosen.score[code] + margin[code]),
            std=float(chosen.deviation[code]),
            n=int(chosen.counted[code]),
            grade=panel.scale.words[grades[code]] if chosen.counted[code] else None,
            reference=panel.references.get(name),
            dmos=float(dmos[code]),
            methods={method: float(estimate.score[code]) for method, estimate in estimates.items()},
        )
        for code, name in enumerate(panel.stimuli)
    )


def _observers(
    panel: Panel, votes: Votes, chosen: Estimate, erratic: Flags, rejected: Flags
) -> tuple[Observer, ...]:
    repeats = _repeat_agreement(panel, votes)
    degrees = _degree_with_panel(votes)
    n_ratings = np.bincount(panel.observer)
    opposed = methods.reversed_observers(votes)
    return tuple(
        Observer(
            name=name,
            n=int(n_ratings[code]),
            rejected=bool(rejected[code]),
            fails_screening=bool(erratic[code]),
            reversed=bool(opposed[code]),
            bias=float(chosen.bias[code]),
            inconsistency=float(chosen.inconsistency[code]),
            repeat_agreement=float(repeats[code]),
            degree=float(degrees[code]),
        )
        for code, name in enumerate(panel.observers)
    )


def _repeat_agreement(panel: Panel, votes: Votes) -> Floats:
    """Each observer's share of pairs of repeats that got one grade; NaN without repeats."""
    n_votes = len(votes.score)
    n_grades = len(GRADES)
    graded = votes.of_rating * n_grades + panel.scale.grades(panel.score)
    by_grade = np.bincount(graded, minlength=n_votes * n_grades).reshape(n_votes, n_grades)
    pairs = _pairs(by_grade.sum(axis=1))
    share = _pairs(by_grade).sum(axis=1) / np.maximum(pairs, 1)
    return mean_by(votes.observer, share, votes.n_observers, weights=pairs)


def _degree_with_panel(votes: Votes) -> Floats:
    """Each observer's equivalence degree with the mean of the others; NaN without two stimuli to order."""
    n_others = np.bincount(votes.stimulus)[votes.stimulus] - 1
    shared = n_others > 0
    sums = np.bincount(votes.stimulus, votes.score)[votes.stimulus] - votes.score
    # Rounded, so that means that are equal on paper tie.
    own = votes.score[shared].round(9)
    others = (sums[shared] / n_others[shared]).round(9)
    ends = offsets_of(np.bincount(votes.observer[shared], minlength=votes.n_observers))
    return np.array(
        [
            degree_of_scores(own[start:stop], others[start:stop]) if stop - start > 1 else np.nan
            for start, stop in pairwise(ends)
        ]
    )


def _count_components(votes: Votes) -> int:
    """The number of groups of observers that have no stimulus in common."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = votes.n_observers + votes.n_stimuli
    links = (np.ones(len(votes.score)), (votes.observer, votes.n_observers + votes.stimulus))
    return int(connected_components(coo_array(links, shape=(size, size)), directed=False)[0])


def _pairs(counts: Ints) -> Floats:
    return counts * (counts - 1) / 2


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
    panel: Panel, votes: Votes, rejects: bool, chosen: Estimate, erratic: Flags
) -> Iterator[Note]:
    if rejects and erratic.all():
        yield Note("all_rejected", "Every observer fails the screening, so all of them are kept.")
    if chosen.floor and (floored := _named(panel.observers, chosen.inconsistency <= chosen.floor)):
        yield Note(
            "inconsistency_floor",
            f"The inconsistency of {floored} is raised to {chosen.floor:.3g}, half the median observer's, "
            "so that no one takes all the weight.",
        )
    if not chosen.converged:
        yield Note(
            "not_settled",
            "The scores were still moving when the iteration stopped, as happens when observers have few "
            f"stimuli in common. Compare them with {as_option('method', '')}'p913'.",
        )
    if (parts := _count_components(votes)) > 1:
        yield Note(
            "split_panel",
            f"The panel falls into {parts:,} parts with no stimulus in common. Between parts, a difference "
            "in quality cannot be told from a difference in bias.",
        )


def _named(names: list[str], flags: Flags) -> str:
    return listed([names[code] for code in np.flatnonzero(flags)])
