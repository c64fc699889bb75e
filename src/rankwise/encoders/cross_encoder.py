"""Scores pairs of a query and a text, by a pretrained cross-encoder or by the user's own function."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import Array, numeric
from rankwise.encoders.cache import digest
from rankwise.encoders.embedding import models_by_name
from rankwise.encoders.endpoint import is_hosted
from rankwise.encoders.outputs import Outputs
from rankwise.encoders.pretrained import Pretrained
from rankwise.errors import InputError
from rankwise.options import ModelOptions
from rankwise.wording import as_option, counted, flag_of

TextPairs = Sequence[tuple[str, str]]


class PretrainedScorer(Pretrained):
    loader = "CrossEncoder"
    publisher = "cross-encoder"

    def score(self, pairs: TextPairs, one_list: TextPairs) -> tuple[Outputs, float | None]:
        """Returns a score for each pair, and the milliseconds that `one_list` takes if the model ran."""

        def compute(rows: Sequence[int]) -> tuple[Array, Sequence[bool]]:
            some = self.truncation.pairs([pairs[row] for row in rows])
            return self._predict(some)[:, None], self.are_truncated(*zip(*some, strict=True))

        keys = [digest(ascii(pair).encode()) for pair in pairs]
        sizes = [len(query) + len(text) for query, text in pairs]
        outputs = self.outputs(keys, sizes, compute, f"Reranking with {Path(self.name).name}")
        return outputs, self.milliseconds(lambda: self._predict(self.truncation.pairs(one_list)), repeats=1)

    def _predict(self, pairs: TextPairs) -> Array:
        # The library would give a model that has no such head an untrained one, and so random scores.
        is_classifier = getattr(self.model[0], "transformer_task", "") == "sequence-classification"
        if self.model.num_labels != 1 or (is_classifier and self.has_classifier_head() is False):
            raise InputError(
                f"{self.name} is no cross-encoder for ranking. Give {as_option('rerank')} one such as "
                "cross-encoder/ms-marco-MiniLM-L6-v2."
            )
        return np.asarray(self.model.predict(list(pairs), show_progress_bar=False))


@dataclass(frozen=True)
class FunctionScorer:
    name: str
    function: Callable[[TextPairs], Any]

    def score(self, pairs: TextPairs, one_list: TextPairs) -> tuple[Outputs, float]:
        start = time.perf_counter()
        scores = numeric(self.function(list(pairs)), f"{self.name}'s scores")
        if scores.shape != (len(pairs),) or not np.isfinite(scores).all():
            raise InputError(
                f"{self.name} must give one finite score for each of {counted(len(pairs), 'pair')}."
            )
        took = 1000 * (time.perf_counter() - start) * len(one_list) / len(pairs)
        return Outputs(scores[:, None]), round(took, 2)


def open_scorer(given: Any, options: ModelOptions, threads: int | None) -> PretrainedScorer | FunctionScorer:
    (name, model), *others = models_by_name(given, as_option("rerank")).items()
    if others:
        raise InputError(f"{flag_of('rerank')} takes one model.")
    if is_hosted(model):
        raise InputError(
            f"{flag_of('rerank')} takes no hosted model, since OpenAI's protocol has no reranking. Give a "
            "cross-encoder's name or folder, or in Python a function."
        )
    if isinstance(model, str | Path):
        return PretrainedScorer(str(model), options, threads)
    return FunctionScorer(name, getattr(model, "predict", model))
