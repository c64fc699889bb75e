"""Runs one extra's job on tiny data. `check_wheel` calls it where that extra alone is installed."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import numpy as np

RANKWISE = Path(sys.executable).with_name("rankwise")
TEXTS = [f"Note {n} is on topic{n % 5}. " + f"It says word{n} and word{n + 1}. " * 9 for n in range(20)]
VECTORS = np.random.default_rng(0).normal(size=(2000, 16)).astype(np.float32)


def rankwise(*arguments):
    return json.loads(subprocess.check_output([RANKWISE, *arguments, "--json", "--html", "report.html"]))


def documents():
    import docx
    from matplotlib.figure import Figure

    Path("docs").mkdir()
    word = docx.Document()
    word.add_paragraph("Written in Word")
    word.save("docs/a.docx")
    pdf = Figure()
    pdf.text(0.1, 0.5, "Written as PDF")
    pdf.savefig("docs/b.pdf")
    Path("a.run").write_text("0 Q0 a.docx 1 2 a\n0 Q0 b.pdf 2 1 a\n")
    Path("b.run").write_text("0 Q0 b.pdf 1 2 b\n0 Q0 a.docx 2 1 b\n")
    Path("queries.txt").write_text("Which one?\n")
    runs = ("--run", "a.run", "--run", "b.run")
    rankwise("judge", "docs", *runs, "--queries", "queries.txt", "--sheet", "2", "--out", "grades.csv")
    sheet = Path("grades.csv").read_text()
    assert "Written in Word" in sheet and "Written as PDF" in sheet, sheet


def bm25():
    """Also cuts chunks and serves the page of `judge`, which need no extra of their own."""
    import httpx

    Path("queries.txt").write_text("".join(f"topic{n % 5} word{n}\n" for n in range(20)))
    search = ("texts.txt", "--queries", "queries.txt", "--bm25", "--chunk", "100", "--chunk", "200")
    assert len(rankwise("compare", *search)["measures"]) == 2
    command = [RANKWISE, "judge", *search, "--out", "grades.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as judge:
        try:
            address = next(url for line in judge.stderr for url in re.findall(r"http://127\S+", line))
            assert "<script" in httpx.get(address, trust_env=False).raise_for_status().text
        finally:
            judge.terminate()


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": n, "embedding": VECTORS[len(text)].tolist()} for n, text in enumerate(texts)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


def hosted():
    server = HTTPServer(("127.0.0.1", 0), Embeddings)
    Thread(target=server.serve_forever, daemon=True).start()
    model = f"http://127.0.0.1:{server.server_port}/v1#tiny"
    rankwise("embed", "texts.txt", "--model", model, "--cache", "cache", "--out", "out.npy")
    assert np.allclose(np.load("out.npy"), VECTORS[[len(text.strip()) for text in TEXTS]])


def milvus():
    fill = """
import numpy, pymilvus
client = pymilvus.MilvusClient("docs.db")
client.create_collection("docs", dimension=16)
client.insert("docs", [{"id": n, "vector": row} for n, row in enumerate(numpy.load("items.npy").tolist())])
client.close()
"""
    subprocess.run([sys.executable, "-c", fill], check=True)  # Its server ends with its process.
    assert rankwise("audit", "milvus:docs.db#docs", "--n-queries", "50")["cases"]


def tune(engine):
    scratch = ("--scratch", os.environ["RANKWISE_TEST_POSTGRES"]) if engine == "pgvector" else ()
    assert rankwise("tune", "items.npy", "--engine", engine, "--minutes", "1", *scratch)["indexes"]


JOBS = {job.__name__: job for job in (documents, bm25, hosted, milvus)}
JOBS |= {engine: partial(tune, engine) for engine in ("faiss", "lancedb", "qdrant", "pgvector")}

if __name__ == "__main__":
    np.save("items.npy", VECTORS)
    Path("texts.txt").write_text("".join(f"{text.strip()}\n" for text in TEXTS))
    JOBS[sys.argv[1]]()
