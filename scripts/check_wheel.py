"""Installs the package in fresh environments outside the checkout, and uses it there.

    python -m scripts.check_wheel [PYTHON ...]

Without a name, this Python gets the wheel with no extras. Those that are named get a git URL too, and from
both each extra of `scripts/extra_jobs.py` alone. `pgvector` builds in RANKWISE_TEST_POSTGRES, if that is set.
"""

import json
import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.extra_jobs import JOBS

CHECKOUT = Path(__file__).resolve().parent.parent
GIT_URL = CHECKOUT.as_uri().replace("file://", "git+file://localhost")  # Older pips need a host.
COMPILING = "rankwise is compiling the kernels that this job needs. They are kept.\n"
MAKE_DATA = "import numpy; numpy.save('items.npy', numpy.random.default_rng(0).normal(size=(300, 8)))"


def run(*command, folder, expect=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != expect:
        raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done


def install(python, requirement, folder, uv=None):
    """Returns the Python of a new environment that holds the requirement."""
    inside = Path(folder, "env", "bin", "python")
    if uv:
        run(uv, "venv", "--python", python, "env", folder=folder)
        run(uv, "pip", "install", "--python", inside, requirement, folder=folder)
    else:
        run(python, "-m", "venv", "env", folder=folder)
        run(inside, "-m", "pip", "install", "-q", "--no-compile", requirement, folder=folder)
    return inside


def check_without_extras(python, url, is_thorough):
    with TemporaryDirectory() as folder:
        inside = install(python, f"rankwise @ {url}", folder)
        rankwise = inside.with_name("rankwise")
        demo = run(rankwise, "demo", "--html", "demo.html", folder=folder)
        assert demo.stdout.startswith("Keep cosine."), demo.stdout
        assert "<script" in Path(folder, "demo.html").read_text()

        run(inside, "-c", MAKE_DATA, folder=folder)
        compare = (rankwise, "compare", "items.npy", "-m", "l2", "-m", "sqeuclidean", "--json")
        first, second = (run(*compare, folder=folder) for _ in range(2))
        assert json.loads(first.stdout)["depths"][0]["classes"] == [["l2", "sqeuclidean"]]
        # The first run may compile kernels that the demo did not need. The second must find them kept.
        assert first.stderr in ("", COMPILING), first.stderr
        assert not second.stderr, second.stderr

        Path(folder, "deep.ppm").write_bytes(b"P6 1 1 65535\n" + bytes(6))  # 16-bit colour needs OpenCV.
        Path(folder, "a.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
        Path(folder, "pdfs").mkdir()
        Path(folder, "pdfs", "a.pdf").write_bytes(b"%PDF-1.7\n")
        Path(folder, "texts.txt").write_text("One text.\nAnother text.\n")
        commands = {
            "documents": ("embed", "pdfs", "--model", "http://127.0.0.1:9/v1#a", "--out", "out.npy"),
            "hosted": ("embed", "texts.txt", "--model", "http://127.0.0.1:9/v1#a", "--out", "out.npy"),
            "faiss": ("tune", "items.npy"),
            "images": ("quality", "deep.ppm", "deep.ppm"),
            "formats": ("compare", "a.h5"),
            "cluster": ("compare", "items.npy", "--scheduler", "tcp://127.0.0.1:8786"),
        }
        if is_thorough:
            tune = ("tune", "items.npy", "--engine")
            commands |= {
                "bm25": ("compare", "texts.txt", "--bm25"),
                "milvus": ("audit", "milvus:pdfs#docs"),
                "lancedb": (*tune, "lancedb"),
                "qdrant": (*tune, "qdrant"),
                "pgvector": (*tune, "pgvector", "--scratch", f"postgresql:///a?host={folder}"),
            }
        for extra, arguments in commands.items():
            refusal = run(rankwise, *arguments, folder=folder, expect=2).stderr
            assert f'pip install "rankwise[{extra}]"' in refusal, refusal


def check_extra(python, url, extra):
    with TemporaryDirectory() as folder:
        inside = install(python, f"rankwise[{extra}] @ {url}", folder, shutil.which("uv"))
        shutil.copy(CHECKOUT / "scripts" / "extra_jobs.py", folder)
        run(inside, "extra_jobs.py", extra, folder=folder)


def main(pythons):
    os.environ.pop("PYTHONPATH", None)  # It could lead to the checkout, or to a library that an extra lacks.
    with TemporaryDirectory() as built:
        run(sys.executable, "-m", "build", "--wheel", "--outdir", built, folder=CHECKOUT)
        (wheel,) = Path(built).glob("*-py3-none-any.whl")
        urls = {"the wheel": wheel.as_uri()} | ({"git": GIT_URL} if pythons else {})
        for python, (source, url) in product(pythons or [sys.executable], urls.items()):
            check_without_extras(python, url, is_thorough=bool(pythons))
            print(f"{python}, from {source}, no extras: works", flush=True)
            for extra in JOBS if pythons else ():
                if extra == "pgvector" and not os.environ.get("RANKWISE_TEST_POSTGRES"):
                    print("pgvector: skipped, as RANKWISE_TEST_POSTGRES is not set", flush=True)
                    continue
                check_extra(python, url, extra)
                print(f"{python}, from {source}, {extra}: works", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
