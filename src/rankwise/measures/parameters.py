"""The parameters of measures and steps, and how a spec's arguments are bound to them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rankwise import checks
from rankwise.errors import InputError, unknown
from rankwise.specs import Call, Value

Check = Callable[[Value, str], Value]
Values = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    name: str
    check: Check
    default: Value | None = None
    required: bool = False


def real(least: float = -math.inf, most: float = math.inf) -> Check:
    def check(value: Value, name: str) -> float:
        if isinstance(value, int) and abs(value) > 1e308:
            raise InputError(f"{name} is too large.")
        return checks.number(value, name, least=least, most=most)

    return check


def positive(value: Value, name: str) -> float:
    if (number := float(real()(value, name))) <= 0:
        raise InputError(f"{name} must be above 0, not {value}.")
    return number


def positive_or_infinite(value: Value, name: str) -> float:
    return math.inf if str(value).lower() in ("inf", "infinity") else positive(value, name)


def count(value: Value, name: str) -> int:
    whole = checks.whole_number(
        int(value) if isinstance(value, float) and value.is_integer() else value, name
    )
    return int(real(1, 2e9)(whole, name))


def exponent(value: Value, name: str) -> float:
    """Returns a number above 0, as an int if it is whole, since only those may raise a negative base."""
    number = positive(value, name)
    return count(value, name) if number.is_integer() else number


def one_of(*choices: str) -> Check:
    return lambda value, name: checks.choice(value, name, choices)


def text(value: Value, name: str) -> str:
    return str(value)


def bind(call: Call, parameters: Sequence[Parameter]) -> Values:
    """Returns every parameter's checked value or default, in the declared order."""
    names = [parameter.name for parameter in parameters]
    if (call.arguments or call.keywords) and not names:
        given = f" (not {call.keywords[0][0]!r} either)" if call.keywords else ""
        raise InputError(f"{call.name} takes no parameters{given}. Write it without any.")
    if len(call.arguments) > len(names):
        raise InputError(f"Too many values for {call.name}, which takes: {', '.join(names)}.")
    arguments = dict(zip(names, call.arguments, strict=False))
    for name, value in call.keywords:
        if name not in names:
            raise unknown(f"{call.name} parameter", name, names)
        if name in arguments:
            raise InputError(f"{call.name} is given {name} twice.")
        arguments[name] = value
    values: Values = {}
    for parameter in parameters:
        if parameter.name in arguments:
            values[parameter.name] = parameter.check(
                arguments[parameter.name], f"{call.name}'s {parameter.name}"
            )
        elif parameter.required:
            raise InputError(
                f"{call.name} needs its {parameter.name}: write {call.name}({parameter.name}=...)."
            )
        else:
            values[parameter.name] = parameter.default
    return values
