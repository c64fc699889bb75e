"""Example queries for a report: the chunks that two candidates retrieved, with the evidence marked."""

from itertools import chain

import numpy as np

from rankwise.commands.examples import RESULTS_SHOWN, query_captions
from rankwise.dataset.chunks import unstripped_texts
from rankwise.experiment.quality.conclusion import Quality
from rankwise.experiment.quality.grading import Grading
from rankwise.experiment.relevance.evidence import Evidence, Span, merged, overlaps
from rankwise.reports.view import Card, SideBySide

_N_QUERIES = 4
# A card shows so many characters before and after the evidence, or so many in all where it holds none.
_CONTEXT = 80
_WITHOUT_EVIDENCE = 600


def evidence_examples(grading: Grading, quality: Quality) -> list[SideBySide]:
    """Returns the queries on which the best and the worst candidate differ most, in each direction."""
    evidence = grading.truth.evidence
    experiment = grading.experiment
    metric = next((each for each in grading.metrics if each.counts_characters), None)
    if not (metric and evidence and evidence.documents and quality.standings.best_first):
        return []
    pair = list(dict.fromkeys([quality.standings.best_first[0], quality.standings.best_first[-1]]))
    values = quality.per_query[metric.name][:, pair]
    queries = grading.truth.query_ids.codes(list(quality.query_ids))
    rows = np.flatnonzero(~np.isnan(values[:, 0]) & (queries < experiment.dataset.n_queries))
    # Alone, a candidate shows its worst queries and its best one.
    lead = values[rows, 0] - values[rows, 1] if len(pair) > 1 else -values[rows, 0]
    by_lead = rows[np.argsort(-lead, kind="stable")].tolist()
    rows = np.array(list(dict.fromkeys([*by_lead[: _N_QUERIES - 1], *by_lead[-1:]])), np.int64)
    if not len(rows):
        return []
    queries = queries[rows]
    captions = query_captions(experiment.dataset, queries)
    retrieved = [
        evidence.retrieved(experiment, experiment.systems[at], queries, metric.k or 0) for at in pair
    ]
    return [
        SideBySide(
            title=f"{metric.name}: {' against '.join(f'{value:.2f}' for value in values[row])}",
            query=captions.card(query),
            lists={
                experiment.names[at]: [_card(evidence, query, span) for span in spans[place][:RESULTS_SHOWN]]
                for at, spans in zip(pair, retrieved, strict=True)
            },
        )
        for place, (row, query) in enumerate(zip(rows.tolist(), queries.tolist(), strict=True))
    ]


def _card(evidence: Evidence, query: int, span: Span) -> Card:
    document, start, end = span
    corpus = evidence.documents
    assert corpus
    if not 0 <= document < len(corpus):
        return Card(label="a document that the data lacks")
    (text,) = unstripped_texts(corpus.take(np.array([document])))
    label = f"{corpus.ids.texts(np.array([document]))[0]}#{start}-{end}"
    marks = overlaps(span, merged(chain.from_iterable(evidence.passages[query])))
    first = max(start, marks[0][0] - _CONTEXT) if marks else start
    last = min(end, marks[-1][1] + _CONTEXT if marks else start + _WITHOUT_EVIDENCE)
    if first > start:  # Not from the middle of a word.
        first = text.find(" ", first, marks[0][0]) + 1 or first
    before = "…" * (first > start)
    shift = len(before) - first
    shown = before + text[first:last] + "…" * (last < end)
    return Card(
        label=label, text=shown, relevant=bool(marks), marks=[(a + shift, b + shift) for a, b in marks]
    )
