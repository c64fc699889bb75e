"""What programs can rely on: public names, signatures, flags, and the members of results."""

import dataclasses
import inspect

import rankwise as rw
from rankwise.cli.app import build_app


def parameters(function):
    """{name: [position or None, default]}. The default of a required parameter is "required"."""
    return {
        name: [
            None if parameter.kind is parameter.KEYWORD_ONLY else position,
            "required" if parameter.default is parameter.empty else repr(parameter.default),
        ]
        for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items())
    }


def functions():
    return {name: parameters(getattr(rw, name)) for name in rw.__all__ if name != "InputError"}


def flags():
    """{command: {flag: [values that it takes, whether it repeats, default]}}."""
    app, found = build_app(), {}
    for command in (name for name in app if not name.startswith("-")):
        arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
        found[command] = {
            flag: [argument.token_count()[0], argument.token_count()[1], _default(argument.field_info)]
            for argument in arguments
            for flag in argument.names
            if flag.startswith("-") and argument.parse and not argument.children and flag != "--*"
        }
    return found


def _default(field):
    return "required" if field.default is field.empty else str(field.default)


def members(result):
    """{name: a method's parameters, or None}, and the names of its tables."""
    names = {field.name for field in dataclasses.fields(result)} | set(dir(result))
    values = {name: getattr(result, name) for name in sorted(names) if not name.startswith("_")}
    found = {name: parameters(value) if inspect.ismethod(value) else None for name, value in values.items()}
    return {**found, "tables": dict.fromkeys(result.tables)}


def results():
    """One of each kind, in a folder that `write_inputs` filled."""
    return {
        "compare": rw.compare("items.csv"),
        "compare_images": rw.compare("distorted", k=3, baseline="cosine"),
        "compare_runs": rw.compare(runs=["a.run", "b.run"]),
        "evaluate": rw.evaluate("items.csv", per_query=True, at_recall=0.5),
        "search": rw.search("items.csv"),
        "explain": rw.explain("cosine"),
        "explain_pair": rw.explain("cosine", "l2", data="items.npy", at=0.5),
        "learn": rw.learn("items.csv", dims=2),
        "clusters": rw.clusters("items.csv"),
        "bias": rw.bias(["items.npy", "other.npy"], labels=["labels.txt", "labels.txt"]),
        "quality": rw.quality("reference", "distorted"),
        "survey": rw.survey("distorted", html="survey.html"),
        "ratings": rw.ratings("ratings.csv"),
        "perceive": rw.perceive("opinions.csv", group="source"),
        "audit": rw.audit("faiss:ivf.index", queries="queries.npy"),
        "compress": rw.compress("items.npy", queries="many_queries.npy", engine="pgvector"),
        "embed": rw.embed(["a", "bb"], lambda texts: [[len(text), 1.0] for text in texts]),
    }
