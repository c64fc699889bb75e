"""Turns what the user gave (vectors, runs or score matrices) into rankings."""

from dataclasses import fields, replace
from pathlib import Path

from rankwise.api.runs import open_runs
from rankwise.api.source import Source, SourceOptions
from rankwise.api.vectors import open_vectors
from rankwise.checks import whole_number
from rankwise.compute.executor import Executor
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note, unknown
from rankwise.io.collections import read_collection
from rankwise.io.labels import labelled_ids, read_ids, read_labels
from rankwise.io.naming import distinct_names, named, tell_apart
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.options import described
from rankwise.rankers.matrix import MatrixRankings
from rankwise.rankers.run import RunRankings
from rankwise.wording import counted, listed

__all__ = ["Source", "SourceOptions", "open_source"]

_FOR_VECTORS = (
    "measures",
    "preset",
    "queries",
    "n_queries",
    "column",
    "id_column",
    "features",
    "sample_items",
)


def open_source(options: SourceOptions, executor: Executor) -> Source:
    options = replace(options, seed=whole_number(options.seed, "seed", least=0))
    kinds = [kind for kind in ("data", "runs", "scores") if getattr(options, kind) is not None]
    if len(kinds) != 1:
        fault = f"not {listed(kinds)} together" if kinds else "but none was given"
        raise InputError(f"Give vectors (DATA), runs (--run) or score matrices (--scores), {fault}.")
    source = open_vectors(options, executor) if kinds == ["data"] else _open_ready(options, kinds[0])
    given = {field.name: described(getattr(options, field.name)) for field in fields(options)}
    del given["depth"], given["threads"]
    settings = {**given, **source.settings, "baseline": source.rankings.names[source.baseline]}
    return replace(source, settings=settings, notes=(*source.notes, *source.rankings.notes))


def _open_ready(options: SourceOptions, kind: str) -> Source:
    for name in (*_FOR_VECTORS, *(("ids", "query_ids") if kind == "runs" else ())):
        if getattr(options, name) is not None:
            raise InputError(
                f"{name} is for vectors, and does not apply to {kind}, which are ranked already."
            )
    rankings, notes = (_open_runs(options), ()) if kind == "runs" else _open_matrices(options)
    labels = None if options.labels is None else read_labels(options.labels, rankings.item_ids)
    query_labels = None if labels is None or rankings.own_items is None else labels[rankings.own_items]
    if options.query_labels is not None:
        query_labels = read_labels(options.query_labels, rankings.query_ids, "query labels")
    nouns = ("run", "runs") if kind == "runs" else ("score matrix", "score matrices")
    sizes = (
        f"{counted(len(rankings.query_ids), 'query', 'queries')}, {counted(len(rankings.item_ids), 'item')}"
    )
    return Source(
        rankings=rankings,
        baseline=_baseline(options.baseline, rankings.names),
        subject=f"{counted(len(rankings.names), *nouns)}: {sizes}",
        noun=nouns[1],
        labels=labels,
        query_labels=query_labels,
        notes=notes,
    )


def _baseline(wanted: object, names: list[str]) -> int:
    """By its name, or by the path that it was given as."""
    if wanted is None:
        return 0
    for spelling in (str(wanted), Path(str(wanted)).name, *distinct_names([str(wanted)], "")):
        if spelling in names:
            return names.index(spelling)
    raise unknown("baseline", str(wanted), names)


def _open_runs(options: SourceOptions) -> RunRankings:
    rankings = open_runs(options.runs)
    if options.labels is not None:
        rankings.widen_to(labelled_ids(options.labels), queries_are_items=options.query_labels is None)
    return rankings


def _open_matrices(options: SourceOptions) -> tuple[MatrixRankings, tuple[Note, ...]]:
    given = named(options.scores, "scores")
    refuse_past(MAX_MEASURES, len(given), "score matrices", "scores")
    tables = {name: read_collection(matrix, role="scores") for name, matrix in given.items()}
    tell_apart(list(tables.values()), list(tables))
    first = next(iter(tables.values()))
    item_ids = Ids(first.rows.dim) if options.ids is None else read_ids(options.ids, first.rows.dim)
    query_ids = first.ids if options.query_ids is None else read_ids(options.query_ids, first.rows.n)
    rankings = MatrixRankings({name: table.rows for name, table in tables.items()}, item_ids, query_ids)
    return rankings, tuple(note for table in tables.values() for note in table.notes)
