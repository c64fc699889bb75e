"""How far the candidates agree, in plain words."""

import numpy as np

from rankwise.commands.compare.outcome import Agreement
from rankwise.experiment.agreement.summary import AtDepth
from rankwise.experiment.recommendation import cannot_tell
from rankwise.wording import listed, listed_with, percent

_MOST_NAMED = 4


def conclusion(found: Agreement, noun: str, *, mentioned: str | None, full: bool) -> str:
    """Returns the paragraph on which candidates agree. `noun` is what was compared.

    `mentioned` is a candidate that the decision already calls undecided.
    """
    if not found.candidates[found.baseline].has_order:
        return "Agreement is on the order of documents, so with one document there is none to measure."
    first = found.shallowest
    sentences = [
        f"{_count_classes(found, first, f'the {len(found.candidates)} {noun}')}.",
        _against_baseline(found),
        _only_documents(found),
        _undecided(found, mentioned),
        _other_classes(found) if full else "",
        *(_deeper(found, depth, full) for depth in [each for each in found.depths if each is not first][:3]),
    ]
    return " ".join(filter(None, sentences))


def _count_classes(found: Agreement, depth: AtDepth, subject: str) -> str:
    scope = found.scope(depth)
    count = len(depth.classes)
    where = "Over whole lists" if scope == "whole lists" else f"In the {scope}"
    short = [name for name, own in zip(found.names, np.diag(depth.degree), strict=True) if np.isnan(own)]
    if len(found.candidates) - len(short) < 2:
        return f"{where} there is nothing to compare: the lists of {listed(short, _MOST_NAMED)} end earlier"
    aside = f" (without {listed(short, _MOST_NAMED)}, whose lists end earlier)" if short else ""
    outcome = "much the same results" if count == 1 else f"{count} different result lists"
    # Classes come from means, and so claim nothing of other queries, which an undecided verdict is about.
    hedge = " on these queries" if count == 1 or _with_verdict(found, "undecided") else ""
    return f"{where} {subject} give {outcome}{hedge}{aside}"


def _with_verdict(found: Agreement, verdict: str) -> list[int]:
    """Returns the positions of the candidates with this verdict, closest to the baseline first."""
    having = [at for at, given in enumerate(found.verdicts) if given == verdict and at != found.baseline]
    degrees = found.shallowest.degree[found.baseline]
    # Of equally distant ones the first given comes last, where the sentences look for the furthest.
    return sorted(having, key=lambda at: (-degrees[at], -at if verdict == "different" else at))


def _against_baseline(found: Agreement) -> str:
    names = found.names
    base = found.baseline_name
    same = _with_verdict(found, "same")
    different = _with_verdict(found, "different")
    # A random order is mentioned only if nothing else differs.
    different = [at for at in different if not found.candidates[at].is_random] or different
    if same:
        alike = listed_with([names[at] for at in same], "gives", "give", _MOST_NAMED)
        opening = f"{alike} nearly the same results as {base}"
        if not different:
            return f"{opening}."
        return f"{opening}; {names[different[-1]]} does not: it {_keeps(found, different[-1])}."
    if not different:
        return ""
    closest = different[0]
    last = different[-1]
    if len(different) == 1 or _with_verdict(found, "undecided"):
        return f"{names[last]} differs from {base}: it {_keeps(found, last)}."
    return (
        f"All differ from {base}: the closest, {names[closest]}, {_keeps(found, closest)}; "
        f"{names[last]} {_keeps(found, last)}."
    )


def _keeps(found: Agreement, other: int) -> str:
    depth = found.shallowest
    base = found.baseline_name
    overlap = depth.overlap[found.baseline, other]
    if overlap >= found.threshold:
        same = "the same" if overlap == 1 else "nearly the same"
        return f"finds {same} items in another order"
    lengths = np.inf if found.lengths is None else found.lengths[[found.baseline, other]]
    # Overlap times k is a count of results only where lists hold about k.
    if depth.k is None or not 1 < depth.k <= 100 or not np.allclose(lengths, depth.k, rtol=0.1):
        return f"shares {percent(overlap)} of the results with {base}"
    return f"keeps {overlap * depth.k:.1f}".removesuffix(".0") + f" of {base}'s {depth.k} results"


def _undecided(found: Agreement, mentioned: str | None) -> str:
    undecided = [at for at in _with_verdict(found, "undecided") if found.names[at] != mentioned]
    if not undecided:
        return ""
    claim = listed_with([found.names[at] for at in undecided], "gives", "give", _MOST_NAMED)
    needed = [found.against_baseline[at].queries_needed for at in undecided]
    return cannot_tell(f"{claim} the same results as {found.baseline_name}", found.sample, needed)


def _only_documents(found: Agreement) -> str:
    """Returns a warning where lists of chunks agree easily, since each holds all documents."""
    has_chunks = any(each.cost.n_vectors for each in found.candidates)
    if not has_chunks or found.n_items > (found.shallowest.k or 0):
        return ""
    return f"That compares only the order of the {found.n_items:,} documents, not the passages in them."


def _other_classes(found: Agreement) -> str:
    groups = [
        listed([found.names[at] for at in members], _MOST_NAMED)
        for members in found.shallowest.classes
        if len(members) > 1 and found.baseline not in members
    ]
    if not groups:
        return ""
    more = "".join(f"; so do {group}" for group in groups[1:3])
    return f"{groups[0]} agree with each other{more}."


def _deeper(found: Agreement, depth: AtDepth, full: bool) -> str:
    sentence = _count_classes(found, depth, "they")
    deep = depth.degree[found.baseline]
    top = found.shallowest.degree[found.baseline]
    hidden = [at for at in _with_verdict(found, "different") if deep[at] >= found.threshold]
    if not hidden:
        return f"{sentence}." if full or np.isnan(deep).any() else ""
    worst = hidden[int(np.argmin(top[hidden]))]
    where = "Whole lists" if depth.k is None else f"The top {depth.k:,} would"
    return (
        f"{where} hide such differences: there, {found.names[worst]} reaches a degree of {deep[worst]:.2f} "
        f"with {found.baseline_name}."
    )
