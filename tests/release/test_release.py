"""What the release in v1/ offers keeps working. Later releases may add, but not take away or change.

A recorded value changes only where it was a wrong result, with the reason in the commit.
"""

import contextlib
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw
from tests.release import commands, surface
from tests.release.record import without_prose

RELEASE = Path(__file__).parent / "v1"
SURFACE = json.loads((RELEASE / "surface.json").read_text())
STORED = RELEASE / "stored"
# Training and curve fitting go through BLAS, whose rounding differs between processors.
TOLERANCES = {"learn": 0.02, "perceive": 1e-4}


@pytest.fixture(scope="module", autouse=True)
def inputs(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("release")):
        commands.write_inputs()
        yield


def changes(released, now, tolerance=1e-9, place=""):
    """Where `now` lacks or alters something in `released`. It may have more keys and more notes."""
    if place.endswith(".notes") and released is not None:
        released, now = ({note["code"]: sorted(note) for note in notes} for notes in (released, now))
    if place in (".steps", ".measures") and isinstance(released, list) and isinstance(released[0], dict):
        # The catalogue may grow.
        released, now = ({row["name"]: row for row in rows} for rows in (released, now))
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            yield from changes(value, now.get(key, "absent"), tolerance, f"{place}.{key}")
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        for at, pair in enumerate(zip(released, now, strict=True)):
            yield from changes(*pair, tolerance, f"{place}[{at}]")
    elif isinstance(released, float) and isinstance(now, float):
        if not math.isclose(released, now, rel_tol=tolerance, abs_tol=tolerance):
            yield f"{place}: {released} is now {now}"
    elif released != now or type(released) is not type(now):
        yield f"{place}: {released!r} is now {now!r}"


def test_the_check_sees_losses_and_allows_additions():
    released = {"a": [1.0, 2], "b": None, "notes": [{"code": "x"}]}
    assert not list(changes(released, {**released, "c": 0, "notes": [{"code": "y"}, {"code": "x"}]}))
    assert len(list(changes(released, {"a": [1.001, 2.0], "notes": []}))) == 4


@pytest.mark.parametrize("name", commands.COMMANDS)
def test_json(name):
    released = json.loads((RELEASE / "json" / f"{name}.json").read_text())
    assert list(changes(released, without_prose(commands.json_of(name)), TOLERANCES.get(name, 1e-9))) == []


def test_functions():
    now = surface.functions()
    assert list(changes(SURFACE["functions"], now)) == []
    for name, released in SURFACE["functions"].items():
        assert all(default != "required" for key, (_, default) in now[name].items() if key not in released)
    assert issubclass(rw.InputError, ValueError)


def test_flags():
    assert list(changes(SURFACE["flags"], surface.flags())) == []


def test_members_of_results():
    now = {name: surface.members(result) for name, result in surface.results().items()}
    assert list(changes(SURFACE["results"], now)) == []


def test_a_pickled_lmnn_loads():
    lmnn, items = pickle.loads((STORED / "lmnn.pickle").read_bytes()), np.load("items.npy")
    assert isinstance(lmnn, rw.LMNN)
    np.testing.assert_allclose(lmnn.transform(items), items @ lmnn.components_.T)


def test_a_learned_model_opens():
    items, weights = np.load("items.npy"), np.load(STORED / "learned.npz")["W"]
    scores = rw.scores(f'learned(path="{STORED / "learned.npz"}")', items[:1], items)
    np.testing.assert_allclose(scores[0], np.linalg.norm((items - items[0]) @ weights.T, axis=1), atol=1e-9)


def test_an_opinion_model_opens():
    images = rw.quality("reference", "distorted", model=STORED / "opinion.npz").to_dict()["images"]
    predicted = [value for image in images for key, value in image.items() if key.startswith("predicted")]
    assert len(predicted) == 6
    assert predicted == sorted(predicted, reverse=True)


def test_stored_results_open():
    opinions = {"name": [f"{number}.png" for number in range(6)], "mos": [5, 4.5, 4, 3, 2, 1]}
    scores = {"name": [f"s{number}" for number in range(12)], "psnr": list(range(12))}
    assert rw.perceive(STORED / "quality.json", opinions).to_dict()["n_stimuli"] == 6
    assert rw.perceive(scores, STORED / "ratings.json").to_dict()["n_stimuli"] == 12
