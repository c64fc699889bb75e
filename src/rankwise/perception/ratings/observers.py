"""How far each observer agrees with themselves and with the others."""

from itertools import pairwise

import numpy as np

from rankwise.compute.discordance import degree_of_scores
from rankwise.compute.lists import offsets_of
from rankwise.data.arrays import Floats, Ints
from rankwise.perception.ratings.methods import Votes
from rankwise.perception.readers.ratings import Panel
from rankwise.perception.readers.scales import GRADES
from rankwise.perception.statistics import mean_by


def repeat_agreement(panel: Panel, votes: Votes) -> Floats:
    """Each observer's share of pairs of repeats that got one grade; NaN without repeats."""
    n_votes = len(votes.score)
    n_grades = len(GRADES)
    graded = votes.of_rating * n_grades + panel.scale.grades(panel.score)
    by_grade = np.bincount(graded, minlength=n_votes * n_grades).reshape(n_votes, n_grades)
    pairs = _pairs(by_grade.sum(axis=1))
    share = _pairs(by_grade).sum(axis=1) / np.maximum(pairs, 1)
    return mean_by(votes.observer, share, votes.n_observers, weights=pairs)


def degree_with_panel(votes: Votes) -> Floats:
    """Each observer's equivalence degree with the mean of the others; NaN without two stimuli to order."""
    n_others = np.bincount(votes.stimulus)[votes.stimulus] - 1
    shared = n_others > 0
    sums = np.bincount(votes.stimulus, votes.score)[votes.stimulus] - votes.score
    # Rounded, so that means that are equal on paper tie.
    own, others = votes.score[shared].round(9), (sums[shared] / n_others[shared]).round(9)
    ends = offsets_of(np.bincount(votes.observer[shared], minlength=votes.n_observers))
    return np.array(
        [
            degree_of_scores(own[start:stop], others[start:stop]) if stop - start > 1 else np.nan
            for start, stop in pairwise(ends)
        ]
    )


def count_components(votes: Votes) -> int:
    """The number of groups of observers that have no stimulus in common."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = votes.n_observers + votes.n_stimuli
    links = (np.ones(len(votes.score)), (votes.observer, votes.n_observers + votes.stimulus))
    return int(connected_components(coo_array(links, shape=(size, size)), directed=False)[0])


def _pairs(counts: Ints) -> Floats:
    return counts * (counts - 1) / 2
