"""The texts and pictures by which a judge knows a pool's pairs."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from rankwise.commands.examples import captions_of
from rankwise.data.arrays import Array
from rankwise.data.collection import Corpus
from rankwise.data.pixels import for_screen, shrunk
from rankwise.dataset.chunks import unstripped_texts
from rankwise.dataset.judgment_file import JudgmentFile, Pair, pair_key
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.relevance.evidence import Span, merged
from rankwise.experiment.relevance.judgments import pair_keys
from rankwise.experiment.sampling.pool import Pool
from rankwise.systems.documents import best_chunks

_PICTURE_SIDE = 900


class PoolPairs:
    """Nothing that it gives tells which candidate found an item, or at what rank."""

    def __init__(
        self, experiment: Experiment, pool: Pool, image_folders: Sequence[Path | None] = (None, None)
    ) -> None:
        """`image_folders` hold the queries' and the items' files, whose thumbnails are too small to judge."""
        dataset = experiment.dataset
        self.pool = pool
        self._experiment = experiment
        self._captions = captions_of(dataset, np.unique(pool.queries), np.unique(pool.items))
        self._image_folders = image_folders

    @property
    def can_be_shown(self) -> bool:
        return all(each.texts or each.thumbnail for each in self._captions)

    @property
    def have_texts(self) -> bool:
        return all(each.texts for each in self._captions)

    def _whole_texts(self, at: int) -> tuple[str, str]:
        queries, items = self._captions
        return queries.texts.get(self.pool.query_ids[at], ""), items.texts.get(self.pool.item_ids[at], "")

    def key(self, at: int) -> str:
        return pair_key(self.pool.query_ids[at], self.pool.item_ids[at], *self._whole_texts(at))

    def pair(self, at: int) -> Pair:
        pool = self.pool
        query, text = self._whole_texts(at)
        if spans := self.best_chunks.get((int(pool.queries[at]), int(pool.items[at]))):
            corpus = self._experiment.dataset.texts.texts
            (whole,) = unstripped_texts(corpus.take(pool.items[[at]]))
            text = "\n\n[…]\n\n".join(whole[start:end] for _, start, end in merged(spans))
        return Pair(pool.query_ids[at], pool.item_ids[at], query, text)

    @cached_property
    def best_chunks(self) -> dict[tuple[int, int], list[Span]]:
        """Returns each candidate's best chunk for each (query, document). A judge reads only these."""
        experiment = self._experiment
        dataset = experiment.dataset
        spans: dict[tuple[int, int], list[Span]] = {}
        for candidate, system in enumerate(experiment.systems):
            search = system.of_chunks
            if search is None or search.chunks.spans is None or not isinstance(dataset.texts.texts, Corpus):
                continue
            in_its_top = self.pool.weights[:, candidate] > 0
            wanted = pair_keys(self.pool.queries, self.pool.items)[
                in_its_top & (self.pool.items < dataset.n_items)
            ]
            for query, chunk in best_chunks(search, wanted, dataset.n_queries, experiment.executor):
                document = int(search.chunks.documents[chunk])
                start, end = search.chunks.spans[chunk].tolist()
                spans.setdefault((query, document), []).append((document, start, end))
        return spans

    def picture(self, at: int, *, of_query: bool) -> Array | None:
        side = 0 if of_query else 1
        card = self._captions[side].card(int((self.pool.queries if of_query else self.pool.items)[at]))
        if (
            card.picture is not None
            and (folder := self._image_folders[side])
            and (folder / card.label).is_file()
        ):
            from rankwise.dataset.readers.images.files import read_image

            return shrunk(for_screen(read_image(folder / card.label).pixels), _PICTURE_SIDE)
        return None if card.picture is None else np.asarray(card.picture)

    def gains_in(self, file: JudgmentFile) -> tuple[dict[int, float], int]:
        """Returns the gain of each pair that the file answers, and how many it has only for other texts."""
        pool = self.pool
        held = [
            at
            for at, ids in enumerate(zip(pool.query_ids, pool.item_ids, strict=True))
            if file.may_hold(*ids)
        ]
        keys = dict(zip(held, map(self.key, held), strict=True))
        gains = {at: gain for at, key in keys.items() if (gain := file.gain(key)) is not None}
        return gains, sum(not file.rows_of(key) for key in keys.values())
