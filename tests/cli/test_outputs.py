"""No output harms an input or another output, and a command writes all of its files or none."""

import shlex
from pathlib import Path

import faiss
import numpy as np
import pytest
from PIL import Image

import rankwise as rw
from rankwise.results import Result

ITEMS = np.random.default_rng(0).normal(size=(40, 4)).astype("float32")


def lengths(texts):
    return np.array([[len(text), 1.0] for text in texts])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("shards", "photos", "elsewhere", "store", "model", "cosine", "figures"):
        Path(name).mkdir()
    for name in ("items.npy", "shards/part1.npy", "elsewhere/part2.npy"):
        np.save(name, ITEMS)
    np.save("weights.npy", np.ones(4))
    np.savez("both.npz", X=ITEMS, y=np.arange(40) % 2)
    Path("ids.txt").write_text("".join(f"d{row}\n" for row in range(40)))
    Path("a.run").write_text("q Q0 a 1 2 t\nq Q0 b 2 1 t\n")
    Path("qrels.txt").write_text("q 0 a 1\n")
    Path("store/data").write_text("rows")
    Path("model/config.json").write_text("{}")
    Path("cache.sqlite").write_bytes(b"SQLite format 3\0")
    for shade in range(3):
        Image.new("RGB", (16, 16), (90 * shade, 0, 0)).save(f"photos/{shade}.png")
    index = faiss.IndexFlatL2(4)
    index.add(ITEMS)
    faiss.write_index(index, "index")
    Path("shards/part2.npy").symlink_to(tmp_path / "elsewhere/part2.npy")
    Path("link.html").symlink_to("shards/part1.npy")
    Path("album").symlink_to("photos")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "audit faiss:index --html index",
        "audit --json faiss:index --html index",
        "search faiss:index --out index",
        "search faiss:index --json --out index",
        "compare --full faiss:index --html=index",
        *(
            f"audit {engine}:store#docs --html store/report.html"
            for engine in ("lancedb", "chroma", "qdrant")
        ),
        *(f"search {engine}:store#docs --out store/data" for engine in ("lancedb", "chroma", "qdrant")),
        "audit qdrant:store#docs --figures store/figures",
        "search items.npy --ids ids.txt --out ids.txt",
        "search both.npz:X --out both.npz",
        """search items.npy -m 'l2@weights("weights.npy")' --out weights.npy""",
        """compare items.npy -m l2 -m 'l2@weights("weights.npy")' --html weights.npy""",
        "search ids.txt --model model --out model/config.json",
        "embed ids.txt --model model --out model/vectors.npy",
        "compare ids.txt --model model --html model/report.html",
        "search items.npy --out cache.sqlite",
        "search shards --out shards/new.run",
        "search shards --out elsewhere/part2.npy",
        "compare shards --html link.html",
        "compare photos --features color --figures album/figures",
        "evaluate --run=a.run --qrels=qrels.txt --html a.run",
        "evaluate --run=a.run --qrels=qrels.txt --html qrels.txt",
        "learn both.npz --out both.npz",
        "survey photos --html album/0.png",
        "quality photos album --html photos/1.png",
    ],
)
def test_an_output_on_an_input_is_refused(command, cli, folder):
    before = contents(folder)
    outcome = cli(*shlex.split(command))
    assert (outcome.code, "Cannot write" in outcome.err) == (2, True), outcome.err
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "search items.npy --out run --html run",
        "search items.npy --out run --figures run/figures",
        "compare items.npy --html page --figures page",
        "compress items.npy -k 3 --engine pgvector --html figures/frontier.svg --figures figures",
    ],
)
def test_two_outputs_in_one_place_are_refused(command, cli, folder):
    before = contents(folder)
    outcome = cli(*command.split())
    assert (outcome.code, "two outputs" in outcome.err) == (2, True), outcome.err
    assert contents(folder) == before


def test_a_value_that_is_no_path_protects_nothing(cli):
    for out in ("cosine/run", "dot", "dot"):
        assert cli("search", "items.npy", "-m", Path(out).parts[0], "--out", out).code == 0


def test_python_refuses_the_same_even_from_another_folder(folder, monkeypatch):
    found, learned = rw.search("faiss:index"), rw.learn("both.npz", out="learned.npz")
    survey, compared = rw.survey("photos"), rw.compare("photos", features="color")
    embedded = rw.embed({"a": "text"}, lengths, out="v.npy")
    before = contents(folder)
    monkeypatch.chdir("elsewhere")
    for write, name in [
        (found.to_trec, "index"),
        (found.to_html, "index"),
        (learned.save, "both.npz"),
        (learned.to_html, "learned.npz"),
        (survey.to_html, "photos/0.png"),
        (compared.save_figures, "photos"),
        (embedded.to_html, "v.ids.txt"),
    ]:
        with pytest.raises(rw.InputError, match=r"one of the inputs|two outputs"):
            write(folder / name)
    assert contents(folder) == before


def test_any_of_many_input_files_is_safe(folder):
    names = [f"observer{number}.csv" for number in range(101)]
    for number, name in enumerate(names):
        Path(name).write_text(f"stimulus,score\na,{1 + number % 5}\nb,{1 + number % 3}\n")
    with pytest.raises(rw.InputError, match="one of the inputs"):
        rw.ratings(names).to_html(names[-1])


def test_vectors_without_ids_leave_no_earlier_ids_unless_those_are_read():
    rw.embed({"a": "one", "b": "three"}, lengths, out="v.npy")
    with pytest.raises(rw.InputError, match="one of the inputs"):
        rw.embed("v.ids.txt", lengths, out="v.npy")
    assert Path("v.ids.txt").read_text() == "a\nb\n"
    rw.embed(["x", "y", "z"], lengths, out="v.npy")
    assert len(np.load("v.npy")) == 3 and not Path("v.ids.txt").exists()


@pytest.mark.parametrize("failing", range(4))
def test_vectors_and_ids_change_together_whichever_move_fails(failing, folder, monkeypatch):
    rw.embed({"a": "one", "b": "three"}, lengths, out="v.npy")
    before, replace, moves = contents(folder), Path.replace, iter(range(100))

    def flaky(source, target):
        if next(moves) == failing:
            raise PermissionError(1, "Operation not permitted")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(rw.InputError, match="not permitted"):
        rw.embed({"c": "other"}, lengths, out="v.npy")
    assert contents(folder) == before


def test_a_late_failure_leaves_every_output_as_it_was(cli, folder, monkeypatch):
    def fail(*_):
        raise rw.InputError("The disk is full.")

    Path("run").write_text("earlier")
    before = contents(folder)
    monkeypatch.setattr(Result, "save_figures", fail)
    assert cli("search", "items.npy", "--out", "run", "--html", "page.html", "--figures", "figures").code == 2
    assert contents(folder) == before
