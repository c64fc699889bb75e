"""Records a release: `PYTHONPATH=RELEASE/src python -m tests.release.record FOLDER`."""

import contextlib
import json
import pickle
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankwise as rw
from tests.release import commands, surface

# The wording of these may change; that they are there may not.
PROSE = ("summary", "message", "reason", "meaning")


def without_prose(value):
    if isinstance(value, dict):
        return {
            key: "..." if key in PROSE and isinstance(item, str) else without_prose(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [without_prose(item) for item in value]
    if isinstance(value, str):  # The release's `learn` named a temporary file that was already deleted.
        return re.sub(r'learned\(path=".*model.npz"\)', "learned", value)
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _lines(value, levels):
    """JSON with a line for each key down to `levels`, so that a corrected value makes a small diff."""
    if not levels or not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    entries = (f"{json.dumps(key)}: {_lines(item, levels - 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(entries) + "\n}"


def save(path, value):
    path.write_text(_lines(value, 3) + "\n")


def record(folder):
    (folder / "json").mkdir(parents=True, exist_ok=True)
    (folder / "stored").mkdir(exist_ok=True)
    commands.write_inputs()
    for name in commands.COMMANDS:
        printed = commands.json_of(name)
        save(folder / "json" / f"{name}.json", without_prose(printed))
        if name in ("quality", "ratings"):
            (folder / "stored" / f"{name}.json").write_text(json.dumps(printed))
    members = {name: surface.members(result) for name, result in surface.results().items()}
    save(
        folder / "surface.json",
        {"functions": surface.functions(), "flags": surface.flags(), "results": members},
    )
    for model in ("learned.npz", "opinion.npz"):
        shutil.copy(model, folder / "stored")
    lmnn = rw.LMNN(2, random_state=0).fit(np.load("items.npy"), np.arange(120) % 4)
    (folder / "stored" / "lmnn.pickle").write_bytes(pickle.dumps(lmnn))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        record(target)
