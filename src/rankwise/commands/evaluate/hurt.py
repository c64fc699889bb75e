"""The queries on which a candidate that the verdict praises does at most half as well as the baseline."""

import numpy as np

from rankwise.commands.examples import query_captions
from rankwise.data.arrays import Ints
from rankwise.dataset.dataset import Dataset
from rankwise.experiment.quality.conclusion import Quality
from rankwise.experiment.verdicts import is_hurt
from rankwise.reports.labels import shortened
from rankwise.reports.tables import Cell, Table

_TEXT_LENGTH = 300


def praised_despite_harm(result: Quality) -> list[int]:
    """Returns the candidates that hurt some queries though they are better or taken, the taken one first."""
    taken = result.recommendation.measure
    praised = [
        at
        for at, each in enumerate(result.differences)
        if each.hurt
        and (each.measure == taken or each.quality == "better")
        and not result.candidates[at].is_random
    ]
    return sorted(praised, key=lambda at: result.measures[at] != taken)


def hurt_rows(result: Quality, candidate: int) -> Ints:
    """Returns the places in `query_ids` of the queries that the candidate hurts, the largest loss first."""
    values = result.per_query[result.decisive.name]
    own = values[:, candidate]
    baseline = values[:, result.standings.baseline]
    rows = np.flatnonzero(is_hurt(own, baseline, result.decisive.sign))
    return rows[np.argsort(-np.abs(own - baseline)[rows], kind="stable")]


def hurt_table(result: Quality, dataset: Dataset) -> Table | None:
    """Returns a row for each query that the verdict counts as hurt, with its text if it has one."""
    pairs = [(at, row) for at in praised_despite_harm(result) for row in hurt_rows(result, at).tolist()]
    if not pairs:
        return None
    ids = [result.query_ids[row] for _, row in pairs]
    codes = dataset.query_ids.codes(ids)
    texts = query_captions(dataset, codes[(codes >= 0) & (codes < dataset.n_queries)]).texts
    metric = result.decisive.name
    values = result.per_query[metric]
    rows: list[list[Cell]] = [
        [query, result.measures[at], *values[row, [at, result.standings.baseline]].tolist()]
        + [shortened(" ".join(texts.get(query, "").split()), _TEXT_LENGTH)] * bool(texts)
        for query, (at, row) in zip(ids, pairs, strict=True)
    ]
    return Table(
        name="hurt",
        title="Hurt queries",
        columns=["query", "measure", metric, "baseline", *["text"] * bool(texts)],
        rows=rows,
        caption=f"On these, the candidate does at most half as well as the baseline, {result.baseline}.",
    )
