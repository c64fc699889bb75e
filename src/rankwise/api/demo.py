"""`rw.demo`."""

from rankwise.analyses.comparison import compare
from rankwise.analyses.comparison.result import Comparison


def demo(*, seed: int = 0) -> Comparison:
    """Compares the classic measures on scikit-learn's 1,797 handwritten digits, with their labels."""
    return compare.demo(seed)
