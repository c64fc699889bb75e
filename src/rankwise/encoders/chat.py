"""Chat models, which answer prompts: hosted ones, and the user's own function."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rankwise.checks import whole_number
from rankwise.encoders.cache import ModelCache, cache_folder, digest
from rankwise.encoders.endpoint import Endpoint, Refused, concurrently, is_hosted
from rankwise.encoders.tokens import estimated_tokens
from rankwise.errors import InputError
from rankwise.options import ModelOptions
from rankwise.reports.progress import progress
from rankwise.wording import as_option, flag_of

# A small model may otherwise go on for thousands of tokens.
_LONGEST_ANSWER = 200


@dataclass(frozen=True)
class FunctionChat:
    """Nothing tells when a function has changed, so its answers are not cached."""

    name: str
    function: Callable[[str], Any]

    def answers(self, prompts: Sequence[str], label: str) -> list[str]:
        answers = []
        with progress(label, len(prompts)) as advance:
            for prompt in prompts:
                answers.append(_without_reasoning(self.function(prompt)))
                advance(1)
        return answers


class HostedChat:
    """Each answer is cached as it comes, so that an interrupted job keeps what was paid for."""

    def __init__(self, address: str, options: ModelOptions) -> None:
        self._endpoint = Endpoint(address, options.key)
        self.name = self._endpoint.name
        self._cache = ModelCache(
            cache_folder(options.cache), self.name, f"chat {self._endpoint.address.url} {self.name}"
        )
        self._tokens_left = self._max_tokens = whole_number(options.max_tokens, "max_tokens")
        self._settings: dict[str, Any] = {"temperature": 0, "max_tokens": _LONGEST_ANSWER}

    def refuse_past_max_tokens(self, n_tokens: float) -> None:
        if n_tokens > self._tokens_left:
            raise InputError(
                f"This would send {self.name} about "
                f"{round(n_tokens + self._max_tokens - self._tokens_left):,} tokens, more than the "
                f"{self._max_tokens:,} of {as_option('max_tokens')}. Raise that, or ask for less."
            )

    def answers(self, prompts: Sequence[str], label: str) -> list[str]:
        answers = {prompt: self._cache.get_metadata(_key(prompt)) for prompt in prompts}
        missing = [prompt for prompt, answer in answers.items() if answer is None]
        self.refuse_past_max_tokens(n_tokens := sum(map(estimated_tokens, missing)))
        self._tokens_left -= round(n_tokens)
        with progress(label, len(missing)) as advance:
            for prompt, answer in concurrently(lambda prompt: (prompt, self._answer(prompt)), missing):
                self._cache.put_metadata(_key(prompt), answer)
                answers[prompt] = answer
                advance(1)
        return [_without_reasoning(answers[prompt]) for prompt in prompts]

    def _answer(self, prompt: str) -> str:
        settings = self._settings
        body = {"model": self.name, "messages": [{"role": "user", "content": prompt}], **settings}
        try:
            choice = self._endpoint.post("chat/completions", body)["choices"][0]
            answer = str(choice["message"].get("content") or "")
            was_thinking = choice.get("finish_reason") == "length" and not _without_reasoning(answer)
            if not (was_thinking and settings):
                return answer
        except Refused as refusal:
            if not settings:
                if refusal.is_too_long:
                    return ""
                raise
        except (KeyError, IndexError, TypeError, AttributeError):
            raise self._endpoint.bad_reply("no answer") from None
        # Reasoning models refuse both settings, or use up the tokens before they answer.
        self._settings = {}
        return self._answer(prompt)


Chat = FunctionChat | HostedChat


def _key(prompt: str) -> str:
    return f"answer {digest(prompt.encode(errors='replace')).hex()}"


def _without_reasoning(answer: object) -> str:
    """Returns the answer less what a reasoning model thought before it, even if that was cut off."""
    return re.sub(r"(?s)^.*</think>|<think>.*", "", "" if answer is None else str(answer)).strip()


def open_chat(given: Any, options: ModelOptions, keyword: str) -> Chat:
    """Returns the chat model for an address or a function. `keyword` is the option that named it."""
    if callable(given):
        return FunctionChat(getattr(given, "__name__", type(given).__name__).strip("<>"), given)
    if is_hosted(given):
        return HostedChat(given, options)
    raise InputError(f"{flag_of(keyword)} takes a chat model as openai:NAME or http://HOST/v1#NAME.")
