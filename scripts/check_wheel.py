"""Installs the package without extras in fresh environments outside the checkout, and uses it there.

    python -m scripts.check_wheel [PYTHON ...]

Each Python gets one environment from the wheel. Those that are named get one from a git URL too.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parent.parent
COMPILING = "rankwise is compiling the kernels that this job needs. They are kept.\n"
MAKE_DATA = "import numpy; numpy.save('items.npy', numpy.random.default_rng(0).normal(size=(300, 8)))"


def run(*command, folder, expect=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != expect:
        raise SystemExit(f"{command} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done


def check(python, requirement):
    with TemporaryDirectory() as folder:
        run(python, "-m", "venv", "env", folder=folder)
        inside, rankwise = (Path(folder, "env", "bin", name) for name in ("python", "rankwise"))
        run(inside, "-m", "pip", "install", "-q", "--no-compile", requirement, folder=folder)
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
        for extra, arguments in {
            "documents": ("embed", "pdfs", "--model", "http://127.0.0.1:9/v1#a", "--out", "out.npy"),
            "hosted": ("embed", "texts.txt", "--model", "http://127.0.0.1:9/v1#a", "--out", "out.npy"),
            "faiss": ("tune", "items.npy"),
            "images": ("quality", "deep.ppm", "deep.ppm"),
            "formats": ("compare", "a.h5"),
            "cluster": ("compare", "items.npy", "--scheduler", "tcp://127.0.0.1:8786"),
        }.items():
            refusal = run(rankwise, *arguments, folder=folder, expect=2).stderr
            assert f'pip install "rankwise[{extra}]"' in refusal, refusal
        version = run(inside, "--version", folder=folder).stdout.strip()
    print(f"{version}, from {'git' if requirement.startswith('git+') else 'the wheel'}: works", flush=True)


def main(pythons):
    with TemporaryDirectory() as built:
        run(sys.executable, "-m", "build", "--wheel", "--outdir", built, folder=CHECKOUT)
        (wheel,) = Path(built).glob("*-py3-none-any.whl")
        for python in pythons or [sys.executable]:
            check(python, str(wheel))
        for python in pythons:
            check(python, f"git+{CHECKOUT.as_uri()}")


if __name__ == "__main__":
    main(sys.argv[1:])
