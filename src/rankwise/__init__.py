"""Tests a similarity search on your own data: which measure or model, how small, and is the index right.

The names in `__all__` are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rankwise.errors import InputError
from rankwise.version import __version__ as __version__

if TYPE_CHECKING:
    from rankwise.api.indexes import audit, compress, tune
    from rankwise.api.judging import judge, queries
    from rankwise.api.labelled import annotation_cost, bias, clusters, learn
    from rankwise.api.perception import perceive, quality, ratings, survey
    from rankwise.api.similarity import compare, demo, embed, evaluate, explain, search
    from rankwise.api.trend import trend
    from rankwise.commands.scores import scores
    from rankwise.compute.rbo import rbo
    from rankwise.experiment.agreement.classes import degree, quasi_classes
    from rankwise.learning.lmnn import LMNN
    from rankwise.measures.hausdorff import hausdorff
    from rankwise.perception.quality.fidelity import mse, psnr, snr, ssim

__all__ = [
    "LMNN",
    "InputError",
    "annotation_cost",
    "audit",
    "bias",
    "clusters",
    "compare",
    "compress",
    "degree",
    "demo",
    "embed",
    "evaluate",
    "explain",
    "hausdorff",
    "judge",
    "learn",
    "mse",
    "perceive",
    "psnr",
    "quality",
    "quasi_classes",
    "queries",
    "ratings",
    "rbo",
    "scores",
    "search",
    "snr",
    "ssim",
    "survey",
    "trend",
    "tune",
]

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "api.similarity": ("compare", "demo", "embed", "evaluate", "explain", "search"),
    "api.indexes": ("audit", "compress", "tune"),
    "api.judging": ("judge", "queries"),
    "api.trend": ("trend",),
    "api.labelled": ("annotation_cost", "bias", "clusters", "learn"),
    "api.perception": ("perceive", "quality", "ratings", "survey"),
    "experiment.agreement.classes": ("degree", "quasi_classes"),
    "commands.scores": ("scores",),
    "compute.rbo": ("rbo",),
    "learning.lmnn": ("LMNN",),
    "measures.hausdorff": ("hausdorff",),
    "perception.quality.fidelity": ("mse", "psnr", "snr", "ssim"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"rankwise.{home}"), name)
        raise AttributeError(f"module 'rankwise' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
