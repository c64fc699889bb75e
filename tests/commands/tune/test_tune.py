import shlex
import subprocess
import sys
import time
from functools import cache

import faiss
import numpy as np
import pytest

import rankwise as rw
from rankwise.commands.tune import trials
from rankwise.engines.builders.builder import OutOfTime
from tests.commands.tune.pasted import pasted
from tests.engines.stores import postgres

DIM = 16
RNG = np.random.default_rng(0)
ITEMS = RNG.normal(size=(12_000, DIM)).astype(np.float32)
QUERIES, UNSEEN = RNG.normal(size=(2, 400, DIM)).astype(np.float32)
PART = ITEMS[:1_500]


def recall(search, items, measure):
    exact = rw.search(items, measure, queries=UNSEEN).run.values()
    return np.mean(
        [
            len(set(map(int, rows)) & set(search(query))) / 10
            for rows, query in zip(exact, UNSEEN, strict=True)
        ]
    )


@cache
def forecast():
    # Exact search would be the answer for so few and so short vectors, but for the memory.
    return rw.tune(PART, queries=QUERIES, measure="l2", items=len(ITEMS), target=0.9, max_memory="700kB")


def test_the_forecast_holds_on_the_whole_collection(tmp_path):
    chosen = forecast().recommendation
    assert chosen.bytes <= 700_000
    with pasted("faiss", chosen.code, ITEMS, tmp_path) as (search, size):
        assert recall(search, ITEMS, "l2") >= 0.89
        assert size == pytest.approx(chosen.bytes, rel=0.15)
    assert "rankwise audit faiss:" in chosen.code.splitlines()[-1]


def test_forecasts_are_marked_and_ask_for_more_than_the_sample_needs():
    fields = forecast().to_dict()
    assert (fields["n_items"], fields["for_items"]) == (1_500, 12_000)
    assert all(each["forecast"] for each in fields["indexes"])
    assert "Forecast for 12,000 items" in forecast().recommendation.reason
    on_the_part = rw.tune(PART, queries=QUERIES, measure="l2", target=0.9)
    assert not any(each.forecast for each in on_the_part.indexes)
    assert on_the_part.recommendation.name == "Flat"
    assert "audit" not in on_the_part.recommendation.code
    small, large = (
        next(each.settings["efSearch"] for each in result.indexes if each.name == "HNSW16")
        for result in (on_the_part, forecast())
    )
    assert large > small


def test_a_pilot_that_ends_early_finds_the_settings_that_a_whole_one_does(monkeypatch):
    def tuned():
        indexes = rw.tune(PART, queries=QUERIES, measure="l2", target=0.8).indexes
        found = sorted((each.name, str(each.settings), each.safe, each.recall) for each in indexes)
        return found, sum(len(each.curve) for each in indexes)

    early, fewer_steps = tuned()
    run_pilot = trials.Sweep.run_pilot
    monkeypatch.setattr(trials.Sweep, "run_pilot", lambda sweep, enough: run_pilot(sweep, None))
    whole, steps = tuned()
    # Threads build a graph differently each time.
    assert [each for each in early if "IVF" in each[0]] == [each for each in whole if "IVF" in each[0]]
    assert fewer_steps < steps


def test_the_fastest_safe_index_that_fits_is_taken():
    fitting = [each for each in forecast().indexes if each.safe and each.bytes <= 700_000]
    assert all(each.bound >= 0.9 for each in fitting)
    # Times within a tenth count as equal, and then the smaller wins.
    assert forecast().chosen.ms_median <= 1.3 * min(each.ms_median for each in fitting)
    assert forecast().chosen in fitting


def test_the_report_draws_latency_and_size(tmp_path):
    forecast().to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Recall against latency" in page
    assert "Recall as the collection grows" in page


def test_where_nothing_fits_it_names_what_comes_nearest(cli, tmp_path):
    np.save(tmp_path / "items.npy", PART)
    fields = cli("tune", tmp_path / "items.npy", "--max-memory", "1kB", "--n-queries", 300, "--json").json
    assert fields["recommendation"]["name"] is fields["recommendation"]["code"] is None
    smallest = min((each for each in fields["indexes"] if each["safe"]), key=lambda each: each["bytes"])
    assert smallest["name"] in fields["recommendation"]["reason"]


def test_few_queries_show_no_index_to_be_safe():
    result = rw.tune(PART, queries=QUERIES[:10], items=100_000)
    assert [each.name for each in result.indexes if each.safe] == ["Flat"]
    assert "10 queries cannot show" in result.recommendation.reason


def test_past_a_hundred_times_the_data_only_memory_is_given():
    result = rw.tune(PART, queries=QUERIES, items="10M")
    assert result.recommendation.name is None
    assert {(each.recall, each.ms_median, each.safe) for each in result.indexes} == {(None, None, False)}
    flat = next(each for each in result.indexes if each.name == "Flat")
    assert flat.bytes == pytest.approx(4 * DIM * 10**7, rel=0.001)


def test_what_the_time_did_not_allow_is_named(monkeypatch):
    def check_time(_):
        if len(built) > 2:
            raise OutOfTime

    built, building = [], trials.TunedIndex.__init__
    monkeypatch.setattr(trials.TunedIndex, "__init__", lambda *given: built.append(building(*given)))
    monkeypatch.setattr(trials.Sample, "check_time", check_time)
    result = rw.tune(PART, queries=QUERIES)
    assert {each.name for each in result.indexes} == {"Flat", "HNSW32"}
    assert "HNSW16" in next(note.message for note in result.notes if note.code == "not_tried")


def test_a_time_that_allows_nothing_is_an_error():
    with pytest.raises(rw.InputError, match="time ran out"):
        rw.tune(PART, minutes=1e-9)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"items": "100.000"}, "number of items"),
        ({"items": "many"}, "number of items"),
        ({"minutes": 0}, "minutes"),
        ({"target": 1.5}, "target"),
        ({"k": 1_500}, "1,000"),
        ({"measure": "l1"}, "l1"),
        ({"engine": "pgvector"}, "scratch"),
        ({"scratch": "postgresql:///db"}, "pgvector"),
    ],
)
def test_bad_options_are_refused(options, named):
    with pytest.raises(rw.InputError, match=named):
        rw.tune(PART, **options)


@pytest.mark.parametrize(
    ("engine", "measure"), [("faiss", "cosine"), ("qdrant", "dot"), ("lancedb", "l2"), ("pgvector", "cosine")]
)
def test_the_code_of_each_index_builds_what_was_measured(engine, measure, tmp_path):
    from rankwise.boundary.tune import _builder
    from rankwise.engines.builders.builder import Workload

    scratch = postgres_address() if engine == "pgvector" else None
    items, queries = PART[:800], QUERIES[:30]
    result = rw.tune(items, queries=queries, engine=engine, measure=measure, target=0.7, scratch=scratch)
    by_name = {each.name: each for each in result.indexes}
    assert len(by_name) > 4
    for place, index in enumerate(by_name.values()):
        code = _builder(engine, scratch).code(index.recipe, index.settings, Workload(measure, DIM, 10, 0))
        (tmp_path / str(place)).mkdir()
        with pasted(engine, code, items, tmp_path / str(place), scratch) as (search, size):
            exact = rw.search(items, measure, queries=queries).run.values()
            found = [
                set(map(int, rows)) & set(search(each)) for rows, each in zip(exact, queries, strict=True)
            ]
            # Training and graphs have chance in them, and PostgreSQL may rather scan so small a table.
            assert np.mean(list(map(len, found))) / 10 >= index.recall - 0.12, index.name
            assert size == pytest.approx(index.bytes, rel=0.15), index.name


def postgres_address():
    address, connection = postgres()
    connection.close()
    return address


def test_nothing_is_left_in_postgres_after_a_kill(tmp_path):
    address, connection = postgres()
    np.save(tmp_path / "items.npy", ITEMS)

    def wait_for(count):
        deadline = time.monotonic() + 120
        query = "SELECT count(*) FROM pg_class WHERE relname = 'rankwise_tune'"
        while connection.execute(query).fetchone()[0] != count and time.monotonic() < deadline:
            time.sleep(0.01)
        return time.monotonic() < deadline

    options = ["--engine", "pgvector", "--scratch", address]
    command = [sys.executable, "-m", "rankwise", "tune", tmp_path / "items.npy", *options]
    with connection, subprocess.Popen(command) as process:
        was_building = wait_for(1)
        process.kill()
        assert was_building
        assert wait_for(0)


def test_an_audit_that_no_setting_passes_gives_the_command_that_finds_an_index(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("my items.npy", PART)
    np.save("queries.npy", QUERIES)
    index = faiss.index_factory(DIM, "IVF8,PQ2x4")
    index.train(PART)
    index.add(PART)
    faiss.write_index(index, "poor.index")
    audit = cli("audit", "faiss:poor.index", "--data", "my items.npy", "--queries", "queries.npy", "--json")
    words = shlex.split(audit.json["recommendation"]["reason"].partition("run: rankwise ")[2])
    tuned = cli(*words, "--json").json
    assert (tuned["n_items"], tuned["n_queries"], tuned["settings"]["measure"]) == (1_500, 400, "l2")
    assert tuned["recommendation"]["name"] == "Flat"


def test_a_graph_is_forecast_to_need_more_even_where_small_clusters_hide_that():
    rng = np.random.default_rng(0)
    clustered = 3 * rng.normal(size=(100, 32))[rng.integers(100, size=2_300)] + rng.normal(size=(2_300, 32))
    result = rw.tune(clustered[300:], queries=clustered[:300], measure="l2", items=200_000, target=0.9)
    assert min(each.settings["efSearch"] for each in result.indexes if "efSearch" in each.settings) >= 100
