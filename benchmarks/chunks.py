"""Chunks: python -m benchmarks.chunks [model] [scale]

`model` needs the models extra, and `long_documents` in RANKWISE_REFERENCE_DATA.
"""

import json
import resource
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from semantic_text_splitter import TextSplitter

import rankwise as rw
from benchmarks.common import reference_data, report, timed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SIZES = (400, 1000, 4000)


def model(scratch):
    from sentence_transformers import SentenceTransformer

    folder = reference_data("long_documents")
    texts = [path.read_text() for path in sorted((folder / "docs").iterdir())]
    chunks = [chunk for size in SIZES for text in texts for chunk in TextSplitter(size).chunks(text)]
    SentenceTransformer(MODEL).encode(chunks[:8])  # Downloads the model, and warms torch up.

    def compare():
        return rw.compare(
            folder / "docs", qrels=folder / "questions.csv", model=MODEL, chunk=SIZES, cache=scratch
        )

    bare, _ = timed(lambda: SentenceTransformer(MODEL).encode(chunks))
    first, result = timed(compare)
    second, _ = timed(compare, repeats=2)
    print(f"{len(chunks):,} chunks: encode {bare:.1f} s, compare {first:.1f} s, and again {second:.1f} s")
    report("The first run's time over a bare encode's", first / bare, at_most=1.15)
    report("The second run's", second / bare, at_most=0.1)
    print(f"evidence@4000 at {SIZES}:", result.evaluation.metrics["evidence@4000"].mean.round(3))


def write_corpus(folder, megabytes):
    """Documents of 100 kB with words by Zipf's law, and 200 questions that are sentences of them."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 10))) for _ in range(100_000)])
    chances = 1 / np.arange(1, len(words) + 1)
    (folder / "docs").mkdir(parents=True)
    questions = []
    for number in range(10 * megabytes):
        drawn = words[rng.choice(len(words), (1200, 15), p=chances / chances.sum())]
        sentences = [" ".join(row).capitalize() + "." for row in drawn.tolist()]
        (folder / "docs" / f"{number}.md").write_text(" ".join(sentences)[:100_000])
        questions += [
            {"question": each, "document": f"{number}.md", "evidence": each} for each in sentences[500:502]
        ]
    (folder / "questions.json").write_text(json.dumps(questions[:200]))


def scale(scratch):
    seconds = {}
    for megabytes in (1, 10, 100):  # The first compiles the kernels.
        write_corpus(folder := scratch / str(megabytes), megabytes)
        command = [
            sys.executable,
            "-m",
            "rankwise",
            "evaluate",
            "docs",
            "--qrels",
            "questions.json",
            "--bm25",
            "--chunk",
            "1000",
        ]
        seconds[megabytes], _ = timed(
            partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        )
    print(f"BM25 on chunks of 1,000: 10 MB in {seconds[10]:.1f} s, 100 MB in {seconds[100]:.1f} s")
    report("GB for 100 MB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6, at_most=2)
    report("The time for 100 MB over that for 10", seconds[100] / seconds[10], at_most=12)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("scale", "model"):
        with TemporaryDirectory() as scratch:
            {"model": model, "scale": scale}[name](Path(scratch))
