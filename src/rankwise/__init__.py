"""Which similarity measures give the same search results on your data, why, and which to take.

The names in `__all__` are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rankwise.errors import InputError
from rankwise.version import __version__ as __version__

if TYPE_CHECKING:
    from rankwise.analyses.agreement.classes import quasi_classes
    from rankwise.analyses.agreement.degree import degree
    from rankwise.analyses.scores import scores
    from rankwise.api.bias import bias
    from rankwise.api.clusters import annotation_cost, clusters
    from rankwise.api.compare import compare
    from rankwise.api.demo import demo
    from rankwise.api.evaluate import evaluate
    from rankwise.api.explain import explain
    from rankwise.api.learn import learn
    from rankwise.api.perceive import perceive
    from rankwise.api.quality import quality
    from rankwise.api.ratings import ratings
    from rankwise.api.search import search
    from rankwise.api.survey import survey
    from rankwise.compute.rbo import rbo
    from rankwise.learning.lmnn import LMNN
    from rankwise.measures.hausdorff import hausdorff
    from rankwise.perception.quality.fidelity import mse, psnr, snr, ssim

__all__ = [
    "LMNN",
    "InputError",
    "annotation_cost",
    "bias",
    "clusters",
    "compare",
    "degree",
    "demo",
    "evaluate",
    "explain",
    "hausdorff",
    "learn",
    "mse",
    "perceive",
    "psnr",
    "quality",
    "quasi_classes",
    "ratings",
    "rbo",
    "scores",
    "search",
    "snr",
    "ssim",
    "survey",
]

# Names load on first use, so that importing the package costs nothing. One not listed is in api.<name>.
_HOMES = {
    "LMNN": "learning.lmnn",
    "annotation_cost": "api.clusters",
    "degree": "analyses.agreement.degree",
    "hausdorff": "measures.hausdorff",
    "quasi_classes": "analyses.agreement.classes",
    "scores": "analyses.scores",
    "rbo": "compute.rbo",
    **dict.fromkeys(("mse", "psnr", "snr", "ssim"), "perception.quality.fidelity"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'rankwise' has no attribute {name!r}")
        return getattr(import_module(f"rankwise.{_HOMES.get(name, f'api.{name}')}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
