"""Every measure, one row each. Help, docs, messages and tests all come from these rows."""

import numpy as np

from rankwise.checks import choice
from rankwise.data.arrays import Floats
from rankwise.measures import bases, steps
from rankwise.measures.hausdorff import ALIGNMENTS
from rankwise.measures.parameters import (
    Parameter,
    exponent,
    one_of,
    positive,
    positive_or_infinite,
    real,
    text,
)
from rankwise.measures.row import (
    BINARY,
    DISTANCE,
    MAXIMAL,
    NO_TRIANGLE,
    NON_NEGATIVE,
    QUASI_DISTANCE,
    SYMMETRIC,
    Row,
)


def _root(values: Floats, _: object) -> Floats:
    return np.sqrt(values)


def _itself(values: Floats, _: object) -> Floats:
    return values


def _power(values: Floats, degree: float) -> Floats:
    """Returns values ** degree: by squaring if it is whole, which is much faster; else NaN below 0."""
    if degree % 1:
        return np.power(values, degree)
    if degree == 1:
        return values
    half = _power(values, degree // 2)
    return half * half * values if degree % 2 else half * half


_SIGMA = Parameter("sigma", positive)
_DEGREE = Parameter("degree", exponent, 3)
_ON_SHARES = "Among rows that already sum to 1 it is a distance."

LEGEND = "Of two sets, a counts the shared ones, b and c the two kinds of mismatch, and d the shared zeros."

ROWS = (
    Row(
        name="l1",
        formula="Σ |x−y|",
        base=bases.L1,
        aliases=("manhattan", "cityblock"),
        axioms=DISTANCE,
    ),
    Row(
        name="l2",
        formula="√Σ (x−y)²",
        base=bases.SQUARED_L2,
        link=_root,
        link_of_l2=_itself,
        link_formula="√t",
        aliases=("euclidean",),
        axioms=DISTANCE,
    ),
    Row(
        name="sqeuclidean",
        formula="Σ (x−y)²",
        base=bases.SQUARED_L2,
        axioms=NO_TRIANGLE,
    ),
    Row(
        name="chebyshev",
        formula="max |x−y|",
        base=bases.CHEBYSHEV,
        axioms=DISTANCE,
    ),
    Row(
        name="minkowski",
        formula="(Σ |x−y|^p)^(1/p)",
        base=bases.MINKOWSKI,
        parameters=(Parameter("p", positive_or_infinite, 3.0),),
        axioms=lambda values: DISTANCE if values["p"] >= 1 else NO_TRIANGLE,
    ),
    Row(
        name="dot",
        formula="<x,y>",
        base=bases.DOT,
        aliases=("ip", "inner_product"),
        axioms=SYMMETRIC,
    ),
    Row(
        name="cosine",
        formula="<x,y> / (‖x‖‖y‖)",
        base=bases.COSINE,
        axioms=MAXIMAL,
    ),
    Row(
        name="correlation",
        formula="cosine after removing each row's mean",
        base=bases.COSINE,
        prepare=steps.CENTRED_ROWS,
        axioms=MAXIMAL,
    ),
    Row(
        name="angular",
        formula="arccos(cosine) / π",
        base=bases.COSINE,
        link=lambda cosine, _: np.arccos(cosine) / np.pi,
        link_formula="arccos(t) / π",
        link_falls=True,
        axioms=QUASI_DISTANCE,
        proviso="A zero vector has no direction: it lies at 0.5 from everything, itself included.",
    ),
    Row(
        name="gaussian",
        formula="exp(−‖x−y‖² / 2σ²)",
        base=bases.SQUARED_L2,
        link=lambda squared, given: np.exp(squared / (-2 * given.sigma * given.sigma)),
        link_of_l2=lambda l2, given: np.exp(np.square(l2 / given.sigma) / -2),
        link_formula="exp(−t / (2·sigma²))",
        link_falls=True,
        parameters=(_SIGMA,),
        keeps_gaps=False,
        median_sigma=np.sqrt,
        axioms=MAXIMAL,
    ),
    Row(
        name="laplacian",
        formula="exp(−‖x−y‖₁ / σ)",
        base=bases.L1,
        link=lambda l1, given: np.exp(l1 / -given.sigma),
        link_formula="exp(−t / sigma)",
        link_falls=True,
        parameters=(_SIGMA,),
        keeps_gaps=False,
        median_sigma=np.asarray,
        axioms=MAXIMAL,
    ),
    Row(
        name="poly",
        formula="(<x,y> + offset)^degree",
        base=bases.DOT,
        link=lambda dot, given: _power(dot + given.offset, given.degree),
        link_formula="(t + offset)^degree",
        parameters=(_DEGREE, Parameter("offset", real(), 1.0)),
        keeps_gaps=False,
        folds_at=lambda values: None if values["degree"] % 2 == 1 else -values["offset"],
        axioms=SYMMETRIC,
    ),
    Row(
        name="npoly",
        formula="poly(x,y) / √(poly(x,x)·poly(y,y))",
        base=bases.COSINE,
        link=lambda cosine, given: _power(cosine, given.degree),
        link_formula="t^degree",
        parameters=(_DEGREE, Parameter("offset", real(least=0), 1.0)),
        keeps_gaps=False,
        folds_at=lambda values: None if values["degree"] % 2 == 1 else 0.0,
        axioms=MAXIMAL,
    ),
    Row(
        name="mahalanobis",
        formula="√((x−y)ᵀ Σ⁺ (x−y))",
        base=bases.SQUARED_L2,
        link=_root,
        link_of_l2=_itself,
        link_formula="√t",
        prepare=steps.WHITENING,
        parameters=(Parameter("shrinkage", real(0, 1)), Parameter("covariance", text)),
        axioms=DISTANCE,
        proviso="Where the covariance is singular it is only a quasi-distance.",
    ),
    Row(
        name="chi2",
        formula="Σ (x−y)² / (x+y)",
        base=bases.CHI2,
        domain=NON_NEGATIVE,
        axioms=NO_TRIANGLE,
    ),
    Row(
        name="hellinger",
        formula="‖√x−√y‖ / √2, on rows scaled to sum 1",
        base=bases.SQUARED_L2,
        link=lambda squared, _: np.sqrt(squared / 2),
        link_of_l2=lambda l2, _: l2 / np.sqrt(2),
        link_formula="√(t / 2)",
        prepare=steps.ROOT_SHARES,
        domain=NON_NEGATIVE,
        axioms=QUASI_DISTANCE,
        proviso=_ON_SHARES,
    ),
    Row(
        name="jensenshannon",
        formula="√(Jensen-Shannon divergence in nats), on rows scaled to sum 1",
        base=bases.JENSEN_SHANNON,
        link=_root,
        link_formula="√t",
        prepare=steps.SHARES,
        domain=NON_NEGATIVE,
        axioms=QUASI_DISTANCE,
        proviso=_ON_SHARES,
    ),
    Row(
        name="intersection",
        formula="Σ min(x,y), on rows scaled to sum 1",
        base=bases.INTERSECTION,
        prepare=steps.SHARES,
        domain=NON_NEGATIVE,
        axioms=MAXIMAL,
    ),
    Row(
        name="canberra",
        formula="Σ |x−y| / (|x|+|y|)",
        base=bases.CANBERRA,
        axioms=DISTANCE,
    ),
    Row(
        name="braycurtis",
        formula="Σ |x−y| / Σ |x+y|",
        base=bases.BRAYCURTIS,
        axioms=NO_TRIANGLE,
    ),
    Row(
        name="hamming",
        formula="the number of differing coordinates",
        base=bases.HAMMING,
        axioms=DISTANCE,
    ),
    Row(
        name="jaccard",
        formula="a / (a+b+c)",
        base=bases.JACCARD,
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="dice",
        formula="2a / (2a+b+c)",
        base=bases.JACCARD,
        link=lambda jaccard, _: 2 * jaccard / (1 + jaccard),
        link_formula="2·t / (1 + t)",
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="sokal_sneath",
        formula="a / (a+2(b+c))",
        base=bases.JACCARD,
        link=lambda jaccard, _: jaccard / (2 - jaccard),
        link_formula="t / (2 − t)",
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="ochiai",
        formula="a / √((a+b)(a+c))",
        base=bases.OCHIAI,
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="matching",
        formula="(a+d) / (a+b+c+d)",
        base=bases.HAMMING,
        link=lambda differing, given: (given.dim - differing) / given.dim,
        link_formula="1 − t / width",
        link_falls=True,
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="rogers_tanimoto",
        formula="(a+d) / (a+d+2(b+c))",
        base=bases.HAMMING,
        link=lambda differing, given: (given.dim - differing) / (given.dim + differing),
        link_formula="(width − t) / (width + t)",
        link_falls=True,
        domain=BINARY,
        axioms=MAXIMAL,
    ),
    Row(
        name="hausdorff",
        formula="the larger of the two directed distances between point sets",
        base=bases.HAUSDORFF,
        parameters=(Parameter("align", one_of(*ALIGNMENTS)),),
        axioms=lambda values: QUASI_DISTANCE if values["align"] else DISTANCE,
        proviso="With align= the value comes from a local search, so the triangle inequality holds only "
        "as far as that finds the best motion.",
    ),
    Row(
        name="maxsim",
        formula="between sets of vectors: Σ over the query's of the largest dot product with the item's",
        base=bases.MAXSIM,
    ),
    Row(
        name="learned",
        formula="‖W(x−y)‖, with W from `rankwise learn`",
        base=bases.SQUARED_L2,
        link=_root,
        link_of_l2=_itself,
        link_formula="√t",
        prepare=steps.LEARNED,
        parameters=(Parameter("path", text, required=True),),
        axioms=QUASI_DISTANCE,
        proviso="Where W loses no direction it is a distance.",
    ),
    Row(name="random", formula="a seeded random order", base=bases.RANDOM),
)

CATALOGUE = {name: row for row in ROWS for name in (row.name, *row.aliases)}


PRESETS = {
    "common": ("l1", "l2", "dot", "cosine"),
    "classic": (
        *("l1", "l2", "dot", "cosine", "gaussian(sigma=1)", "gaussian(sigma=10)"),
        *("poly(degree=3,offset=1)", "npoly(degree=3,offset=1)", "random"),
    ),
    "compression": (
        *("cosine", "cosine@float16", "cosine@int8", "hamming@binary", "hamming@binary@rescore({4k})"),
        *("cosine@dims({d/2})", "cosine@dims({d/4})"),
    ),
    "histogram": ("chi2", "hellinger", "jensenshannon", "intersection", "l1", "l2", "cosine"),
    "sets": ("jaccard", "dice", "sokal_sneath", "ochiai", "hamming", "matching", "rogers_tanimoto"),
}


def preset_specs(name: str, dim: int, depth: int) -> list[str]:
    """Returns a preset's specs, for vectors of width `dim` and lists of at least `depth` results."""
    sizes = {"4k": 4 * depth, "d/2": dim // 2, "d/4": dim // 4}
    specs = [spec.format_map(sizes) for spec in PRESETS[choice(name, "preset", PRESETS)]]
    return [spec for spec in specs if "dims(0)" not in spec]
