"""Estimates how many tokens of a corpus a model reads, and how much of it the model never sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_SAMPLE = 200


@dataclass(frozen=True)
class TokenCount:
    n_read: int
    unread_share: float
    """Of the corpus's characters: those past the model's limit."""


def estimated_tokens(text: str) -> float:
    """Returns a guess that needs no tokenizer: a token for 4 characters of English, or for 1 of Chinese."""
    return len(text) / 4 + (0 if text.isascii() else 0.4 * (len(text.encode()) - len(text)))


def sample_by_length(texts: Sequence[str]) -> list[str]:
    """Returns texts that stand for equal shares of all characters, so a long one may come many times."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    order = np.argsort(lengths, kind="stable")
    marks = (np.arange(_SAMPLE) + 0.5) * lengths.sum() / _SAMPLE
    return [texts[row] for row in order[np.searchsorted(np.cumsum(lengths[order]), marks)]]


def count_tokens(
    texts: Sequence[str], sampled_tokens: Sequence[float], max_tokens: float | None
) -> TokenCount:
    """Returns the estimate, given the tokens in each whole text of `sample_by_length`."""
    tokens = np.maximum(sampled_tokens, 1)
    read = np.minimum(tokens, max_tokens or np.inf)
    per_character = np.mean(read / np.maximum(list(map(len, sample_by_length(texts))), 1))
    return TokenCount(round(per_character * sum(map(len, texts))), float(1 - np.mean(read / tokens)))
