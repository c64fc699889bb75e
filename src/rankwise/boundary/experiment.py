"""Puts an experiment together: the dataset, every system that the options ask for, and the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankwise.boundary.chunks import chunks_as_items, open_documents
from rankwise.boundary.inputs import Inputs, SystemGroup
from rankwise.boundary.live_runs import fetch_runs
from rankwise.boundary.measures import open_measures, uses_preset
from rankwise.boundary.parents import ChunkRun, read_parents, with_own_chunks
from rankwise.boundary.runs import open_matrices, open_runs, with_items_of_runs
from rankwise.boundary.sampled_truth import judge_command
from rankwise.boundary.text_search import open_bm25, open_hybrids, open_rerankers
from rankwise.compute.executor import Executor
from rankwise.compute.placement import open_executor
from rankwise.data.candidate import Incumbent
from rankwise.dataset.chunks import Searched
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.naming import distinct_names
from rankwise.errors import InputError, unknown
from rankwise.experiment.experiment import Experiment
from rankwise.limits import refuse_past
from rankwise.measures import bases
from rankwise.measures.measure import parse_measure
from rankwise.options import settings_of
from rankwise.systems.documents import DocumentSystem
from rankwise.systems.system import System
from rankwise.wording import as_option, counted


@contextmanager
def open_experiment(inputs: Inputs, client: Any = None) -> Iterator[Experiment]:
    """Yields the experiment, which can run until the `with` ends. `client` is a Dask client."""
    with open_executor(inputs.execution, client) as executor:
        yield build_experiment(inputs, executor)


def build_experiment(inputs: Inputs, executor: Executor) -> Experiment:
    dataset, searched = open_documents(inputs, executor)
    runs, latencies = fetch_runs(inputs, dataset)
    chunk_runs = {}
    if inputs.chunks.parents is not None:
        parents = read_parents(inputs, dataset.item_ids if dataset.has_collection else None)
        chunk_runs = {name: ChunkRun.of(run, dataset, parents) for name, run in runs.items()}
        runs = {name: run.of_documents() for name, run in chunk_runs.items()}
        data = dataset
        dataset, searched = with_own_chunks(inputs, dataset, searched, parents)
        if dataset is data and not any(run.has_chunks for run in chunk_runs.values()):
            raise InputError(
                f"By {as_option('parents')}, no item is a chunk of a document. Check it against the ids, or "
                "leave it out."
            )
    dataset, run_items = with_items_of_runs(dataset, runs)
    dataset = without_same_ids(dataset, inputs)
    ready = {"run": open_runs(dataset, inputs, runs, run_items, latencies)}
    for system in ready["run"].systems:
        if (run := chunk_runs.get(system.name)) and run.has_chunks:
            system.of_chunks = run.search(dataset, searched[0])
    # One run is wanted, of the chunks that were asked for.
    if inputs.wraps_in_place and any(inputs.chunkings):
        dataset = chunks_as_items(dataset, searched[0])
        searched = [Searched(dataset)]
    first = searched[0]
    if first.chunks and dataset.n_items == 1 and not (inputs.golden_set and inputs.golden_set.evidence):
        raise InputError(
            "There is only one document, so every search finds it. To grade the passages that are found, "
            "give "
            f"a golden set with evidence as {as_option('qrels')}: the columns `question` and `evidence`."
        )
    if first.chunks is None:
        systems, used = _open_systems(dataset, inputs, ready | {"matrix": open_matrices(dataset, inputs)})
        plain = systems
    else:
        systems, plain, used = _open_chunk_systems(dataset, searched, inputs, ready)
    refuse_past(inputs.most_candidates, len(systems), "candidates", "One analysis")
    baseline = _baseline(inputs, systems, dataset.default_measure)
    is_preset = len(searched) == 1 and uses_preset(inputs, first.dataset)
    settings = settings_of(inputs.candidates, inputs.queries, inputs.reading, inputs.chunks, data=inputs.data)
    settings |= settings_of(inputs.models, inputs.text_search)
    settings |= settings_of(
        labels=inputs.truth.labels, query_labels=inputs.truth.query_labels, seed=inputs.seed
    )
    for group in used:
        settings |= group.settings
    return Experiment(
        dataset,
        systems,
        executor,
        inputs.seed,
        baseline=baseline,
        incumbent=_incumbent(inputs, dataset, plain, baseline, is_preset),
        noun=used[0].noun if len(used) == 1 else "candidates",
        description=_description(dataset, used),
        judge_command=judge_command(inputs, dataset),
        notes=tuple(dict.fromkeys([*dataset.notes, *(note for group in used for note in group.notes)])),
        settings={**settings, "baseline": systems[baseline].name},
        as_given=_as_given(inputs, is_preset),
    )


def _open_systems(
    dataset: Dataset, inputs: Inputs, ready: Mapping[str, SystemGroup]
) -> tuple[list[System], list[SystemGroup]]:
    """Returns every system over one dataset, the `ready` ones too, and the groups that hold any."""
    # In the order in which candidates are listed, each under the word that tells it from a namesake.
    groups = {"measure": open_measures(dataset, inputs), "keywords": open_bm25(dataset, inputs), **ready}
    systems = _named_apart(groups)
    # Each of these builds on all systems before it.
    for word, wrap in {"hybrid": open_hybrids, "reranked": open_rerankers}.items():
        groups[word] = wrap(dataset, inputs, systems)
        if groups[word].systems:
            systems = list(groups[word].systems) if inputs.wraps_in_place else _named_apart(groups)
    return systems, [group for group in groups.values() if group.systems]


def _open_chunk_systems(
    documents: Dataset, searched: Sequence[Searched], inputs: Inputs, ready: dict[str, SystemGroup]
) -> tuple[list[System], list[System], list[SystemGroup]]:
    """Returns the systems that rank documents, the searches of chunks behind them, and their groups."""
    are_cut_here = any(each.chunking for each in searched)
    systems: list[System] = []
    used: list[SystemGroup] = []
    for each in searched:
        assert each.chunks
        matrices = {} if are_cut_here else {"matrix": open_matrices(each.dataset, inputs)}
        of_chunks, groups = _open_systems(each.dataset, inputs, matrices)
        used += groups
        for inner in of_chunks:
            system = DocumentSystem(inner, each.chunks, documents, inputs.execution.threads)
            if cut := each.chunking:
                system.candidate = replace(
                    system.candidate,
                    name=f"{inner.name}@{cut.name}",
                    chunking=(inner.name, cut.size, cut.overlap),
                )
            systems.append(system)
    ready |= {"matrix": open_matrices(documents, inputs)} if are_cut_here else {}
    others: list[System] = []
    if any(group.systems for group in ready.values()):
        only_reranking = replace(inputs.text_search, bm25=False, hybrid=False)
        others, groups = _open_systems(documents, replace(inputs, text_search=only_reranking), ready)
        used += groups
    plain = [*(each.of_chunks.system for each in systems if each.of_chunks), *others]
    return _named_apart({"chunks": SystemGroup(systems), "run": SystemGroup(others)}), plain, used


def without_same_ids(dataset: Dataset, inputs: Inputs) -> Dataset:
    """Returns the dataset as --ignore-identical-ids leaves it."""
    if not inputs.queries.ignore_identical_ids or dataset.query_items is not None:
        return dataset
    return replace(dataset, same_id_items=dataset.item_ids.codes(dataset.query_ids.texts()))


def _named_apart(groups: Mapping[str, SystemGroup]) -> list[System]:
    """Returns all systems under distinct names: cosine.run beside the measure cosine is "cosine (run)"."""
    systems: dict[str, System] = {}
    for word, group in groups.items():
        for system in group.systems:
            name = system.name
            while name in systems:
                name = f"{name} ({word})"
            systems[name] = system if name == system.name else system.renamed(name)
    return list(systems.values())


def _as_given(inputs: Inputs, is_preset: bool) -> dict[str, Any]:
    options = inputs.candidates
    if options.baseline is not None:
        return {}
    if options.preset is None and not is_preset:
        return {"baseline": None}
    return settings_of(baseline=None, measures=options.measures, preset=options.preset)


def _incumbent(
    inputs: Inputs, dataset: Dataset, systems: Sequence[System], baseline: int, is_preset: bool
) -> Incumbent | None:
    original = _uncompressed_original(systems)
    if inputs.candidates.baseline is not None:
        return Incumbent(baseline, "original" if original == baseline else "named")
    if original is not None:
        return Incumbent(original, "original")
    is_usual = any(spec in systems[baseline].aliases for spec in (dataset.default_measure, "cosine"))
    return Incumbent(baseline, "preset") if is_usual and is_preset else None


def _baseline(inputs: Inputs, systems: Sequence[System], default: str) -> int:
    options = inputs.candidates
    names = [system.name for system in systems]
    if options.baseline is None:
        is_preset = options.preset is not None or options.measures is None
        specs = (default, "cosine") if is_preset else ()
        return next((at for spec in specs for at, each in enumerate(systems) if spec in each.aliases), 0)
    for spelling in _spellings(options.baseline):
        if spelling in names:
            return names.index(spelling)
        for at, system in enumerate(systems):
            if spelling in system.aliases:
                return at
    raise unknown("baseline", str(options.baseline), names)


def _spellings(wanted: Any) -> Iterator[Any]:
    """Yields what --baseline may stand for: itself, a spec in its usual spelling, and a path."""
    yield wanted
    with suppress(InputError):
        yield parse_measure(wanted).name
    yield from (Path(str(wanted)), Path(str(wanted)).name, *distinct_names([str(wanted)], ""))


def _description(dataset: Dataset, groups: Sequence[SystemGroup]) -> str:
    given = list(dict.fromkeys(group.description for group in groups if group.description))
    if dataset.description:
        return "; ".join([dataset.description, *given])
    sizes = f"{counted(dataset.n_queries, 'query', 'queries')}, {counted(dataset.n_items, 'item')}"
    # Runs show only what they found, and the count must not pass for the size of the index.
    where = "" if dataset.has_collection else " in the results"
    return f"{' and '.join(given)}: {sizes}{where}"


def _uncompressed_original(systems: Sequence[System]) -> int | None:
    """Returns the index of the exact search of which all the others are compressed forms, if there is one."""
    for at, original in enumerate(systems):
        others = [each for each in systems if each is not original and not each.candidate.is_random]
        if others and all(_is_compressed_form(each, original) for each in others):
            return at
    return None


def _is_compressed_form(form: System, original: System) -> bool:
    if not (form.measure and original.exact and form.model is original.model):
        return False
    spec = form.measure
    plain = original.exact.fitted.measure
    if spec.row is None or plain.row is None:
        return False
    steps = [step.name for step in spec.steps]
    shared = [step.name for step in plain.steps]
    added = spec.steps[len(shared) :]
    has_same_measure = spec.row is plain.row and spec.values == plain.values
    compares_signs = spec.row.base is bases.HAMMING and any(step.step.name == "binary" for step in added)
    is_smaller = form.candidate.cost.is_below(original.candidate.cost)
    is_quantised = spec.form is not None or any(step.step.items_only for step in added)
    return (
        steps[: len(shared)] == shared
        and (has_same_measure or compares_signs)
        and (is_smaller or is_quantised)
    )
