"""A folder of files as one collection."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rankwise.data.arrays import TEXT, Array, Ints
from rankwise.data.blocks import Compact, stacked
from rankwise.data.rows import Rows
from rankwise.dataset.readers.arrays.sparse import OpenWidthRows, stack_open_width
from rankwise.dataset.readers.opening import NoRowsError, has_known_suffix, reading, suffix_of
from rankwise.dataset.readers.read_options import Contents
from rankwise.dataset.readers.stored_rows import check_shape
from rankwise.dataset.readers.tables import cells
from rankwise.errors import InputError
from rankwise.wording import as_option, counted, listed


class ShardedRows(Rows):
    def __init__(self, shards: Sequence[Rows], source: str) -> None:
        self.shards = shards
        self._starts: list[int] = np.cumsum([0] + [shard.n for shard in shards]).tolist()
        self.n = self._starts[-1]
        self.dim = shards[0].dim
        self.source = source
        self.paths = tuple(path for shard in shards for path in shard.paths)

    @property
    def compact(self) -> Compact | None:
        return self._stacked

    @cached_property
    def _stacked(self) -> Compact | None:
        return stacked([shard.compact for shard in self.shards])

    def shard_of(self, row: int) -> int:
        return int(np.searchsorted(self._starts, row, side="right")) - 1

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[int, Array]]:
        stop = self.n if stop is None else stop
        for shard, offset in zip(self.shards, self._starts, strict=False):
            if offset < stop and start < offset + shard.n:
                for first, block in shard.blocks(max(start - offset, 0), min(stop - offset, shard.n)):
                    yield offset + first, block.copy()  # A view would keep its file open.

    def read(self, start: int, stop: int) -> Array:
        return np.concatenate([block for _, block in self.blocks(start, stop)] or [self.shards[0].read(0, 0)])

    def take(self, rows: Ints) -> Array:
        distinct, order = np.unique(rows, return_inverse=True)
        groups = np.split(distinct, np.searchsorted(distinct, self._starts[1:-1]))
        pieces = [
            shard.take(group - offset)
            for shard, offset, group in zip(self.shards, self._starts, groups, strict=False)
            if group.size
        ]
        return np.concatenate(pieces or [self.read(0, 0)])[order]

    def place(self, row: int) -> str:
        shard = self.shard_of(row)
        return self.shards[shard].place(row - self._starts[shard])


_NOT_DATA = re.compile(r"[._]|~\$|readme|licen[cs]e", re.IGNORECASE)
_SPLIT = re.compile(r"^(.+)-\d{5}-of-\d{5}")
_OTHER_ROLE = re.compile(r"quer(y|ies)|label|truth|neighbo|(?<![a-z])(ids|test|gt)(?![a-z])", re.IGNORECASE)


def list_shards(folder: Path) -> list[Path]:
    """The folder's data files, part2 before part10, with those in partitions such as `year=2024/`."""
    shards = []
    with reading(folder):
        if saved := _hugging_face_shards(folder):
            return saved
        for path in sorted(folder.iterdir(), key=_natural_order):
            if _NOT_DATA.match(path.name):
                continue
            if path.is_dir():
                shards += list_shards(path) if "=" in path.name else []
            elif has_known_suffix(path):
                shards.append(path)
        # A data set from the Hugging Face Hub keeps its files in `data`.
        if not shards and any((folder / "data").glob("*-of-*.parquet")):
            return list_shards(folder / "data")
    return shards


def _hugging_face_shards(folder: Path) -> list[Path]:
    """The files of a data set that `save_to_disk` wrote, without the caches beside them; or none."""
    if (splits_file := folder / "dataset_dict.json").is_file():
        splits = json.loads(splits_file.read_bytes())["splits"]
        if len(splits) > 1:
            raise InputError(
                f"{folder} has the splits {listed(splits)}. Name one, as in {folder / splits[0]}."
            )
        folder /= Path(splits[0]).name
    if not ((folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()):
        return []
    files = json.loads((folder / "state.json").read_bytes())["_data_files"]
    return [folder / Path(file["filename"]).name for file in files]


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def folder_contents(folder: Path, read: Callable[[Path], Contents]) -> Contents:
    shards = list_shards(folder)
    _check_one_series(folder, shards)
    parts: dict[Path, Contents] = {}
    for path in shards:
        with suppress(NoRowsError):
            parts[path] = read(path)
    if not parts:
        raise InputError(f"{folder} holds no images and no files with vectors.")
    names = [str(path.relative_to(folder)) for path in parts]
    open_widths = [part.rows for part in parts.values() if isinstance(part.rows, OpenWidthRows)]
    if len(open_widths) == len(parts):
        joined = _joined(folder, list(parts.values()), names)
        return replace(joined, rows=stack_open_width(open_widths, str(folder)))
    _check_same_columns(parts)
    return _joined(folder, list(parts.values()), names)


def _check_one_series(folder: Path, shards: Sequence[Path]) -> None:
    """Refuses a folder that mixes formats or splits, or has queries or labels beside the vectors."""
    kinds = {
        (suffix_of(path), bool(_OTHER_ROLE.search(path.name)), *_SPLIT.findall(path.name)): path.name
        for path in shards
    }
    if len(kinds) > 1:
        raise InputError(
            f"{folder} holds {listed(list(kinds.values()))}, which do not look like shards of one "
            "collection. Name one file, or put the shards in a folder of their own."
        )


def _check_same_columns(parts: Mapping[Path, Contents]) -> None:
    first_path, first = next(iter(parts.items()))
    for path, part in parts.items():
        if part.rows.dim != first.rows.dim:
            fault = f"has {counted(part.rows.dim, 'dimension')}, but {first_path} has {first.rows.dim:,}"
        elif part.dimensions and first.dimensions and part.dimensions != first.dimensions:
            fault = f"has other columns than {first_path}, or has them in another order"
        else:
            continue
        raise InputError(f"{path} {fault}. Shards must have the same columns.")


def _joined(folder: Path, parts: Sequence[Contents], names: Sequence[str]) -> Contents:
    rows = ShardedRows([part.rows for part in parts], str(folder))
    check_shape((rows.n, rows.dim), rows.source, is_dense=False)  # Each shard has met its own limit.
    labels = [part.labels for part in parts if part.labels is not None]
    remarks = min(parts[::-1], key=lambda part: part.labels is not None).remarks
    notes = [note for part in parts for note in part.notes]
    return Contents(
        rows,
        _joined_ids(rows, parts),
        np.concatenate(labels) if len(labels) == len(parts) else None,
        item_shape=parts[0].item_shape,
        remarks=(f"{counted(len(parts), 'shard')} ({listed(names, 2)})", *remarks),
        notes=tuple(notes[:3]),
    )


def _joined_ids(rows: ShardedRows, parts: Sequence[Contents]) -> Array | None:
    own = [part.ids for part in parts]
    if all(ids is None for ids in own):
        return None
    # The first shard of a data frame saved in slices has an index that only counts its rows.
    own[0] = (
        np.arange(parts[0].rows.n).astype(TEXT) if own[0] is None and parts[0].index_counts_rows else own[0]
    )
    for ids, part in zip(own, parts, strict=True):
        if ids is None:
            raise InputError(f"{part.rows.source} has no ids, but other shards have. Give all of them ids.")
    texts = np.concatenate([ids for ids in own if ids is not None])
    if repeat := cells.first_repeat(texts):
        one, other = (rows.shards[rows.shard_of(row)].source for row in repeat)
        raise InputError(
            f"The id {cells.quoted(texts[repeat[0]])} is in both {one} and {other}. "
            f"Make the ids distinct, or give {as_option('id_column', '')}'none'."
        )
    return texts
