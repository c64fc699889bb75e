import numpy as np


def hidden_classes(count, seed=0):
    """Three classes that two quiet columns separate, beside eight loud columns of noise."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    signal = np.array([[0, 0], [1, 0], [0, 1]])[labels] + rng.normal(scale=0.1, size=(count, 2))
    return np.hstack([signal, rng.normal(scale=5, size=(count, 8))]), labels
