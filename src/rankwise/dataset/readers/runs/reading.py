"""Runs and judgments: TREC and BEIR files, tables, nested dicts and matrices of neighbours."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, Ints
from rankwise.data.pairs import IdColumn, RowNumbers, ScoredPairs
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.decoding import first_lines, read_text
from rankwise.dataset.readers.opening import (
    COLUMNAR_FILES,
    MTEB_KEY,
    format_of,
    is_path,
    split_key,
    suffix_of,
)
from rankwise.dataset.readers.runs import forms
from rankwise.dataset.readers.runs.forms import HIGHEST_GRADE, QRELS, RUN, Entries, PairFormat
from rankwise.dataset.readers.runs.lines import is_number
from rankwise.dataset.readers.tables.frames import is_table
from rankwise.dataset.readers.tables.json_lines import is_json_document
from rankwise.dataset.readers.tables.table import parse_table, read_table
from rankwise.errors import InputError, Note, unknown
from rankwise.storage import PathLike
from rankwise.wording import counted, listed

_LINES_TO_LOOK_AT = 5
_ABSENT = "-1"
# An odd constant that spreads query codes over 64 bits.
_SPREAD = np.uint64(0xD6E8FEB86659FD93)


def read_run(source: object, name: str) -> ScoredPairs:
    """The run in a path, a data frame, {query: {item: score}}, {query: [items]} or a matrix of rows."""
    entries = _read(source, RUN, f"run {name!r}")
    notes = [*entries.notes, *_inverted_scores(entries, name)]
    absent = entries.items.texts == _ABSENT
    if absent.any():
        entries = entries.where(~absent)
        notes += forms.absent_results(name, int(absent.sum()))
    return _checked(replace(entries, notes=tuple(notes)), RUN)


def read_qrels(source: object, neighbours: int) -> ScoredPairs:
    """The judgments in any form that `read_run` takes. Of a matrix, the first `neighbours` columns count."""
    entries = _read(source, QRELS, "qrels", neighbours)
    qrels = _checked(entries, QRELS)
    if qrels.values.max() > HIGHEST_GRADE:
        place = entries.place(int(entries.values.argmax()))
        raise InputError(f"{place}: the grade is past the limit of {HIGHEST_GRADE:g}.")
    return qrels


def _read(source: object, layout: PairFormat, called: str, neighbours: int | None = None) -> Entries:
    if is_path(source):
        return _read_file(source, layout, neighbours)
    if isinstance(source, np.ndarray):
        return forms.from_matrix(source, layout, called, neighbours)
    if isinstance(source, Mapping):
        return forms.from_dict(source, layout, called)
    if is_table(source):
        return forms.from_table(read_table(source, called), layout)
    raise InputError(
        f"{called} must be a file, a data frame, {layout.nested}, not a {type(source).__name__}."
    )


def _read_file(source: PathLike, layout: PairFormat, neighbours: int | None) -> Entries:
    path, key = split_key(source)
    kind = format_of(path)
    if kind in ("workbook", *COLUMNAR_FILES):
        return forms.from_table(read_table(source), layout)
    if kind != "text":
        rows = read_collection(source).rows
        return forms.from_matrix(rows.read(0, rows.n), layout, str(source), neighbours)
    text, notes = read_text(path)
    if suffix_of(path) == ".json" or is_json_document(str(path), text):
        entries = _read_json(text, layout, str(path), key)
    elif layout.is_ranked and _has_only_ranks(text):
        entries = forms.from_ranks(text, str(path))
    elif (width := _trec_width(text, layout, str(path))) is None:
        entries = forms.from_table(parse_table(str(path), text), layout)
    else:
        entries = forms.from_lines(text, layout, width, str(path))
    return replace(entries, notes=(*notes, *entries.notes))


def _has_only_ranks(text: str) -> bool:
    """Whether its lines are `query document rank`, as in MS MARCO's runs."""
    lines = first_lines(text, _LINES_TO_LOOK_AT)
    return bool(lines) and all(re.fullmatch(r'[^\s,;|"]+\s+\S+\s+\d+(\.0*)?\s*', line) for line in lines)


def _read_json(text: str, layout: PairFormat, source: str, part: str | None) -> Entries:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in pairs:
            if key in members:
                raise InputError(f"{source}: the id {key!r} comes twice in one object. Keep one.")
            members[key] = value
        return members

    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{source} must hold {layout.nested}.")
    if MTEB_KEY in content:
        name, run = run_in_predictions(content, part, source)
        return replace(forms.from_dict(run, layout, source), read_as=f"MTEB's predictions for `{name}`")
    return forms.from_dict(content, layout, source)


def _trec_width(text: str, layout: PairFormat, source: str) -> int | None:
    """The number of fields that count in TREC's lines; None for a table with separators or a header."""
    lines = first_lines(text, _LINES_TO_LOOK_AT)
    if not lines:
        raise InputError(f"{source} holds no {layout.entries}. {layout.expected}")
    widths = [_width_of(line, layout) for line in lines]
    names = (re.split(r'[\s,;|"]+', line.lower()) for line in lines)
    if any(not width and set(words) & set(layout.names) for width, words in zip(widths, names, strict=True)):
        return None
    if any(widths):
        return next(filter(None, widths))
    # What has no separator can only be TREC's lines, gone wrong: their reader names the fault.
    return None if re.search(r'[,;|"]', lines[-1]) else layout.width_for(len(lines[0].split()))


def _width_of(line: str, layout: PairFormat) -> int | None:
    fields = line.split()
    width = layout.width_for(len(fields))
    if len(fields) < width or fields[0][0] in '"{' or fields[0][-1] in ",;|":
        return None
    return width if is_number(fields[layout.places[width][2]].replace(",", ".")) else None


def _checked(entries: Entries, layout: PairFormat) -> ScoredPairs:
    if not len(entries.values):
        raise InputError(f"{entries.source} holds no {layout.entries}. {layout.expected}")
    if (faults := np.flatnonzero(~np.isfinite(entries.values))).size:
        fault = "NaN" if np.isnan(entries.values[faults[0]]) else "infinite"
        raise InputError(f"{entries.place(faults[0])}: the {layout.value} is {fault}. Fix or drop it.")
    entries = _without_repeats(entries, layout)
    query_ids = list(entries.query_ids)
    rows = entries.rows
    return ScoredPairs(
        source=entries.source,
        query_keys=IdColumn.of_texts(query_ids) if rows is None else RowNumbers(np.arange(len(query_ids))),
        queries=entries.queries,
        items=entries.items if rows is None else RowNumbers(rows),
        values=entries.values,
        notes=entries.notes,
        read_as=entries.read_as,
    )


def _without_repeats(entries: Entries, layout: PairFormat) -> Entries:
    """The entries with each repeated judgment of the same grade once. Any other repeat is refused."""
    repeats = []
    keys = entries.items.hashes[0] + entries.queries.astype(np.uint64) * _SPREAD
    ordered = np.sort(keys)
    seen: dict[tuple[int, str], int] = {}
    for entry in np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        query = entries.queries[entry]
        item = entries.items.texts[entry]
        if (first := seen.setdefault((query, item), entry)) != entry:
            if (
                not layout.is_ranked
                and entries.rows is None
                and entries.values[first] == entries.values[entry]
            ):
                repeats.append(entry)
                continue
            earlier = entries.place(first).removeprefix(f"{entries.source}, ")
            raise InputError(
                f"{entries.place(entry)}: query {list(entries.query_ids)[query]} has the document {item} "
                f"again; it first came at {earlier}. Keep one."
            )
    if not repeats:
        return entries
    message = (
        f"{entries.place(repeats[0])} repeats a judgment with the same grade, so it counts once. "
        f"The qrels have {counted(len(repeats), 'such repeat')}."
    )
    kept = entries.where(~np.isin(np.arange(len(keys)), repeats))
    return replace(kept, notes=(*kept.notes, Note("repeated_judgments", message)))


def _inverted_scores(entries: Entries, name: str) -> Iterator[Note]:
    """A note if the run's scores rise down its lists, as distances do."""
    if entries.first_ranks is not None:
        is_inverted = _rise_with_rank(entries.first_ranks, entries.queries, entries.values)
    else:
        # Without ranks the order means less, so it must rise throughout.
        steps = np.diff(entries.values)[entries.queries[1:] == entries.queries[:-1]]
        is_inverted = bool((steps >= 0).all() and (steps > 0).sum() > 1)
    if is_inverted:
        yield Note(
            "inverted_scores",
            f"The lists of {name} are probably upside down: its scores rise, as distances do. "
            "Negate them, or name their column distance.",
        )


def _rise_with_rank(ranks: Array, queries: Ints, scores: Array) -> bool:
    order = np.lexsort((ranks, queries[: len(ranks)]))
    ranks = ranks[order]
    queries = queries[order]
    scores = scores[order]
    steps = (queries[1:] == queries[:-1]) & (ranks[1:] > ranks[:-1])
    return bool((steps & (scores[1:] > scores[:-1])).sum() > (steps & (scores[1:] < scores[:-1])).sum())


def run_in_predictions(content: Mapping[str, Any], key: str | None, source: str) -> tuple[str, Any]:
    """The name, as `subset/split`, and the run that `key` picks. It may give either half alone."""
    runs = {
        f"{subset}/{split}": run
        for subset, splits in content.items()
        if subset != MTEB_KEY and isinstance(splits, Mapping)
        for split, run in splits.items()
        if isinstance(run, Mapping)
    }
    if not runs:
        raise InputError(f"{source} holds no search results. Give MTEB's predictions for a retrieval task.")
    picked = [name for name in runs if key in (None, name, *name.rsplit("/", 1))]
    if not picked:
        raise InputError(f"{source}: {unknown('subset or split', str(key), runs)}")
    if len(picked) > 1:
        raise InputError(f"{source} has the runs {listed(picked)}. Name one, as in {source}:{picked[0]}.")
    return picked[0], runs[picked[0]]
