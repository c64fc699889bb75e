import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import rankwise as rw
from rankwise.cli.app import COMMANDS


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    items = np.random.default_rng(0).normal(size=(60, 4))
    arrays = {"items": items, "wide": np.ones((2, 5)), "one": items[:1], "none": items[:0]}
    for name, value in (("nan", np.nan), ("inf", np.inf)):
        arrays[name] = items.copy()
        arrays[name][17, 2] = value
    for name, array in arrays.items():
        np.save(name, array)
    np.save("pickled", np.array([{}, {}]), allow_pickle=True)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "items.npy").read_bytes()[:500])
    return tmp_path


def python(code, *arguments, **options):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)


def test_text_leads_with_the_conclusion_and_fits_80_columns(cli, folder):
    outcome = cli("compare", "items.npy", "--preset", "classic")
    assert (outcome.code, outcome.err) == (0, "")
    summary = cli("compare", "items.npy", "--preset", "classic", "--json").json["summary"]
    assert outcome.out.split()[:10] == summary.split()[:10]
    assert max(map(len, outcome.out.splitlines())) <= 80


def test_options_reach_the_analysis(cli, folder):
    result = cli("compare", "items.npy", "-m", "l1", "-m", "Euclidean", "-k", "all", "-k", "3", "--json").json
    assert (result["measures"], result["baseline"]) == (["l1", "l2"], "l1")
    assert [depth["k"] for depth in result["depths"]] == ["all", 3]
    assert cli("compare", "items.npy", "-m", "l1", "--baseline", "ip", "--json").json["baseline"] == "dot"


def test_the_gate(cli, folder):
    assert cli("compare", "items.npy", "-m", "l2", "-m", "sqeuclidean", "--fail-under", "1").code == 0
    tripped = cli("compare", "items.npy", "-m", "l2", "-m", "dot", "--fail-under", "0.9", "--json")
    assert tripped.code == 1
    assert "dot" in tripped.err
    assert tripped.out.startswith("{")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nan.npy", ["nan.npy", "row 17", "NaN"]),
        ("inf.npy -k 3", ["inf.npy", "row 17", "infinite"]),
        ("items.npy --queries nan.npy", ["nan.npy", "row 17"]),
        ("none.npy", ["none.npy"]),
        ("one.npy", ["one.npy", "one row"]),
        ("items.npy --queries wide.npy", ["items.npy", "4", "wide.npy", "5"]),
        ("items.npy -m cosin", ["cosin", "cosine"]),
        ("items.npy -m l2", ["at least two"]),
        ("items.npy -k 0", ["--k", "at least 1"]),
        ("items.npy -k -3", ["--k", "at least 1"]),
        ("items.npy --preset classical", ["classic"]),
        ("items.npy --threshold 90", ["threshold"]),
        ("items.npy --memory lots", ["memory"]),
        ("items.npy --threads 0", ["threads"]),
        ("items.npy --seed -1", ["seed"]),
        ("items.npy --metric ap", ["ground truth"]),
        ("items.npy --html nowhere/report.html", ["nowhere"]),
        ("items.npy --html items.npy", ["items.npy", "input"]),
        ("items.npy --frobnicate", ["--frobnicate"]),
        ("cut.npy", ["cut.npy"]),
        ("pickled.npy", ["pickled.npy", "pickle"]),
        ("absent.npy", ["absent.npy"]),
        ("", ["DATA"]),
    ],
)
def test_bad_input_gets_one_message(cli, folder, arguments, words):
    outcome = cli("compare", *arguments.split())
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)
    assert all(word in outcome.err for word in words), outcome.err


def test_a_report_replaces_no_input_however_it_was_given(cli, folder):
    (folder / "shards").mkdir()
    np.save("shards/part1.npy", np.load("items.npy"))
    assert cli("compare", "shards", "--html", "shards/part1.npy").code == 2
    assert [cli("compare", "shards", "--html", "shards/report.html").code for _ in range(2)] == [0, 0]
    with pytest.raises(rw.InputError, match="one of the inputs"):
        rw.compare({"a": np.load("items.npy"), "b": "items.npy"}).to_html("items.npy")
    assert (np.load("items.npy") == np.load("shards/part1.npy")).all()


def test_a_rescored_list_is_not_drawn_beyond_its_depth(cli, folder):
    out = cli(
        "compare",
        "items.npy",
        "-m",
        "l2",
        "-m",
        "sqeuclidean",
        "-m",
        "gaussian(sigma=10)",
        "-m",
        "l1@rescore(20)",
        "--threshold",
        "1",
        "--full",
    ).out
    assert "1 class" in out.partition("Dendrogram, whole lists")[2]


def test_the_demo(cli, tmp_path):
    result = cli("demo", "--json", "--html", tmp_path / "demo.html").json
    assert (result["n_items"], len(result["evaluation"]["measures"])) == (1797, 9)
    assert (tmp_path / "demo.html").stat().st_size < 3_000_000
    assert cli("demo", "--n-queries", "40", "--json").json["n_queries"] == 40


LOADED = """
import sys
from rankwise.cli.app import run
for line in sys.argv[1:]:
    assert run(line.split()) == 0
heavy = {"numpy", "numba", "scipy", "scipy.special", "sklearn", "matplotlib", "pyarrow", "PIL"}
heavy |= {"httpx", "flask", "openai", "bs4", "rankwise.encoders.embedding"}
print("LOADED", *sorted(heavy & set(sys.modules)))
"""


def test_help_loads_nothing_heavy():
    lines = ["--help", *(f"{one.__name__} --help" for group in COMMANDS.values() for one in group)]
    assert python(LOADED, *lines).stdout.splitlines()[-1] == "LOADED"


def test_a_plain_comparison_loads_only_what_it_needs(folder):
    assert python(LOADED, "compare items.npy").stdout.splitlines()[-1] == "LOADED numba numpy scipy"


COMPILES = """
import numpy as np, rankwise as rw
from numba.core import event
items = np.random.default_rng(0).integers(1, 9, size=(400, 6))
with event.install_recorder("numba:compile") as recorded:
    for dtype in ("f2", "f4", ">f8", "u1", "i8", "?"):
        for layout in (np.ascontiguousarray, np.asfortranarray, lambda array: array[::-2, ::2]):
            rw.compare(layout(items.astype(dtype)), n_queries=2, k=3, cut_ties=True)
    rw.compare(items, ["minkowski", "jaccard@binary", "random"], preset="histogram", n_queries=2)
print(len(recorded.buffer))
"""


def test_only_the_first_run_compiles_and_says_so(tmp_path):
    fresh = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = python(COMPILES, env=fresh), python(COMPILES, env=fresh)
    assert first.stderr.count("compiling") == 1
    assert (second.stdout, second.stderr) == ("0\n", "")


INTERRUPTED = """
import numpy as np, rankwise as rw
from rankwise.cli.app import main
from rankwise.compute import fold
reduce = fold._reduce
fold._reduce = lambda *arguments: print("working", flush=True) or reduce(*arguments)
np.save("large.npy", np.random.default_rng(0).normal(size=(50_000, 4)))
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_is_clean(folder):
    command = [
        sys.executable,
        "-c",
        INTERRUPTED,
        "compare",
        "large.npy",
        "--n-queries",
        "all",
        "--html",
        "out.html",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert "Interrupted" in errors
    assert "Traceback" not in errors
    assert not (folder / "out.html").exists()
