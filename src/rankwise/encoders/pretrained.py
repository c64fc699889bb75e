"""Pretrained models, run by sentence-transformers. One is loaded only when the cache lacks something."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from importlib import metadata
from typing import Any, ClassVar

import numpy as np

from rankwise.data.arrays import Array
from rankwise.encoders.cache import Batch, ModelCache, cache_folder
from rankwise.encoders.hub import hub_deadline, locate
from rankwise.encoders.outputs import Outputs, cached_outputs
from rankwise.errors import InputError, needs_extra
from rankwise.options import ModelOptions
from rankwise.reports.progress import progress
from rankwise.wording import as_option

# A cut changes only the tokens of the word that it falls in. These spare ones keep that far from the rest.
_SPARE_TOKENS = 128
_CHARACTERS_PER_TOKEN = 6


class Truncation:
    """Shortens long texts to save tokenizing time, without changing the tokens that the model reads."""

    def __init__(self, tokenizer: Any, max_tokens: float | None) -> None:
        self._tokenizer = tokenizer
        self._enough = 2 * (max_tokens or float("inf")) + _SPARE_TOKENS
        self._count_whole = cache(self._count)

    def texts(self, texts: Sequence[str]) -> list[str]:
        return [self._shortened(text, self._enough) for text in texts]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Returns the pairs shortened. The longer text stays the longer, as it gets the odd token."""
        shortened = cache(self._shortened)
        count = cache(self._count)

        def shorten(query: str, text: str) -> tuple[str, str]:
            short_query = shortened(query, self._enough)
            short_text = shortened(text, self._enough)
            is_whole = (short_query, short_text) == (query, text)
            if is_whole or min(count(short_query), count(short_text)) <= self._enough:
                return short_query, short_text
            if self._count_whole(query) > self._count_whole(text):
                return shortened(query, count(short_text)), short_text
            return short_query, shortened(text, count(short_query))

        return [shorten(*pair) for pair in pairs]

    def estimated_tokens(self, text: str) -> float:
        """Returns about how many tokens the whole text has. Only its start is tokenised."""
        start = self._shortened(text, self._enough)
        return self._count(start) * len(text) / max(1, len(start))

    def _shortened(self, text: str, n_tokens: float) -> str:
        """Returns a part of the text with over `n_tokens`, from the end that the tokenizer keeps, or all."""
        size = _CHARACTERS_PER_TOKEN * n_tokens
        while size < len(text):
            part = text[-int(size) :] if self._tokenizer.truncation_side == "left" else text[: int(size)]
            if self._count(part) > n_tokens:
                return part
            size *= 2
        return text

    def _count(self, text: str) -> int:
        return len(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


INPUTS_PER_STEP = 128
"""So many are computed between two writes to the cache. It is a multiple of the library's batch size."""
_LIBRARIES = ("sentence-transformers", "transformers")
_TIMED_CALLS = 3
_MAX_SPECIAL_TOKENS = 8

Compute = Callable[[Sequence[int]], tuple[Array, Sequence[bool]]]
"""For the inputs at some rows: a row of floats each, and whether each was cut at the model's length."""


class Pretrained:
    loader: ClassVar[str]
    """The class of sentence-transformers that loads it."""
    publisher: ClassVar[str]

    def __init__(self, name: str, options: ModelOptions, threads: int | None) -> None:
        self.name = name
        self._location = locate(name, self.publisher)
        self._threads = threads
        self._trusted = bool(options.trust_remote_code)
        identity = f"{self.loader} {self._location.identity} {self._trusted}"
        folder = cache_folder(options.cache)
        self._runtime = " ".join([*map(_version, _LIBRARIES), self._location.dtype])
        # The model's first file belongs to the runtime that first opens it. Any other gets its own.
        self.cache = ModelCache(folder, self._location.name, identity)
        owner = self.cache.get_metadata("runtime")
        if owner is None and self.cache.is_writable:
            self.cache.put_metadata("runtime", self._runtime)
        elif owner not in (None, self._runtime):
            self.cache = ModelCache(folder, self._location.name, f"{identity} {self._runtime}")

    @cached_property
    def model(self) -> Any:
        """The loaded model: on a GPU where there is one, which is the library's default."""
        with needs_extra("models", "A pretrained model"):
            import sentence_transformers

        load = getattr(sentence_transformers, self.loader)
        with self._as_input_error("load"), _bars_on_terminals_only(), hub_deadline(self._location.name):
            return load(
                self._location.name, revision=self._location.revision, trust_remote_code=self._trusted
            )

    @cached_property
    def truncation(self) -> Truncation:
        return Truncation(self.model.tokenizer, self.model.max_seq_length)

    def has_classifier_head(self) -> bool | None:
        """Returns whether the model was saved with a classification head, or None if it does not say."""
        names = getattr(self.model.config, "architectures", None)
        return any("ForSequenceClassification" in name for name in names) if names else None

    def outputs(self, keys: Sequence[bytes], sizes: Sequence[int], compute: Compute, label: str) -> Outputs:
        """Returns the model's output for each key. Missing ones are computed, and cached batch by batch."""
        return cached_outputs(
            self.cache, keys, lambda missing: self._computed(missing, sizes, compute, label)
        )

    def _computed(
        self, missing: dict[bytes, int], sizes: Sequence[int], compute: Compute, label: str
    ) -> Iterator[Batch]:
        # Inputs of like length go together, since a batch is padded to its longest.
        ordered = sorted(missing.items(), key=lambda entry: (-sizes[entry[1]], entry[1]))
        self.model  # noqa: B018  Loading comes before the bar, whose estimate it would spoil.
        self.cache.put_metadata("runtime", self._runtime)  # A damaged file has been started anew.
        with progress(label, len(ordered)) as advance:
            for first in range(0, len(ordered), INPUTS_PER_STEP):
                keys, rows = zip(*ordered[first : first + INPUTS_PER_STEP], strict=True)
                with self._running():
                    floats, are_truncated = compute(rows)
                if not np.isfinite(floats).all():
                    raise InputError(f"The model {self.name} gives NaN or infinite values. Choose another.")
                self.cache.put(keys, floats, are_truncated)
                advance(len(keys))
                yield keys, floats, are_truncated

    def milliseconds(self, call: Callable[[], object], repeats: int = _TIMED_CALLS) -> float | None:
        """Returns the fastest time of `repeats` calls, or None if the model never had to be loaded."""
        if "model" not in vars(self):
            return None
        times = []
        with self._running():
            for _ in range(repeats):
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
        return round(1000 * min(times), 2)

    def are_truncated(self, *texts: Sequence[str]) -> list[bool]:
        """Returns whether each text, or each pair of texts, has more tokens than the model reads."""
        limit = self.model.max_seq_length or np.inf
        rows = list(zip(*texts, strict=True))
        # No token is shorter than a byte, so most short texts need no counting.
        sizes = (len("".join(row).encode()) + _MAX_SPECIAL_TOKENS for row in rows)
        long = [at for at, size in enumerate(sizes) if size > limit]
        cut = [False] * len(rows)
        if long:
            tokens = self.model.tokenizer(*([side[at] for at in long] for side in texts), verbose=False)
            for at, ids in zip(long, tokens["input_ids"], strict=True):
                cut[at] = len(ids) > limit
        return cut

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.model  # noqa: B018  Loading names the extra, if torch is missing.
        import torch

        before = torch.get_num_threads()
        torch.set_num_threads(self._threads or before)
        try:
            with self._as_input_error("run"):
                yield
        finally:
            torch.set_num_threads(before)

    @contextmanager
    def _as_input_error(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each architecture has errors of its own.
            reason = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
            may_need_code = verb == "load" and isinstance(error, ValueError) and not self._trusted
            hint = (
                f" If it needs code of its own, and you trust that, give "
                f"{as_option('trust_remote_code', True)}."
            )
            raise InputError(
                f"Cannot {verb} the model {self.name}: {reason}.{hint if may_need_code else ''}"
            ) from error


def _version(library: str) -> str:
    """Returns the installed version without importing the library, which takes seconds."""
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "none"


@contextmanager
def _bars_on_terminals_only() -> Iterator[None]:
    """Keeps the library's progress bars out of logs. On a terminal they show the download."""
    from transformers.utils import logging as bars

    were_shown = bars.is_progress_bar_enabled()
    if not sys.stderr.isatty():
        bars.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            bars.enable_progress_bar()
