"""What each release offers keeps working. Later releases may add, but not take away or change.

v1/ is the release e09f374, and v2/ is what a1823f0 added. A recorded value changes only where it was a wrong
result, with the upgrade step in CHANGELOG.md.
"""

import contextlib
import json
import math
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rankwise as rw
from tests.release import commands, surface
from tests.release.record import without_prose

HERE = Path(__file__).parent
SURFACES = [json.loads(path.read_text()) for path in sorted(HERE.glob("v*/surface.json"))]
STORED = HERE / "v1" / "stored"
# Training and curve fitting go through BLAS, whose rounding differs between processors.
TOLERANCES = {"learn": 0.02, "perceive": 1e-4, "compress": 0.02, "compress_qdrant": 0.02}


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


def released_json(name):
    (path,) = HERE.glob(f"v*/json/{name}.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("name", commands.COMMANDS)
def test_json(name):
    now = without_prose(commands.json_of(name))
    assert list(changes(released_json(name), now, TOLERANCES.get(name, 1e-9))) == []


@pytest.mark.parametrize("pinned", SURFACES)
def test_functions(pinned):
    now = surface.functions()
    now["search"]["data"][1] = "required"  # An argument that becomes optional breaks no call.
    assert list(changes(pinned["functions"], now)) == []
    for name, released in pinned["functions"].items():
        assert all(default != "required" for key, (_, default) in now[name].items() if key not in released)
    assert issubclass(rw.InputError, ValueError)


@pytest.mark.parametrize("pinned", SURFACES)
def test_flags(pinned):
    assert list(changes(pinned["flags"], surface.flags())) == []


def test_members_of_results():
    now = {name: surface.members(result) for name, result in surface.results().items()}
    assert [change for pinned in SURFACES for change in changes(pinned["results"], now)] == []


def test_a_stored_cache_gives_its_vectors_without_the_model(tmp_path):
    pytest.importorskip("huggingface_hub")
    stored = HERE / "v2" / "stored"
    revision = (stored / "revision.txt").read_text()
    # A download of that revision with no weights in it, so that vectors can only come from the cache.
    download = tmp_path / f"models--{commands.MODEL.replace('/', '--')}"
    for file, text in {"refs/main": revision, f"snapshots/{revision}/config.json": "{}"}.items():
        (download / file).parent.mkdir(parents=True)
        (download / file).write_text(text)
    shutil.copytree(stored / "cache", "cache")
    printed = subprocess.check_output(
        [sys.executable, "-m", "rankwise", *commands.EMBED.split()],
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"},
    )
    assert list(changes(released_json("embed"), without_prose(json.loads(printed)))) == []
    np.testing.assert_array_equal(np.load("embedded.npy"), np.load(stored / "embedded.npy"))
    assert Path("embedded.ids.txt").read_text().split() == ["t0", "t1", "t2", "t3"]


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
