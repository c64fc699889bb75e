"""Checks the options of `compress`, and reads its vectors and any ground truth."""

from dataclasses import replace

from rankwise.boundary.chunks import chunks_as_items, open_documents, refuse_several_chunkings
from rankwise.boundary.experiment import without_same_ids
from rankwise.boundary.grading_rules import check_truth
from rankwise.boundary.ground_truth import find_ground_truth
from rankwise.boundary.inputs import Inputs
from rankwise.checks import choice, fraction, whole_number
from rankwise.commands.compress.result import Compression
from rankwise.commands.compress.strategy import CompressionRules, compress
from rankwise.compute.executor import Executor, local_executor
from rankwise.dataset.chunks import Searched
from rankwise.dataset.dataset import Dataset
from rankwise.engines.form_registry import FORMS
from rankwise.errors import InputError
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.relevance.judgments import GroundTruth
from rankwise.measures.forms import METRICS
from rankwise.measures.measure import Measure, parse_measure
from rankwise.options import CompressionOptions, settings_of
from rankwise.systems.specs import systems_of
from rankwise.wording import as_option, flag_of

_DRAWN_QUERIES = 1_000


def compress_vectors(inputs: Inputs, options: CompressionOptions) -> Compression:
    rules = CompressionRules(
        engine=choice(options.engine, "engine", tuple(FORMS)),
        k=whole_number(options.k, "k"),
        target=fraction(options.target, "target"),
        max_rescore=whole_number(options.max_rescore, "max_rescore", least=0),
        margin=None if options.margin is None else fraction(options.margin, "margin"),
    )
    FORMS[rules.engine].version()  # A missing extra shows before the data is read.
    executor = local_executor(inputs.execution.threads, inputs.execution.memory)
    asked = None if options.measure is None else engine_metric(options.measure)
    documents, searched = _open(inputs, executor)
    dataset = documents if searched.chunks is None else chunks_as_items(documents, searched)
    if rules.k >= dataset.list_length:
        raise InputError(
            f"{as_option('k', '')}{rules.k:,} asks for all {dataset.list_length:,} items, which any form "
            "would "
            "find. Give the number of results that your application asks for."
        )
    measure = asked or engine_metric(dataset.default_measure)
    truth = _ground_truth(documents, inputs, rules.margin, executor)
    settings = settings_of(
        options,
        inputs.queries,
        inputs.reading,
        inputs.models,
        chunk=inputs.chunks.chunk,
        data=inputs.data,
        seed=inputs.seed,
    )
    given = inputs.truth
    settings |= settings_of(qrels=given.qrels, labels=given.labels, query_labels=given.query_labels)
    was_asked = inputs.queries.n_queries is not None
    experiment = Experiment(
        dataset,
        systems_of(dataset.models[0], {measure.name: measure}, inputs.seed)[0],
        executor,
        inputs.seed,
        notes=tuple(note for note in dataset.notes if was_asked or note.code != "n_queries_ignored"),
        settings={**settings, "measure": measure.name},
    )
    return compress(experiment, rules, truth, documents, searched.chunks)


def engine_metric(spec: str, command: str = "compress") -> Measure:
    if (measure := parse_measure(spec)).name not in METRICS:
        raise InputError(
            f"{command} takes cosine, dot or l2, with no steps, not {measure.name}. "
            "`rankwise compare` takes any spec."
        )
    return measure


def _open(inputs: Inputs, executor: Executor) -> tuple[Dataset, Searched]:
    """Returns the documents, and the items whose vectors are compressed: those documents, or their chunks."""
    refuse_several_chunkings(inputs, "compress")
    if inputs.data is None:
        raise InputError("There is nothing to compress. Give vectors (DATA).")
    queries = inputs.queries
    n_queries = _DRAWN_QUERIES if queries.n_queries is None else queries.n_queries
    inputs = replace(inputs, queries=replace(queries, n_queries=n_queries))
    documents, (searched,) = open_documents(inputs, executor, may_chunk=False)
    if not searched.dataset.models:
        raise InputError(f"compress needs vectors. Give those as DATA, or give {as_option('model', 'NAME')}.")
    if searched.chunks and documents.query_items is not None:
        raise InputError(
            f"With {as_option('chunk')}, compress needs {as_option('queries')}. To let chunks stand in for "
            "queries, write their vectors with `rankwise embed` and give those as DATA."
        )
    if len(searched.dataset.models) > 1:
        raise InputError("compress takes one model's vectors. `rankwise compare` takes several.")
    return without_same_ids(documents, inputs), searched


def _ground_truth(
    dataset: Dataset, inputs: Inputs, margin: float | None, executor: Executor
) -> GroundTruth | None:
    """Returns only ground truth that was asked for. The data's own labels would redefine "safe" unseen."""
    check_truth(truth := inputs.truth)
    if any(given is not None for given in (truth.qrels, truth.labels, truth.query_labels)):
        return find_ground_truth(dataset, truth, executor, inputs.seed)
    if margin is not None:
        raise InputError(
            f"{flag_of('margin')} is a loss of quality, so it needs {as_option('qrels')} or "
            f"{as_option('labels')}. See {as_option('target')}."
        )
    return None
