"""Shortens texts that are far longer than a model reads, since a tokenizer works through all that it gets."""

from collections.abc import Sequence
from functools import cache
from typing import Any

# A cut changes only the tokens of the word that it falls in. These spare ones keep that far from the rest.
_SPARE_TOKENS = 128
_CHARACTERS_A_TOKEN = 6


class Truncation:
    """A shortened text gives the model the same tokens as the whole one, and still has too many."""

    def __init__(self, tokenizer: Any, max_tokens: float | None) -> None:
        self._tokenizer = tokenizer
        self._enough = 2 * (max_tokens or float("inf")) + _SPARE_TOKENS
        self._count_whole = cache(self._count)

    def texts(self, texts: Sequence[str]) -> list[str]:
        return [self._shortened(text, self._enough) for text in texts]

    def pairs(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Two long texts share the tokens, and the longer gets an odd one, so it must stay the longer."""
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

    def _shortened(self, text: str, n_tokens: float) -> str:
        """A start of the text with more than `n_tokens`, or all of it. Some tokenizers keep the end."""
        size = _CHARACTERS_A_TOKEN * n_tokens
        while size < len(text):
            part = text[-int(size) :] if self._tokenizer.truncation_side == "left" else text[: int(size)]
            if self._count(part) > n_tokens:
                return part
            size *= 2
        return text

    def _count(self, text: str) -> int:
        return len(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
