"""Chat models, which answer prompts: hosted ones, and the user's own function."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rankwise.errors import InputError
from rankwise.options import ModelOptions
from rankwise.reports.progress import progress
from rankwise.wording import flag_of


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


Chat = FunctionChat


def _without_reasoning(answer: object) -> str:
    """Returns the answer less what a reasoning model thought before it, even if that was cut off."""
    return re.sub(r"(?s)^.*</think>|<think>.*", "", "" if answer is None else str(answer)).strip()


def is_hosted(given: object) -> bool:
    return False


def open_chat(given: Any, options: ModelOptions, keyword: str) -> Chat:
    """`keyword` is the option that named it."""
    if callable(given):
        return FunctionChat(getattr(given, "__name__", type(given).__name__).strip("<>"), given)
    raise InputError(f"{flag_of(keyword)} takes a chat model as openai:NAME or http://HOST/v1#NAME.")
