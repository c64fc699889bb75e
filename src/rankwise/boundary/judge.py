"""Checks the options of `judge`, and opens its file, its assistant and its way of asking."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rankwise.boundary.experiment import open_experiment
from rankwise.boundary.inputs import Inputs
from rankwise.checks import whole_number
from rankwise.commands.judge.assistant import hints_of_chat, hints_of_file, hints_of_scorer
from rankwise.commands.judge.result import Judging
from rankwise.commands.judge.session import Session
from rankwise.commands.judge.strategy import Ask, Assistant, ask_by_sheet, ask_function, judge
from rankwise.dataset.judgment_file import JudgmentFile
from rankwise.dataset.readers.opening import has_known_suffix, is_path
from rankwise.dataset.readers.runs.reading import read_qrels
from rankwise.encoders.chat import open_chat
from rankwise.encoders.cross_encoder import open_scorer
from rankwise.encoders.endpoint import is_hosted
from rankwise.errors import InputError
from rankwise.experiment.sampling.pool import DEPTH
from rankwise.limits import refuse_past
from rankwise.options import JudgingOptions, settings_of
from rankwise.outputs import check_output
from rankwise.storage import exclusive, write_text
from rankwise.wording import as_option, flag_of

_HIGHEST_TOP_GRADE = 9  # Each grade has a key.


def judge_candidates(
    inputs: Inputs, options: JudgingOptions, assessor: Callable[[Any], Any] | None = None
) -> Judging:
    top_grade = whole_number(options.top_grade, "top_grade")
    refuse_past(_HIGHEST_TOP_GRADE, top_grade, "grades above 0", "A scale")
    budget = None if options.budget is None else whole_number(options.budget, "budget", least=0)
    ask = _way_of_asking(options, assessor, budget)
    out = None if options.out is None else Path(options.out)
    _check_outputs(inputs, options)
    inputs = replace(inputs, shows_texts=True)
    with exclusive(out) if out else nullcontext():
        file = JudgmentFile(out, top_grade)
        assistant = _open_assistant(inputs, options.assistant, top_grade)
        with open_experiment(inputs) as experiment:
            if len(experiment.systems) < 2:
                raise InputError(
                    f"Judging needs at least two candidates, but there is only {experiment.names[0]}. Add "
                    f"another, such as {as_option('bm25', True)}."
                )
            folders = [
                _folder(inputs.data if inputs.queries.queries is None else inputs.queries.queries),
                _folder(inputs.data),
            ]
            settings = {**experiment.settings, **settings_of(inputs.texts, options, assessor=assessor)}
            result = judge(replace(experiment, settings=settings), file, assistant, ask, budget, folders)
    if options.assistant_out is not None:
        write_text(options.assistant_out, result.model_labels or "")
    return result


def _way_of_asking(options: JudgingOptions, assessor: Callable[[Any], Any] | None, budget: int | None) -> Ask:
    if assessor is not None:
        if options.sheet is not None or not callable(assessor):
            raise InputError("assessor must be a function from a pair to its grade, and goes without sheet.")
        return partial(ask_function, assessor)
    if options.out is None and budget != 0:
        raise InputError(
            f"Name the file that is to keep the grades, as in {as_option('out', 'judgments.csv')}."
        )
    port = 0 if options.port is None else whole_number(options.port, "port", least=0)
    refuse_past(65535, port, "as its port", "The page")
    n_pairs = None if options.sheet is None else whole_number(options.sheet, "sheet", least=0)

    def ask_a_person(session: Session, conclude: Callable[[], Judging]) -> None:
        if not (session.pairs.have_texts if n_pairs is not None else session.pairs.can_be_shown):
            raise InputError(
                f"A person needs to see what to grade. Give texts as DATA and {as_option('queries')}, or "
                f"beside vectors or runs with {as_option('texts')} and {as_option('query_texts')}."
            )
        if n_pairs is not None:
            ask_by_sheet(n_pairs, session, conclude)
        else:
            from rankwise.commands.judge.page import ask_on_page

            ask_on_page(port, session, conclude)

    return ask_a_person


def _check_outputs(inputs: Inputs, options: JudgingOptions) -> None:
    groups = (
        inputs.candidates,
        inputs.queries,
        inputs.texts,
        inputs.models,
        inputs.text_search,
        inputs.chunks,
    )
    read = settings_of(*groups, data=inputs.data, assistant=options.assistant)
    if options.out is not None:
        check_output(options.out, **read)
        if Path(options.out).suffix.lower() != ".csv" and not Path(options.out).exists():
            raise InputError(f"The grades are kept as CSV. Give {as_option('out')} a name that ends in .csv.")
    if options.assistant_out is not None:
        if options.assistant is None:
            raise InputError(f"{flag_of('assistant_out')} needs {as_option('assistant')}.")
        if options.out is not None and Path(options.out).resolve() == Path(options.assistant_out).resolve():
            raise InputError(f"{options.out} is named for two outputs. Give one of them another name.")
        check_output(options.assistant_out, **read)


def _folder(source: Any) -> Path | None:
    first = source[0] if isinstance(source, list | tuple) and source else source
    return Path(first) if is_path(first) and os.path.isdir(first) else None  # noqa: PTH112


def _open_assistant(inputs: Inputs, given: Any, top_grade: int) -> Assistant | None:
    if given is None:
        return None
    if callable(given) or is_hosted(given):
        chat = open_chat(given, inputs.models, "assistant")
        return lambda pairs: hints_of_chat(chat, pairs, top_grade)
    if is_path(given) and not (os.path.isfile(given) or has_known_suffix(Path(given))):  # noqa: PTH113
        return partial(hints_of_scorer, open_scorer(given, inputs.models, inputs.execution.threads))
    grades = read_qrels(given, DEPTH)
    return lambda pairs: hints_of_file(grades, pairs.pool)
