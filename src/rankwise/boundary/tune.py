"""Checks the options of `tune`, and reads its vectors."""

import re
import shlex
import time
from dataclasses import replace
from importlib import import_module
from typing import Any, cast

from rankwise.addresses import HIDDEN, Address, is_address
from rankwise.boundary.compress import engine_metric
from rankwise.boundary.dataset import open_dataset
from rankwise.boundary.inputs import Inputs
from rankwise.checks import as_list, choice, fraction, number, whole_number
from rankwise.commands.tune.result import Tuning
from rankwise.commands.tune.strategy import TuningRules, tune
from rankwise.compute.executor import local_executor, memory_in_bytes
from rankwise.dataset.readers.opening import is_path
from rankwise.engines.builders.builder import Builder, Workload
from rankwise.errors import InputError, needs_extra
from rankwise.experiment.experiment import Experiment
from rankwise.limits import refuse_past
from rankwise.options import TuningOptions, described, settings_of
from rankwise.reports.labels import one_line
from rankwise.systems.specs import systems_of
from rankwise.wording import as_option, flag_of

_ENGINES = ("faiss", "pgvector", "qdrant", "lancedb")
_DRAWN_QUERIES = 1_000
_MOST_K = 1_000
_MOST_ITEMS = 10**12


def tune_vectors(inputs: Inputs, options: TuningOptions) -> Tuning:
    start = time.monotonic()
    engine = choice(options.engine, "engine", _ENGINES)
    k = whole_number(options.k, "k")
    refuse_past(_MOST_K, k, "results", "A query to tune for")
    target = fraction(options.target, "target")
    if not 0 < (minutes := number(options.minutes, "minutes")) < 10_000:
        raise InputError(f"{flag_of('minutes')} must be above 0 and under 10,000, not {options.minutes}.")
    for_items = None if options.items is None else _count(options.items)
    max_bytes = (
        None if options.max_memory is None else memory_in_bytes(options.max_memory, "max_memory", least=1)
    )
    asked = None if options.measure is None else engine_metric(options.measure, "tune")
    builder = _builder(engine, options.scratch)
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    if inputs.data is None:
        raise InputError("There is nothing to index. Give vectors (DATA).")
    queries = inputs.queries
    dataset = open_dataset(
        replace(inputs, queries=replace(queries, n_queries=queries.n_queries or _DRAWN_QUERIES)), executor
    )
    if len(dataset.models) != 1:
        raise InputError("tune takes one model's vectors.")
    if k >= (most := min(dataset.list_length, for_items or dataset.n_items)):
        raise InputError(
            f"{as_option('k', '')}{k:,} asks for all {most:,} items. Give the number of results that your "
            "application asks for."
        )
    measure = asked or engine_metric(dataset.default_measure, "tune")
    settings = settings_of(
        options, queries=queries.queries, n_queries=queries.n_queries, data=inputs.data, seed=inputs.seed
    )
    settings |= settings_of(
        column=inputs.reading.column, id_column=inputs.reading.id_column, measure=measure.name
    )
    experiment = Experiment(
        dataset,
        systems_of(dataset.models[0], {measure.name: measure}, inputs.seed)[0],
        executor,
        inputs.seed,
        description=dataset.description,
        notes=tuple(note for note in dataset.notes if queries.n_queries or note.code != "n_queries_ignored"),
        settings=settings,
    )
    if for_items and for_items < dataset.n_items:
        experiment = experiment.sampled(for_items - (dataset.query_items is not None))
    file = next((each for each in as_list(queries.queries) if is_path(each)), "QUERIES")
    rules = TuningRules(
        engine=engine,
        workload=Workload(measure.name, dataset.models[0].items.dim, k, inputs.seed),
        target=target,
        for_items=for_items or dataset.n_items,
        max_bytes=max_bytes,
        deadline=start + 60 * minutes,
        audit_options=one_line(
            f"--queries {shlex.quote(str(described(file)))} -m {measure.name} -k {k} --target {target:g}"
        ),
    )
    return tune(experiment, builder, rules)


def tune_command(engine: str, store: Any, inputs: Inputs, measure: str, k: int, target: float) -> str | None:
    """Returns the command that tunes for an audited store, or None if it cannot build in that engine."""
    if engine not in _ENGINES or measure not in ("cosine", "dot", "l2"):
        return None

    def named(source: Any, placeholder: str) -> str:
        return str(described(source)) if is_path(source) and described(source) != HIDDEN else placeholder

    data = named(store if inputs.data is None else inputs.data, "VECTORS")
    words = [
        "rankwise",
        "tune",
        data,
        "--engine",
        engine,
        "-m",
        measure,
        "-k",
        str(k),
        "--target",
        f"{target:g}",
    ]
    if (queries := inputs.queries.queries) is not None:
        # Unlike an audit, it embeds no texts.
        words += ["--queries", named(None if inputs.models.model else queries, "QUERY_VECTORS")]
    words += ["--column", inputs.reading.column] if inputs.reading.column else []
    words += ["--scratch", "postgresql://USER@HOST/SCRATCH_DATABASE"] * (engine == "pgvector")
    return one_line(shlex.join(words))


def _count(given: object) -> int:
    """Returns the number of items, which may be written as 10,000,000, 1e7 or 10M."""
    match = re.fullmatch(
        r"([0-9]{1,15}(?:\.[0-9]+)?(?:e\+?[0-9]{1,2})?)([kmb]?)",
        re.sub(r"[_ ]|,(?=[0-9]{3})", "", str(given).lower()),
    )
    count = float(match[1]) * 1000 ** " kmb".index(match[2] or " ") if match else 0
    # In much of the world, 100.000 is a hundred thousand.
    if (
        not 2 <= count <= _MOST_ITEMS
        or abs(count - round(count)) > 1e-3
        or re.fullmatch(r"[0-9]+\.[0-9]{3}", str(given))
    ):
        raise InputError(
            f"{flag_of('items')} must be a number of items such as 10000000 or 10M, not {given!r}."
        )
    return round(count)


def _builder(engine: str, scratch: str | None) -> Builder:
    with needs_extra(engine, f"Building in {engine}"):
        builder = import_module(f"rankwise.engines.builders.{engine}").BUILDER
    if engine != "pgvector":
        if scratch is not None:
            raise InputError(
                f"{flag_of('scratch')} is for {as_option('engine', 'pgvector')}. The others build in this "
                "process."
            )
        return cast(Builder, builder())
    if not (is_address(scratch) and Address.parse(scratch).engine == "pgvector"):
        raise InputError(
            "To build in pgvector, name a PostgreSQL in which it may, as in "
            f"{as_option('scratch', 'postgresql://user@host/db')}. It makes only temporary tables there, "
            "but takes that server's processor and memory."
        )
    return cast(Builder, builder(scratch))
