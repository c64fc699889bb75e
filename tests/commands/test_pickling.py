import pickle

import numpy as np
import pytest

import rankwise as rw

LABELS = np.arange(60) % 3
VECTORS = np.random.default_rng(0).normal(size=(60, 4)) + LABELS[:, None]
ANALYSES = {
    "learn": lambda: rw.learn(VECTORS, labels=LABELS, dims=2),
    "clusters": lambda: rw.clusters(VECTORS, labels=LABELS, measures=["l2", lambda x, y: x @ y]),
    "assignments": lambda: rw.clusters(assignments=LABELS[::-1], labels=LABELS),
    "bias": lambda: rw.bias(VECTORS[:30], VECTORS[30:], labels=[LABELS[:30], LABELS[30:]]),
    "one measure": lambda: rw.explain("sqeuclidean@unit"),
    "a function": lambda: rw.explain(lambda x, y: x @ y, data=VECTORS),
    "two measures": lambda: rw.explain("cosine", "l2", data=VECTORS, at=0.5),
}


@pytest.mark.parametrize("name", ANALYSES)
def test_a_result_is_the_same_after_pickling(name):
    result = ANALYSES[name]()
    loaded = pickle.loads(pickle.dumps(result))
    assert loaded.to_dict() == result.to_dict()
    assert repr(loaded) == repr(result)
    assert loaded._repr_html_() == result._repr_html_()


def test_a_pickled_lmnn_names_the_released_module():
    assert b"crankwise.learning.lmnn\nLMNN\n" in pickle.dumps(rw.LMNN().fit(VECTORS, LABELS), protocol=0)
