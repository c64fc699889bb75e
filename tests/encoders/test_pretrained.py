"""Real models. All that loads torch is in this file, so that one process imports it."""

import importlib.util
import json
import os
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import rankwise as rw
from rankwise.encoders import hub, pretrained
from rankwise.encoders.cross_encoder import open_scorer
from rankwise.encoders.prompts import known_prompts
from rankwise.options import ModelOptions

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("sentence_transformers"), reason="the models extra is not installed"
)

MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
RERANKER, DINO = "cross-encoder/ms-marco-MiniLM-L6-v2", "facebook/dinov2-small"
THINGS = ["cat", "piano", "volcano", "bicycle", "doctor", "ocean"]
TEXTS = [form.format(thing) for thing in THINGS for form in ("A {}.", "She wrote a book about the {}.")]
QUERIES = ["a kitten", "keyboard music", "lava"]


def library(kind, name):
    import sentence_transformers

    return getattr(sentence_transformers, kind)(name)


@pytest.fixture(scope="module")
def minilm():
    return library("SentenceTransformer", MINILM)


def notes_of(result):
    return {note.code: note.message for note in result.notes}


def test_vectors_are_the_librarys_own_and_cut_texts_are_counted(minilm, tmp_path):
    texts = [*TEXTS, "", TEXTS[0], "word " * 254, "word " * 255]
    first, second = (rw.embed(texts, MINILM, cache=tmp_path) for _ in range(2))
    np.testing.assert_allclose(first.vectors, minilm.encode(texts), atol=1e-6)
    assert (first.n_computed, second.n_computed) == (len(texts) - 1, 0)
    assert (first.vectors == second.vectors).all() and first.notes == second.notes
    assert re.findall(r"\b\d+\b", notes_of(first)["cut_texts"]) == ["256", "1", "16"]


def test_e5_gets_its_prompts_unless_others_are_given():
    assert known_prompts("hub/models--intfloat--e5-small-v2/snapshots/ffb93f3") == ("query: ", "passage: ")
    model = library("SentenceTransformer", E5)
    for options, prompt in [
        ({}, "passage: "),
        ({"role": "queries"}, "query: "),
        ({"document_prompt": ""}, ""),
    ]:
        result = rw.embed(QUERIES, E5, **options)
        np.testing.assert_allclose(
            result.vectors, model.encode([prompt + text for text in QUERIES]), atol=1e-6
        )
        assert (repr(prompt) in notes_of(result).get("prompts", "''")) and result.prompt == prompt


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    put = pretrained.ModelCache.put

    def keep_and_stop(*arguments):
        put(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pretrained, "INPUTS_PER_STEP", 5)
        patch.setattr(pretrained.ModelCache, "put", keep_and_stop)
        rw.embed(TEXTS, MINILM, cache=tmp_path)
    assert rw.embed(TEXTS, MINILM, cache=tmp_path).n_computed == len(TEXTS) - 5


def test_what_a_damaged_cache_lost_is_embedded_again_with_a_note(tmp_path):
    first = rw.embed(TEXTS, MINILM, cache=tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes().replace(first.vectors[3, 100:110].tobytes(), bytes(40)))
    again = rw.embed(TEXTS, MINILM, cache=tmp_path)
    np.testing.assert_allclose(again.vectors, first.vectors, atol=1e-6)
    assert (again.n_computed, list(notes_of(again))) == (1, ["damaged_cache"])
    assert not rw.embed(TEXTS, MINILM, cache=tmp_path).notes


def test_long_texts_give_the_librarys_vectors_and_scores_from_their_start(minilm, monkeypatch):
    words = np.random.default_rng(0).choice([*THINGS, "unheardofword", "日本語", "x" * 150, "\n"], 4000)
    texts = [" ".join(words), " " * 9000 + " ".join(words[:3001]), "日本語の文章" * 2000, "short"]
    pairs = [(query, text) for query in texts for text in texts if query != texts[2] != text]
    vectors, scores = minilm.encode(texts), library("CrossEncoder", RERANKER).predict(pairs)
    lengths = []
    tokenize = type(minilm.tokenizer).__call__

    def spy(self, text=None, *arguments, **options):
        lengths.extend(map(len, [text] if isinstance(text, str) else text))
        return tokenize(self, text, *arguments, **options)

    monkeypatch.setattr(type(minilm.tokenizer), "__call__", spy)
    result = rw.embed(texts, MINILM)
    np.testing.assert_allclose(result.vectors, vectors, atol=1e-6)
    assert re.findall(r"\b\d+\b", notes_of(result)["cut_texts"])[-2:] == ["3", "4"]
    assert max(lengths) < len(texts[0]) / 2
    outputs, _ = open_scorer(RERANKER, ModelOptions(), None).score(pairs, pairs[-1:])
    np.testing.assert_allclose(outputs.values[:, 0], scores, atol=1e-4)
    assert outputs.n_cut == len(pairs) - 1


def test_a_hub_that_stalls_or_is_locked_is_given_up(tmp_path, monkeypatch):
    from huggingface_hub import HfApi, constants
    from huggingface_hub.utils import WeakFileLock

    monkeypatch.setattr(hub, "_REPLY_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(hub, "_DOWNLOAD_LOCK_SECONDS", 0.05)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with socket.create_server(("127.0.0.1", 0)) as silent, hub.hub_deadline("a/b"):
        api = HfApi(endpoint=f"http://127.0.0.1:{silent.getsockname()[1]}", token=False)
        with pytest.raises(Exception, match="timed out"):
            api.model_info("a/b")
    (locks := tmp_path / ".locks" / "models--a--b").mkdir(parents=True)
    refused = pytest.raises(rw.InputError, match="Another process")
    with WeakFileLock(locks / "weights.lock"), refused, hub.hub_deadline("a/b"):
        pass


def test_a_folder_has_its_own_prompts_and_measure_and_may_change(tmp_path):
    model = library("SentenceTransformer", MINILM)
    model.prompts, model.similarity_fn_name = {"query": "Find: "}, "euclidean"
    model.save(str(tmp_path), create_model_card=False)
    found = rw.search(TEXTS, queries=QUERIES, model=tmp_path).run["0"]
    distances = np.linalg.norm(model.encode(TEXTS) - model.encode_query(QUERIES[0]), axis=1)
    assert max(found.values()) == pytest.approx(-distances.min(), abs=1e-5)
    model.max_seq_length = 4
    model.save(str(tmp_path), create_model_card=False)
    assert rw.embed(TEXTS, tmp_path).n_computed == len(TEXTS)


def test_a_models_own_code_does_not_run_unasked(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(rw.InputError, match="trust_remote_code=True"):
        rw.embed(TEXTS, tmp_path)
    assert not (tmp_path / "ran").exists()


def test_models_keywords_and_reranking_in_one_command_and_again_offline(cli, tmp_path):
    for name, lines in {"docs.txt": TEXTS, "queries.txt": QUERIES}.items():
        (tmp_path / name).write_text("\n".join(lines))
    command = ["compare", tmp_path / "docs.txt", "--queries", tmp_path / "queries.txt", "--json", "-k", "3"]
    command += ["--model", MINILM, "--model", E5, "--hybrid", "--rerank", RERANKER, "--rerank-depth", "4"]
    command += ["--cache", tmp_path / "cache"]
    first = cli(*command)
    stages = [MINILM, E5, f"hybrid({MINILM})", f"hybrid({E5})"]
    assert first.json["measures"] == [*stages, *(f"rerank({name})" for name in stages)]
    assert all(each["query_ms"] > 0 and each["bytes"] >= 1536 for each in first.json["verdicts"])
    script = (
        "import sys; from rankwise.cli.app import run; run(sys.argv[1:]); assert 'torch' not in sys.modules;"
        "sys.exit(run(['search', sys.argv[2], '--model', 'never/downloaded']))"
    )
    offline = {**os.environ, "HF_HUB_OFFLINE": "1"}
    again = subprocess.run(
        [sys.executable, "-c", script, *command], env=offline, capture_output=True, text=True
    )
    untimed = [{**each, "query_ms": None} for each in first.json["verdicts"]]
    assert (json.loads(again.stdout), again.returncode) == ({**first.json, "verdicts": untimed}, 2)
    assert "never/downloaded" in again.stderr and "HF_HUB_OFFLINE" in again.stderr


def test_compress_grades_a_models_vectors(cli, minilm, tmp_path):
    (tmp_path / "docs.txt").write_text("\n".join(TEXTS))
    embedded = cli(
        "compress", tmp_path / "docs.txt", "--model", MINILM, "--engine", "pgvector", "-k", 3, "--json"
    )
    ready = rw.compress(minilm.encode(TEXTS), engine="pgvector", k=3)
    recalls = {form["name"]: form["recall"] for form in embedded.json["forms"]}
    assert recalls == {form.name: form.recall for form in ready.forms} and min(recalls.values()) < 1


def test_reranked_scores_are_the_cross_encoders():
    found = rw.search(TEXTS, queries=QUERIES, model=MINILM, rerank=RERANKER, rerank_depth=3).run["2"]
    expected = library("CrossEncoder", RERANKER).predict([(QUERIES[2], TEXTS[int(row)]) for row in found])
    assert len(found) == 3 and list(found.values()) == pytest.approx(expected, abs=1e-4)


def test_images_go_through_an_image_model(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, size=(3, 40, 50, 3), dtype=np.uint8)
    images = [Image.fromarray(pixels[0]), Image.fromarray(pixels[1]), Image.fromarray(pixels[2, ..., 0])]
    for number, image in enumerate(images):
        image.save(tmp_path / f"{number}.png")
    (tmp_path / "broken.png").write_text("not an image")
    result = rw.embed(tmp_path, DINO)
    expected = library("SentenceTransformer", DINO).encode([image.convert("RGB") for image in images])
    np.testing.assert_allclose(result.vectors, expected, atol=1e-4)
    assert result.ids == ["0.png", "1.png", "2.png"] and "unreadable_images" in notes_of(result)
    assert rw.compare(tmp_path, model=DINO).measures == rw.compare(result.vectors).measures
    with pytest.raises(rw.InputError, match="does not take texts"):
        rw.embed(TEXTS, DINO)


def test_what_is_no_such_model_gets_one_message(tmp_path):
    with pytest.raises(rw.InputError, match=r"Unknown model '\./no/such/folder'"):
        rw.embed(TEXTS, "./no/such/folder")
    with pytest.raises(rw.InputError, match="holds no model"):
        rw.embed(TEXTS, tmp_path)
    with pytest.raises(rw.InputError, match="no cross-encoder"):
        rw.search(TEXTS, bm25=True, rerank=MINILM)
    with pytest.raises(rw.InputError, match="is a cross-encoder"):
        rw.embed(TEXTS, RERANKER)


def test_another_version_or_dtype_has_its_own_vectors(tmp_path, monkeypatch):
    def n_computed():
        return rw.embed(QUERIES, MINILM, cache=tmp_path).n_computed

    assert n_computed() == 3
    for change in [(pretrained, "_version", lambda library: "99"), (hub.Location, "dtype", "bfloat16")]:
        with monkeypatch.context() as patch:
            patch.setattr(*change)
            assert (n_computed(), n_computed()) == (3, 0)
    assert n_computed() == 0


def test_a_reranker_needs_a_trained_head_in_whatever_module(tmp_path, minilm):
    from sentence_transformers import CrossEncoder
    from sentence_transformers.sentence_transformer.modules import Dense
    from transformers import T5Config, T5ForConditionalGeneration

    config = T5Config(vocab_size=len(minilm.tokenizer), d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    for part in (T5ForConditionalGeneration(config), minilm.tokenizer):
        part.save_pretrained(tmp_path / "t5")
    with pytest.raises(rw.InputError, match="no cross-encoder"):
        rw.search(TEXTS, bm25=True, rerank=tmp_path / "t5")
    modular = CrossEncoder(modules=[minilm[0], minilm[1], Dense(384, 1, module_output_name="scores")])
    modular.save(str(tmp_path / "modular"), create_model_card=False)
    run = rw.search(TEXTS, queries=["piano"], bm25=True, rerank=tmp_path / "modular").run["0"]
    expected = modular.predict([("piano", TEXTS[int(row)]) for row in run])
    assert len(run) == 2 and list(run.values()) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(rw.InputError, match="is a cross-encoder"):
        rw.embed(TEXTS, tmp_path / "modular")
