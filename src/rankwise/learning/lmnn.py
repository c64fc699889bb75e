"""The path by which a pickled `LMNN` finds its class. It must never move."""

from rankwise.analyses.learning.lmnn import LMNN

__all__ = ["LMNN"]
