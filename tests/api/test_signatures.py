"""Public signatures are written out for readers and type checkers. This holds them to the groups."""

import dataclasses
import inspect
import sys

import pytest

import rankwise as rw
from rankwise import options
from rankwise.wording import SINGULAR_FLAGS
from tests.release.surface import flags

OF_ONE_COMMAND = {
    "audit": options.AuditOptions,
    "compress": options.CompressionOptions,
    "tune": options.TuningOptions,
    "judge": options.JudgingOptions,
    "queries": options.QuestionOptions,
    "learn": options.LearningOptions,
    "clusters": options.ClusteringOptions,
    "bias": options.BiasOptions,
}
GROUPS = [
    each
    for each in vars(options).values()
    if dataclasses.is_dataclass(each) and each not in OF_ONE_COMMAND.values()
]
DEFAULTS = {field.name: field.default for group in GROUPS for field in dataclasses.fields(group)}
ANALYSES = {"compare": "compare_candidates", "evaluate": "evaluate_candidates", "search": "search_all"}


def fields_within(value):
    """Every (name, value) of the option groups among the arguments."""
    if type(value) in GROUPS:
        return list(vars(value).items())
    parts = (
        vars(value).values() if dataclasses.is_dataclass(value) else value if isinstance(value, tuple) else ()
    )
    return [pair for part in parts for pair in fields_within(part)]


@pytest.mark.parametrize("name", ANALYSES)
def test_each_argument_reaches_the_field_of_its_name(name, monkeypatch):
    function = getattr(rw, name)
    monkeypatch.setattr(sys.modules[function.__module__], ANALYSES[name], lambda *given: given)
    parameters = inspect.signature(function).parameters
    arguments = {key: f"<{key}>" for key in parameters}
    received = dict(fields_within(function(**arguments)))
    shared = (parameters.keys() & DEFAULTS.keys()) - ({"k", "cut_ties"} if name == "search" else set())
    assert {key: received[key] for key in shared} == {key: arguments[key] for key in shared}
    assert {key: parameters[key].default for key in shared} == {key: DEFAULTS[key] for key in shared}


@pytest.mark.parametrize(("name", "group"), OF_ONE_COMMAND.items())
def test_a_command_takes_its_own_group(name, group):
    parameters = inspect.signature(getattr(rw, name)).parameters
    assert {key: parameters[key].default for key in vars(group())} == vars(group())


def test_compare_takes_every_shared_option():
    assert DEFAULTS.keys() <= inspect.signature(rw.compare).parameters.keys()


@pytest.mark.parametrize("command", [name for name in flags() if name in rw.__all__])
def test_every_keyword_has_its_flag(command):
    parameters = inspect.signature(getattr(rw, command)).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} - {"client", "assessor"}
    names = {flag.lstrip("-").replace("-", "_") for flag in flags()[command]}
    assert {key for key in keywords if not {key, SINGULAR_FLAGS.get(key)} & names} == set()
