"""The syntax of a spec, such as `gaussian(sigma=2)@dims(128)@int8`. It is parsed, never evaluated."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

from rankwise.errors import InputError
from rankwise.limits import MAX_SPEC_LENGTH, refuse_past

Value = int | float | str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()


def parse(spec: str) -> list[Call]:
    """Returns the spec's calls, with names in lower case: the measure, then its steps."""
    refuse_past(MAX_SPEC_LENGTH, len(spec), "characters", "A spec")
    # A backslash is only ever part of a path, so it stands for itself.
    text = spec.strip().replace("\\", "\\\\")
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(text, mode="eval").body
        calls = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            calls.append(_call(node.right, text))
            node = node.left
        return [_call(node, text), *reversed(calls)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read the spec {spec!r}. Write one measure, then any steps, as in "
            """'gaussian(sigma=2)@dims(128)@int8'; a path goes in quotes, as in 'learned(path="m.npz")'."""
        ) from None


def _call(node: ast.expr, text: str) -> Call:
    if isinstance(node, ast.Name):
        return Call(node.id.lower())
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise SyntaxError
    return Call(
        node.func.id.lower(),
        tuple(_value(argument, text) for argument in node.args),
        tuple(((keyword.arg or "**").lower(), _value(keyword.value, text)) for keyword in node.keywords),
    )


def _value(node: ast.expr, text: str) -> Value:
    """Returns an argument's number or text. Anything unquoted is text too, since shells strip quotes."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float, str):
        assert isinstance(node.value, Value)
        return node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
        operand = _value(node.operand, text)
        if not isinstance(operand, str):
            return -operand if isinstance(node.op, ast.USub) else operand
    return ast.get_source_segment(text, node) or ""


def spell(name: str, values: Mapping[str, Value | None], *, unnamed: str = "", bare: str = "") -> str:
    """Returns a call as canonical text. The parameter `unnamed` is positional, and `bare` has no quotes."""
    parts = [
        ("" if key == unnamed else f"{key}=") + (str(value) if key == bare else _literal(value))
        for key, value in values.items()
        if value is not None
    ]
    return f"{name}({','.join(parts)})" if parts else name


def _literal(value: Value) -> str:
    if isinstance(value, str):
        return f"'{value}'" if '"' in value else f'"{value}"'
    return repr(value + 0).removesuffix(".0")
