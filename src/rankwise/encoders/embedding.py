"""Turns a corpus into vectors, by a pretrained model or by the user's own function."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.checks import as_list
from rankwise.data.arrays import Array, numeric
from rankwise.data.collection import Corpus
from rankwise.encoders.cache import digest
from rankwise.encoders.endpoint import ModelAddress, is_hosted, key_variables
from rankwise.encoders.hosted import HostedEncoder, refuse_past_max_tokens
from rankwise.encoders.outputs import Embedded, truncation_notes
from rankwise.encoders.pretrained import INPUTS_PER_STEP, Pretrained
from rankwise.encoders.prompts import known_prompts
from rankwise.encoders.tokens import TokenCount, count_tokens, sample_by_length
from rankwise.errors import InputError
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.options import ModelOptions
from rankwise.reports.progress import progress
from rankwise.wording import as_option, counted

_MEASURES = {"cosine": "cosine", "dot": "dot", "euclidean": "l2", "manhattan": "l1"}
# The names under which a model's configuration may hold a prompt.
_PROMPT_NAMES = {
    "queries": ("query", "retrieval.query", "s2p_query"),
    "items": ("document", "passage", "corpus", "retrieval.passage"),
}
_IMAGES_PER_BATCH = 8


class PretrainedEncoder(Pretrained):
    loader = "SentenceTransformer"
    publisher = "sentence-transformers"

    def embed(self, corpus: Corpus, role: str, prompt: str | None) -> Embedded:
        """Returns the corpus's vectors. `role` is "items" or "queries"; `prompt` defaults to the model's."""
        config = self._configuration()
        kind = "image" if corpus.images else "text"
        if kind not in config["modalities"]:
            raise InputError(f"The model {self.name} does not take {kind}s, which {corpus.source} holds.")
        prompt = self._own_prompt(config, role, kind) if prompt is None else prompt
        # Only a model with a route for each role tells them apart by more than the prompt.
        start = repr((kind, prompt, role if config["has_routes"] else None)).encode()
        contents = map(Path.read_bytes, corpus.images) if corpus.images else map(str.encode, corpus.texts)
        keys, sizes = zip(*((digest(start + each), len(each)) for each in contents), strict=True)

        def encode(inputs: list[Any]) -> Array:
            method = self.model.encode_query if role == "queries" else self.model.encode_document
            return np.asarray(method(inputs, prompt=prompt, show_progress_bar=False))

        def inputs_at(rows: Sequence[int]) -> list[Any]:
            inputs = _inputs(corpus, rows)
            return inputs if corpus.images else self.truncation.texts(inputs)

        def compute(rows: Sequence[int]) -> tuple[Array, Sequence[bool]]:
            if corpus.images:  # Decoded photos are large.
                batches = (rows[at : at + _IMAGES_PER_BATCH] for at in range(0, len(rows), _IMAGES_PER_BATCH))
                return np.concatenate([encode(inputs_at(batch)) for batch in batches]), [False] * len(rows)
            texts = inputs_at(rows)
            return encode(texts), self.are_truncated([prompt + text for text in texts])

        outputs = self.outputs(keys, sizes, compute, f"Embedding {role} with {Path(self.name).name}")
        typical = int(np.argsort(sizes)[len(sizes) // 2])
        took = self.milliseconds(lambda: encode(inputs_at([typical])))
        notes = (*outputs.notes, *truncation_notes(Path(self.name).name, outputs, role, config["max_tokens"]))
        return Embedded(outputs.values, config["measure"], prompt, took, outputs.n_computed, notes)

    def count_tokens(self, texts: Sequence[str]) -> TokenCount | None:
        """Returns about how much of these texts the model reads, or None if that is not known."""
        config = self._configuration()
        if "text" not in config["modalities"]:
            return None
        sample = sample_by_length(texts)
        key = "tokens " + digest(b"".join(map(cache(lambda text: digest(text.encode())), sample))).hex()
        if (tokens := self.cache.get_metadata(key)) is None:
            tokens = list(map(cache(self.truncation.estimated_tokens), sample))
            self.cache.put_metadata(key, tokens)
        return count_tokens(texts, tokens, config["max_tokens"])

    def unread_share(self, texts: Sequence[str]) -> float:
        """Returns about what share of the characters lies past the model's limit."""
        # No token is shorter than a byte, so short texts need no tokenizer, and a cached run no model.
        limit = self._configuration()["max_tokens"] or math.inf
        is_short = all(len(text.encode()) <= limit for text in sample_by_length(texts))
        count = None if is_short else self.count_tokens(texts)
        return count.unread_share if count else 0.0

    def _configuration(self) -> Mapping[str, Any]:
        """Returns the model's configuration, cached so that a run need not load the model for it."""
        if (config := self.cache.get_metadata("configuration")) is None:
            model = self.model
            has_head = self.has_classifier_head() and model.config.num_labels == 1
            if has_head or self._location.saved_as == "CrossEncoder":
                raise InputError(
                    f"{self.name} is a cross-encoder, which makes no vectors. Give it as "
                    f"{as_option('rerank')}."
                )
            config = {
                "measure": _MEASURES.get(model.similarity_fn_name, "cosine"),
                "prompts": model.prompts,
                "default_prompt": model.prompts.get(model.default_prompt_name) or "",
                "max_tokens": model.max_seq_length,
                "modalities": model.modalities,
                "has_routes": "task" in model.get_model_kwargs(),
            }
            self.cache.put_metadata("configuration", config)
        return dict(config)

    def _own_prompt(self, config: Mapping[str, Any], role: str, kind: str) -> str:
        if kind == "image":
            return ""
        configured = (config["prompts"].get(name) for name in _PROMPT_NAMES[role])
        known = known_prompts(self.name)[role == "items"]
        return str(next(filter(None, configured), known or config["default_prompt"]))


@dataclass(frozen=True)
class FunctionEncoder:
    """A user's function as an encoder. Its vectors are not cached, as nothing shows when it has changed."""

    name: str
    function: Callable[[list[Any]], Any]

    def count_tokens(self, texts: Sequence[str]) -> TokenCount | None:
        return None

    def unread_share(self, texts: Sequence[str]) -> float:
        return 0.0

    def embed(self, corpus: Corpus, role: str, prompt: str | None) -> Embedded:
        parts: list[Array] = []
        start = time.perf_counter()
        with progress(f"Embedding {role} with {self.name}", len(corpus)) as advance:
            for first in range(0, len(corpus), INPUTS_PER_STEP):
                rows = range(first, min(first + INPUTS_PER_STEP, len(corpus)))
                part = numeric(self.function(_inputs(corpus, rows, prompt or "")), f"{self.name}'s vectors")
                width = (parts[0] if parts else part).shape[1:]
                if part.ndim != 2 or part.shape != (len(rows), *width) or not part.size:
                    raise InputError(
                        f"{self.name} gave an array of shape {part.shape} for {counted(len(rows), 'input')}. "
                        "It must give one vector for each, all of one length."
                    )
                parts.append(part)
                advance(len(rows))
        took = 1000 * (time.perf_counter() - start) / len(corpus)
        return Embedded(np.concatenate(parts), "cosine", prompt or "", round(took, 2), len(corpus))


Encoder = PretrainedEncoder | HostedEncoder | FunctionEncoder


def _inputs(corpus: Corpus, rows: Sequence[int], prompt: str = "") -> list[Any]:
    if corpus.read_pixels is None:
        return [prompt + corpus.texts[row] for row in rows]
    from PIL import Image

    return [Image.fromarray(corpus.read_pixels(corpus.images[row])).convert("RGB") for row in rows]


def models_by_name(given: Any, flag: str) -> dict[str, Any]:
    """Returns the models by name, given a name, an address, a folder or a function, or several."""
    if isinstance(given, Mapping):
        models = {str(name): model for name, model in given.items()}
    else:
        models = {}
        for place, model in enumerate(as_list(given), 1):
            name = str(model) if isinstance(model, str | Path) else getattr(model, "__name__", "")
            is_usable = isinstance(model, str | Path) or (name.isidentifier() and name not in models)
            models[name if is_usable else f"model{place}"] = model
        models = _without_addresses(models)
    if not models or not all(isinstance(one, str | Path) or callable(one) for one in models.values()):
        raise InputError(
            f"{flag} takes a model's name, its address, its folder or a function; or a list of those."
        )
    refuse_past(MAX_MEASURES, len(models), "models", "One analysis")
    return models


def _without_addresses(models: dict[str, Any]) -> dict[str, Any]:
    """Returns the models with each hosted one under its own name, unless another has that name too."""
    names = [ModelAddress.parse(name).name if is_hosted(name) else name for name in models]
    return {
        name if names.count(name) == 1 else given: model
        for name, (given, model) in zip(names, models.items(), strict=True)
    }


def open_encoders(options: ModelOptions, threads: int | None) -> dict[str, Encoder]:
    """Returns an encoder for each model, by name. All are located now, so that a wrong name fails early."""
    key_variables(options.key)
    encoders: dict[str, Encoder] = {}
    for name, model in models_by_name(options.model, as_option("model")).items():
        if is_hosted(model):
            encoders[name] = HostedEncoder(model, options)
        elif isinstance(model, str | Path):
            encoders[name] = PretrainedEncoder(str(model), options, threads)
        else:
            encoders[name] = FunctionEncoder(name, getattr(model, "encode", model))
    hosted = [each for each in encoders.values() if isinstance(each, HostedEncoder)]
    for each in hosted:
        each.job = hosted
    return encoders


def check_hosted(encoders: Sequence[Encoder], corpora: Mapping[str, Corpus], options: ModelOptions) -> None:
    """Refuses a job past `max_tokens`, and then tries each hosted model. `corpora` are by role."""
    refuse_past_max_tokens(
        (encoder, encoder.unpaid_tokens(corpus, role, prompt))
        for role, corpus in corpora.items()
        for encoder, prompt in zip(encoders, given_prompts(options, role, len(encoders)), strict=True)
        if isinstance(encoder, HostedEncoder)
    )
    # A wrong key or name must not show only after the other models' work.
    for encoder in encoders:
        if isinstance(encoder, HostedEncoder):
            encoder.check()


def given_prompts(options: ModelOptions, role: str, n_models: int) -> list[str | None]:
    """Returns the user's prompt for each model, or None where the model's own is to be used."""
    given = as_list(options.query_prompt if role == "queries" else options.document_prompt) or [None]
    if len(given) not in (1, n_models) or not all(one is None or isinstance(one, str) for one in given):
        flag = as_option("query_prompt") if role == "queries" else as_option("document_prompt")
        raise InputError(f"Give one text as {flag} for all models, or one for each of the {n_models}.")
    return given if len(given) == n_models else given * n_models
