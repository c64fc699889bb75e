"""A small seeded input, and one command line or more for every command."""

import contextlib
import io
import json
from pathlib import Path

import faiss
import numpy as np
from PIL import Image

from rankwise.cli.app import run

VECTORS = "items.npy --queries queries.npy --ids ids.txt --query-ids query_ids.txt"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["A cat sleeps.", "The volcano erupts.", "She plays the piano.", "A cat sleeps."]
COMMANDS = {
    "demo": "demo",
    "measures": "measures",
    "compare": f"compare {VECTORS}",
    "compare_drawn": "compare items.csv --preset classic -k 3 -k all --n-queries 35 --cut-ties --rbo-p 0.8",
    "compare_sampled": "compare items.npy -m cosine -m l2 --sample-items 60 --p 0.3 --p-missing 0.5",
    "compare_compression": f"compare {VECTORS} --preset compression --qrels qrels.txt",
    "compare_models": "compare items.npy other.npy -m cosine -m l2 --baseline other:l2 --labels labels.txt",
    "compare_runs": "compare --run a.run --run b.run",
    "compare_scores": "compare --scores a.npy --scores b.npy -k 5",
    "compare_images": "compare distorted -m l1 -m l2 -k 3 --features color",
    "evaluate": f"evaluate {VECTORS} --qrels qrels.txt --metric ap --metric ndcg@10 --metric auc --per-query",
    "evaluate_truth": f"evaluate {VECTORS} --truth l2 -m l1 -m cosine@int8 -m l2@pca(4)@rescore(20,by=l2)",
    "evaluate_curves": "evaluate items.csv -m dot -m l2 --curves --at-recall 0.5 --at-fpr 0.1 --ties worst",
    "evaluate_neighbours": "evaluate items.npy --queries queries.npy --qrels neighbours.npy --truth-k 5",
    "evaluate_runs": "evaluate --run a.run --run b.run --qrels qrels.txt --min-grade 2 --margin 0.05",
    "evaluate_result_matrix": "evaluate --run found.npy --qrels neighbours.npy",
    "evaluate_scores": "evaluate --scores a.npy --scores b.npy --labels labels.txt --query-labels asked.txt",
    "search": "search items.csv -m l2 -k 3 --n-queries 5",
    "search_rescored": f"search {VECTORS} -m cosine@dims(4)@rescore(9) -k 2",
    "explain": "explain cosine",
    "explain_pair": "explain cosine l2@unit --at 0.8",
    "explain_data": "explain cosine dot --data items.npy",
    "learn": "learn items.csv --dims 3 --out learned.npz",
    "clusters": "clusters items.csv -m l2 -m cosine",
    "clusters_assignments": "clusters --assignments clusters.txt --labels labels.txt",
    "bias": "bias items.npy other.npy --labels labels.txt --labels labels.txt",
    "quality": "quality reference distorted",
    "survey": "survey distorted --html survey.html",
    "ratings": "ratings ratings.csv",
    "ratings_bt500": "ratings ratings.csv --method bt500",
    "ratings_p913": "ratings ratings.csv --method p913",
    "ratings_p910": "ratings ratings.csv --method p910",
    "perceive": "perceive opinions.csv --group source --out opinion.npz",
    "audit": "audit faiss:ivf.index --queries many_queries.npy --target 0.9",
    "audit_settings": "audit faiss:ivf.index --queries queries.npy --set nprobe=2 -k 5 --qrels rows.qrels",
    "audit_exact": "audit faiss:flat.index --n-queries 100",
    "compress": "compress items.npy --queries many_queries.npy --target 0.9",
    "compress_pgvector": "compress items.npy --queries many_queries.npy --engine pgvector -m l2 -k 5",
    "compress_qdrant": "compress items.npy --queries many_queries.npy --engine qdrant --max-rescore 0",
    "compress_labels": "compress items.npy --labels labels.txt --engine pgvector --margin 0.1",
}
EMBED = f"embed texts.jsonl --model {MODEL} --out embedded.npy --cache cache --json"


def json_of(name):
    """What the command prints with --json, in a folder that `write_inputs` filled."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert run([*COMMANDS[name].split(), "--json"]) == 0
    return json.loads(out.getvalue())


def write_inputs():
    """Into the current folder. RandomState's numbers, unlike a Generator's, never change with NumPy."""
    random = np.random.RandomState(0)
    _write_vectors(random)
    _write_images(random)
    _write_opinions(random)
    _write_indexes(random)
    _write("texts.jsonl", (json.dumps({"id": f"t{row}", "text": text}) for row, text in enumerate(TEXTS)))


def _write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def _write_vectors(random):
    centres, labels, asked = random.normal(size=(4, 8)), np.arange(120) % 4, np.arange(40) % 4
    items = (centres[labels] + random.normal(size=(120, 8))).round(3)
    queries = (centres[asked] + random.normal(size=(40, 8))).round(3)
    distances = np.square(queries[:, None] - items).sum(axis=2)
    scores = {"a": -distances.round(6), "b": (queries @ items.T).round(0)}
    arrays = {
        "items": items,
        "other": items + random.normal(size=items.shape).round(3) / 2,
        "queries": queries,
        "neighbours": np.argsort(distances, kind="stable")[:, :10],
        "found": np.argsort(-scores["b"], kind="stable")[:, :10],
    }
    for name, array in (arrays | scores).items():
        np.save(name, array)
    _write("ids.txt", (f"d{row}" for row in range(120)))
    _write("query_ids.txt", (f"q{row}" for row in range(40)))
    _write("labels.txt", (f"c{label}" for label in labels))
    _write("asked.txt", (f"c{label}" for label in asked))
    _write("clusters.txt", items[:, :3].argmax(axis=1))
    rows = (f"d{row},c{labels[row]},{','.join(map(str, items[row]))}" for row in range(120))
    _write("items.csv", ["id,label," + ",".join(f"x{column}" for column in range(8)), *rows])
    for name, matrix in scores.items():
        tops = enumerate(np.argsort(-matrix, kind="stable")[:, :15])
        lines = (f"q{q} Q0 d{d} {r} {matrix[q, d]} x" for q, top in tops for r, d in enumerate(top, 1))
        _write(f"{name}.run", lines)
    judged = enumerate(np.argsort(distances + 8 * random.normal(size=distances.shape))[:, :8])
    _write("qrels.txt", (f"q{q} 0 d{d} {random.randint(4)}" for q, top in judged for d in top))


def _write_images(random):
    for folder in ("reference", "distorted"):
        Path(folder).mkdir()
    for number in range(6):
        smooth = np.kron(random.randint(40, 216, size=(6, 6, 3)), np.ones((8, 8, 1)))
        noisy = smooth + random.normal(size=smooth.shape) * 3 * (number + 1)
        for folder, pixels in (("reference", smooth), ("distorted", noisy)):
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(f"{folder}/{number}.png")


def _write_opinions(random):
    truth = random.uniform(1, 5, size=36)
    grades = (truth[:12, None] + random.normal(size=(12, 8)) * 0.7).round().clip(1, 5).astype(int)
    rows = (f"o{observer},s{stimulus},{grade}" for (stimulus, observer), grade in np.ndenumerate(grades))
    _write("ratings.csv", ["observer,stimulus,score", *rows])
    noise = random.normal(size=(36, 2))
    rows = (
        f"s{at},g{at % 6},{20 + 4 * mos + 2 * a:.3f},{0.5 + mos / 12 + b / 40:.4f},{mos:.3f}"
        for at, (mos, (a, b)) in enumerate(zip(truth, noise, strict=True))
    )
    _write("opinions.csv", ["name,source,psnr,ssim,mos", *rows])


def _write_indexes(random):
    """The IVF's centres are items, since training rounds differently on each processor."""
    items = np.load("items.npy").astype(np.float32)
    np.save("many_queries", (items[np.arange(300) % 120] + random.normal(size=(300, 8))).round(3))
    centres = faiss.IndexFlatL2(8)
    centres.add(items[:8])
    for name, index in {"ivf": faiss.IndexIVFFlat(centres, 8, 8), "flat": faiss.IndexFlatL2(8)}.items():
        index.add(items)
        faiss.write_index(index, f"{name}.index")
    Path("rows.qrels").write_text(Path("qrels.txt").read_text().replace("q", "").replace("d", ""))
