"""Vectors from a hosted model: in batches, through the cache, and within a limit on what a job may cost."""

import base64
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from rankwise.checks import whole_number
from rankwise.data.arrays import Array
from rankwise.data.collection import Corpus
from rankwise.encoders.cache import Batch, ModelCache, cache_folder, digest
from rankwise.encoders.endpoint import Endpoint, Refused, concurrently
from rankwise.encoders.outputs import Embedded, cached_outputs, truncation_notes
from rankwise.encoders.prompts import known_prompts
from rankwise.encoders.tokens import TokenCount, count_tokens, estimated_tokens, sample_by_length
from rankwise.errors import InputError
from rankwise.options import ModelOptions
from rankwise.reports.progress import progress
from rankwise.wording import as_option, listed

KNOWN_TEXT = "A grey heron waited by the river while 12 ships sailed north."
"""Its vector shows whether a server still runs the model that filled the cache. Caches depend on it."""
# Relative distances between two vectors. A GPU's rounding stays below both.
_OTHER_MODEL = 0.05
_OTHER_TEXT = 0.005
# Far below OpenAI's 2,048 and 300,000, so that a server on a CPU answers in time.
_TEXTS_PER_REQUEST = 63
_TOKENS_PER_REQUEST = 8_000
_OPENAI_TOKEN_LIMIT = 8_192
_TOKEN_LIMITS = (64, 128, 256, 384, 512, 1_024, 2_048, 4_096, 8_192, 16_384, 32_768)
# Words that are one token in common vocabularies.
_PROBE_START = ("the", "water", "is", "in", "a", "house", "and", "we", "go", "to", "work")
_PROBE_ENDS = (("music", "song", "band"), ("money", "bank", "tax"))


class HostedEncoder:
    def __init__(self, address: str, options: ModelOptions) -> None:
        self.endpoint = Endpoint(address, options.key)
        self.name = self.endpoint.name
        self.max_tokens = whole_number(options.max_tokens, "max_tokens")
        self.job: Sequence[HostedEncoder] = [self]
        """The hosted models that share `max_tokens`."""
        identity = f"hosted {self.endpoint.address.url} {self.name}"
        self.cache = ModelCache(cache_folder(options.cache), self.name, identity)
        self._texts_per_request = _TEXTS_PER_REQUEST

    def embed(self, corpus: Corpus, role: str, prompt: str | None) -> Embedded:
        """Returns the corpus's vectors. `role` is "items" or "queries"; `prompt` defaults to the model's."""
        prompt = self._prompt(role, prompt)
        texts = self._texts(corpus)
        self.check()

        def compute(missing: dict[bytes, int]) -> Iterator[Batch]:
            sizes = {row: estimated_tokens(prompt + texts[row]) for row in missing.values()}
            limit = self._token_limit(max(sizes.values()))

            def request(rows: list[int]) -> Batch:
                # The limit and the sizes are rough, so far more is sent than the model should read.
                vectors, are_cut = self._fitted(
                    [_start(prompt + texts[row], 4 * limit) for row in rows], limit
                )
                are_cut = [is_cut or sizes[row] > limit for row, is_cut in zip(rows, are_cut, strict=True)]
                return [keys[row] for row in rows], vectors, are_cut

            with progress(f"Embedding {role} with {self.name}", len(missing)) as advance:
                for batch in concurrently(request, _batches(sizes, 4 * limit)):
                    self.cache.put(*batch)
                    advance(len(batch[0]))
                    yield batch

        keys = [_key(prompt, text) for text in texts]
        outputs = cached_outputs(self.cache, keys, compute)
        notes = (*outputs.notes, *truncation_notes(self.name, outputs, role, self._probed[0], is_rough=True))
        took = self._milliseconds if outputs.n_computed else None
        return Embedded(outputs.values, "cosine", prompt, took, outputs.n_computed, notes)

    def check(self) -> None:
        """Raises unless the server answers, with the model that filled the cache. It asks only once."""
        self._known_vector  # noqa: B018

    def count_tokens(self, texts: Sequence[str]) -> TokenCount | None:
        """Returns about how much of these texts the model reads. The first call may probe the server."""
        tokens = [estimated_tokens(text) for text in sample_by_length(texts)]
        limit, is_final = self._probed
        if not is_final and max(tokens) > limit:
            refuse_past_max_tokens([(each, each._unpaid(texts, "items", None)) for each in self.job])
        return count_tokens(texts, tokens, self._token_limit(max(tokens)))

    def unread_share(self, texts: Sequence[str]) -> float:
        """Returns about what share of the characters lies past the model's limit."""
        count = self.count_tokens(texts)
        return count.unread_share if count else 0.0

    def unpaid_tokens(self, corpus: Corpus, role: str, prompt: str | None) -> dict[bytes, float]:
        """Returns the estimated tokens of each text that the cache lacks, by its key. It sends nothing."""
        return self._unpaid(self._texts(corpus), role, prompt)

    def _unpaid(self, texts: Sequence[str], role: str, prompt: str | None) -> dict[bytes, float]:
        prompt = self._prompt(role, prompt)
        missing = {_key(prompt, text): text for text in texts}
        for keys, _, _ in self.cache.get(sorted(missing)):
            for key in keys:
                del missing[key]
        limit, is_final = self._probed
        most = limit if is_final else _TOKEN_LIMITS[-1]
        return {key: min(estimated_tokens(prompt + text), most) for key, text in missing.items()}

    def _prompt(self, role: str, given: str | None) -> str:
        return known_prompts(self.name)[role == "items"] if given is None else given

    def _texts(self, corpus: Corpus) -> Sequence[str]:
        if corpus.images:
            raise InputError(
                f"The hosted model {self.name} does not take images, which {corpus.source} holds."
            )
        return corpus.texts

    @property
    def _probed(self) -> tuple[int, bool]:
        """The most tokens that the model is known to read, and whether it is known to read no more."""
        if self.endpoint.address.is_openai:
            return _OPENAI_TOKEN_LIMIT, True
        limit, is_final = self.cache.get_metadata("token limit") or (_TOKEN_LIMITS[0], False)
        return limit, is_final

    def _token_limit(self, n_tokens: float) -> int:
        """Returns the tokens that the model reads. The server is probed only as far as `n_tokens`."""
        limit, is_final = self._probed
        while limit < n_tokens and not is_final:
            longer = _TOKEN_LIMITS[_TOKEN_LIMITS.index(limit) + 1]
            if self._reads(longer):
                limit = longer
            is_final = limit != longer or limit == _TOKEN_LIMITS[-1]
            self.cache.put_metadata("token limit", [limit, is_final])
        return limit

    def _reads(self, n_tokens: int) -> bool:
        """Returns whether the model tells apart two texts of nearly that length that differ at the end."""
        self.check()  # An unknown model must not pass for one that refuses long texts.
        start = list(islice(cycle(_PROBE_START), int(0.8 * n_tokens)))
        texts = [" ".join([*start, *islice(cycle(end), int(0.15 * n_tokens))]) for end in _PROBE_ENDS]
        try:
            first, second = (self._checked_alone(text)[0] for text in texts)
        except Refused:
            return False
        return _distance(first, second) > _OTHER_TEXT

    @cached_property
    def _known_vector(self) -> Array:
        """The known text's vector, once the server has given the same one as the cache holds."""
        vector: Array = self._request([KNOWN_TEXT])[0]
        if (stored := self.cache.get_metadata("known vector")) is None:
            self.cache.put_metadata("known vector", stored := vector.tolist())
        known = np.array(stored, np.float32)
        self._refuse_other_model(known, vector)
        return known

    @cached_property
    def _milliseconds(self) -> float:
        start = time.perf_counter()
        self._request([KNOWN_TEXT])
        return round(1000 * (time.perf_counter() - start), 2)

    def _refuse_other_model(self, known: Array, vector: Array) -> None:
        if len(vector) != len(known):
            change = f"vectors of {len(vector):,} dimensions, where it gave {len(known):,}"
        elif _distance(known, vector) > _OTHER_MODEL:
            change = "another vector than before for the same text"
        else:
            return
        raise InputError(
            f"The model {self.endpoint} has changed: it gives {change}. Put the earlier model back; or, to "
            f"embed everything anew, give another {as_option('cache')} or delete {self.cache.path}."
        )

    def _fitted(self, texts: list[str], limit: int) -> tuple[Array, list[bool]]:
        """Returns the vectors and which texts were cut, after splitting a batch that the server refuses."""
        if len(texts) == 1:
            return self._cut_to_fit(texts[0], limit)
        was_refused = False
        if len(texts) <= self._texts_per_request:
            try:
                return self._checked(texts), [False] * len(texts)
            except Refused:
                was_refused = True
        half = len(texts) // 2
        vectors, are_cut = self._fitted(texts[:half], limit)
        more_vectors, more_cut = self._fitted(texts[half:], limit)
        if was_refused and not any(are_cut + more_cut):
            self._texts_per_request = min(self._texts_per_request, len(texts) - half)
        return np.concatenate([vectors, more_vectors]), are_cut + more_cut

    def _cut_to_fit(self, text: str, limit: int) -> tuple[Array, list[bool]]:
        sent = text
        while True:
            try:
                return self._checked_alone(sent), [sent != text]
            except Refused as error:
                size = estimated_tokens(sent)
                if not (error.is_too_long or size > limit) or len(sent) <= len(KNOWN_TEXT):
                    raise
                sent = _start(sent, min(limit, 0.8 * size))

    def _checked(self, texts: list[str]) -> Array:
        """Returns the vectors. The known text goes along, so that no other model's enter the cache."""
        vectors = self._request([*texts, KNOWN_TEXT])
        self._refuse_other_model(self._known_vector, vectors[-1])
        return vectors[:-1]

    def _checked_alone(self, text: str) -> Array:
        """Returns one text's vector, also from a server that takes only one text in a request."""
        try:
            return self._checked([text])
        except Refused:
            vectors = self._request([text])
        self._refuse_other_model(self._known_vector, self._request([KNOWN_TEXT])[0])
        return vectors

    def _request(self, texts: list[str]) -> Array:
        inputs = [text if text.strip() else "." for text in texts]  # OpenAI refuses an empty text.
        reply = self.endpoint.post("embeddings", {"input": inputs, "encoding_format": "float"})
        try:
            entries = reply["data"]
            by_index = {entry.get("index", at): entry["embedding"] for at, entry in enumerate(entries)}
            vectors = np.stack([_floats(by_index[at]) for at in range(len(texts))])
            is_whole = len(entries) == len(texts) and vectors.ndim == 2 and vectors.size
        except (AttributeError, KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole:
            raise self.endpoint.bad_reply("does not hold one vector for each text, all of one length")
        if not np.isfinite(vectors).all():
            raise InputError(f"The model {self.endpoint} gives NaN or infinite values. Choose another.")
        return vectors


def refuse_past_max_tokens(unpaid: Iterable[tuple[HostedEncoder, dict[bytes, float]]]) -> None:
    """Raises if the job is too large, given `unpaid_tokens` for each of its models and corpora."""
    by_model: dict[HostedEncoder, dict[bytes, float]] = {}
    for encoder, tokens in unpaid:
        by_model.setdefault(encoder, {}).update(tokens)
    total = round(sum(sum(tokens.values()) for tokens in by_model.values()))
    if by_model and total > (allowed := min(encoder.max_tokens for encoder in by_model)):
        names = listed([encoder.name for encoder, tokens in by_model.items() if tokens])
        raise InputError(
            f"This job would send about {total:,} tokens to {names}, and {as_option('max_tokens')} allows "
            f"{allowed:,}. None of your texts was sent. Raise it, or give fewer texts."
        )


def _key(prompt: str, text: str) -> bytes:
    return digest((prompt + text).encode())


def _batches(sizes: dict[int, float], most_sent: int) -> Iterator[list[int]]:
    """Yields the rows of each request. Texts of like length go together, as servers pad to the longest."""
    rows: list[int] = []
    total = 0.0
    for row in sorted(sizes, key=lambda row: (-sizes[row], row)):
        size = min(sizes[row], most_sent)
        if rows and (len(rows) == _TEXTS_PER_REQUEST or total + size > _TOKENS_PER_REQUEST):
            yield rows
            rows = []
            total = 0.0
        rows.append(row)
        total += size
    yield rows


def _start(text: str, n_tokens: float) -> str:
    size = estimated_tokens(text)
    return text if size <= n_tokens else text[: int(len(text) * n_tokens / size)]


def _floats(embedding: object) -> Array:
    if isinstance(embedding, str):  # Some servers give base64 whatever is asked for.
        return np.frombuffer(base64.b64decode(embedding, validate=True), "<f4")
    with np.errstate(over="ignore"):
        return np.array(embedding, np.float32)


def _distance(first: Array, second: Array) -> float:
    """Returns the distance between two vectors, relative to the first's length."""
    return float(np.linalg.norm(first - second) / (np.linalg.norm(first) or 1))
