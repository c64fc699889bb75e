"""Records a release: `PYTHONPATH=RELEASE/src python -m tests.release.record FOLDER`.

Keep only what the folders of earlier releases lack.
"""

import contextlib
import json
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rankwise as rw
from tests.release import commands, surface

# The wording of these may change; that they are there may not.
PROSE = ("summary", "message", "reason", "meaning")
# These differ from run to run, or with the engine's version.
UNSTEADY = ("ms_median", "ms_p95", "milliseconds", "engine_version")
# Training rounds differently on each processor.
TRAINED = re.compile("PQ|pq|RaBitQ|turbo|pca")


def _may_change(key, value):
    is_pasted_code = key == "code" and "message" not in value
    names_a_version = key == "read" and "engine_version" in value
    is_text = isinstance(value[key], str) and (key in PROSE or is_pasted_code or names_a_version)
    return is_text or key in UNSTEADY


def without_prose(value):
    if isinstance(value, dict):
        if value.get("kind") == "compress":
            untrained = {
                key: {form["name"]: form for form in value[key] if not TRAINED.search(form["name"])}
                for key in ("forms", "skipped")
            }
            value = value | untrained
        return {key: "..." if _may_change(key, value) else without_prose(item) for key, item in value.items()}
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


def _record_cache(folder):
    """The cache of one run, the model's revision, and what a second run gives from that cache."""
    from huggingface_hub import try_to_load_from_cache

    for _ in range(2):
        printed = subprocess.check_output([sys.executable, "-m", "rankwise", *commands.EMBED.split()])
    save(folder / "json" / "embed.json", without_prose(json.loads(printed)))
    shutil.copytree("cache", folder / "stored" / "cache", dirs_exist_ok=True)
    shutil.copy("embedded.npy", folder / "stored")
    revision = Path(try_to_load_from_cache(commands.MODEL, "config.json")).parent.name
    (folder / "stored" / "revision.txt").write_text(revision)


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
    _record_cache(folder)
    lmnn = rw.LMNN(2, random_state=0).fit(np.load("items.npy"), np.arange(120) % 4)
    (folder / "stored" / "lmnn.pickle").write_bytes(pickle.dumps(lmnn))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        record(target)
