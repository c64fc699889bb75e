import pickle

import numpy as np
import pytest
from PIL import Image

import rankwise as rw
from tests.dataset.readers.images.samples import noisy, save, scene

SCORES = {"psnr": np.arange(20.0, 40), "mos": np.linspace(1, 5, 20) ** 0.9, "source": list("abcd") * 5}
RATINGS = {"observer": list("aabb"), "stimulus": list("xyxy"), "score": [1, 4, 2, 5]}
CALLS = {
    "quality of files": lambda folder: rw.quality(folder / "0.png", folder),
    "quality in memory": lambda folder: rw.quality(Image.fromarray(scene()), {"a": noisy(scene(), 9)}),
    "survey": rw.survey,
    "ratings": lambda folder: rw.ratings(RATINGS),
    "perceive": lambda folder: rw.perceive(SCORES, group="source"),
    "compare": lambda folder: rw.compare(folder, features="pixels", k=2),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_result_renders_the_same_after_pickling(tmp_path, call):
    for seed in range(6):
        save(tmp_path / "images" / f"{seed}.png", noisy(scene(seed=seed), 10 * seed))
    result = CALLS[call](tmp_path / "images")
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), repr(copy)) == (result.to_dict(), repr(result))
    result.to_html(tmp_path / "first.html")
    copy.to_html(tmp_path / "second.html")
    page = (tmp_path / "second.html").read_text()
    assert page == (tmp_path / "first.html").read_text()
    assert ("<img" in page) == call.startswith(("quality", "compare"))
