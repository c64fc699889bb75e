"""What a search found, and its form as a TREC run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice, pairwise, repeat

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note
from rankwise.wording import as_option, counted

_AT_ONCE = 1 << 16
_BREAKS_A_LINE = r"[\s\x00-\x1f\x7f-\x9f]"
# A query id that starts with # makes its line a comment, and the item id -1 reads as absent.
_UNFIT = {"query": re.compile(rf"{_BREAKS_A_LINE}|^#|^$"), "item": re.compile(rf"{_BREAKS_A_LINE}|^-1$|^$")}


def refuse_unfit_ids(query_ids: Ids, item_ids: Ids) -> None:
    for what, ids in (("query", query_ids), ("item", item_ids)):
        for first in range(0, 0 if ids.are_row_numbers else len(ids), _AT_ONCE):
            texts = ids.texts(np.arange(first, min(first + _AT_ONCE, len(ids))))
            for unfit in filter(_UNFIT[what].search, texts):
                raise InputError(
                    f"The {what} id {unfit!r} cannot stand in a TREC run, where white space ends a field, "
                    f"# starts a comment and -1 means absent. Give other ids with {as_option('ids')} or "
                    f"{as_option('query_ids')}, or use --json."
                )


@dataclass(frozen=True, eq=False)
class Found:
    """Some queries' results."""

    measure: str
    query_ids: Ids
    item_ids: Ids
    lists: Lists

    def each(self) -> Iterator[tuple[str, list[str], list[float]]]:
        for query, (start, stop) in zip(self.query_ids.texts(), pairwise(self.lists.offsets), strict=True):
            items = self.item_ids.texts(self.lists.codes[start:stop])
            yield query, items, self.lists.scores[start:stop].tolist()

    def rows(self) -> Iterator[tuple[str, int, str, float]]:
        for query, items, scores in self.each():
            yield from zip(repeat(query), count(1), items, scores)

    def trec_lines(self) -> Iterator[str]:
        """Many at a time. A score has all the digits that it takes to read back the same float64."""
        tag = re.sub(_BREAKS_A_LINE, "_", self.measure)
        lines = (f"{query} Q0 {item} {rank} {score!r} {tag}\n" for query, rank, item, score in self.rows())
        return iter(lambda: "".join(islice(lines, _AT_ONCE)), "")

    def tie_counts(self, k: int | None) -> Ints:
        """How many lists run past rank k, and how many neighbouring scores would tie in float32."""
        scores, owners = self.lists.scores, self.lists.owners
        with np.errstate(over="ignore"):
            coarse = scores.astype(np.float32)
        flattened = (coarse[1:] == coarse[:-1]) & (scores[1:] != scores[:-1]) & (owners[1:] == owners[:-1])
        return np.array([(self.lists.lengths > k).sum() if k else 0, flattened.sum()])


def search_notes(tie_counts: Ints, k: int | None) -> Iterator[Note]:
    longer, flattened = tie_counts.tolist()
    if longer:
        yield Note(
            "boundary_ties",
            f"A tie across rank {k} is kept whole, so {counted(longer, 'query has', 'queries have')} "
            f"more than {k} results. {as_option('cut_ties', True)} keeps exactly {k}.",
        )
    if flattened:
        yield Note(
            "close_scores",
            f"In {counted(flattened, 'place')}, two scores differ by less than float32 holds. A tool that "
            "reads scores as float32, as pytrec_eval does, will take them for a tie.",
        )
