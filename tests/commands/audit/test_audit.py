from types import SimpleNamespace

import faiss
import numpy as np
import pytest

import rankwise as rw
from rankwise.commands.audit.sweep import SettingsTrial, best_of
from rankwise.data.candidate import Candidate
from rankwise.data.rows import draw_rows
from rankwise.engines.faiss import FaissStore
from rankwise.engines.snapshot import _TemporaryRows

RNG = np.random.default_rng(0)
ITEMS, QUERIES = RNG.normal(size=(400, 32)), RNG.normal(size=(60, 32))


def nearest(query, k):
    return np.argsort(((ITEMS - query) ** 2).sum(axis=1))[:k]


def notes_of(result):
    return {note.code: note.message for note in result.notes}


@pytest.mark.parametrize("seed", range(4))
def test_recall_with_ties_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    items, queries = rng.integers(-1, 2, (80, 3)), rng.integers(-1, 2, (30, 3))

    def search(query, k):
        return np.argsort(np.abs(items - query)[::-1, : 2 + seed % 2].sum(axis=1))[:k] * -1 + 79

    distances = np.abs(items - queries[:, None]).sum(axis=2)
    pairs = zip(queries, distances, strict=True)
    expected = [np.mean(row[search(query, 5)] <= np.sort(row)[4]) for query, row in pairs]
    current = rw.audit(search, data=items, queries=queries, measure="l1", k=5).cases[0].current
    assert current.trial.values["recall"].tolist() == pytest.approx(expected)
    assert (current.degree == 1) == (seed % 2 == 1)


def saved(index, items, path):
    index.train(items)
    index.add(items)
    faiss.write_index(index, str(path))
    return f"faiss:{path}"


@pytest.mark.parametrize("has_queries", [True, False])
def test_one_pass_over_the_items_answers_every_filter(has_queries, tmp_path, monkeypatch):
    """FAISS has no filters, so this gives it some. One of them passes a single row of some chunks."""
    items = RNG.integers(-2, 3, (1100, 4)).astype(np.float32)
    passing = {None: range(1100), "odd": range(1, 1100, 2), "few": [3, 700, 701, 1099]}
    monkeypatch.setattr(FaissStore, "matching", lambda store, where: passing[where])
    take, chunks = _TemporaryRows.take, []

    def counting(rows, wanted):
        if len(wanted) > 70 and (np.diff(wanted) == 1).all():
            chunks.append(wanted)
        return take(rows, wanted)

    monkeypatch.setattr(_TemporaryRows, "take", counting)
    monkeypatch.setattr("rankwise.experiment.neighbours._MOST_BYTES_A_CHUNK", 1)
    address, asked = saved(faiss.IndexFlatL2(4), items, tmp_path / "flat"), items[:30] + 0.5
    result = rw.audit(
        address, where=["odd", "few"], **({"queries": asked} if has_queries else {"n_queries": 30})
    )
    assert len(chunks) == 5 and np.concatenate(chunks).tolist() == list(range(1100))
    own = [-1] * 30 if has_queries else draw_rows(1100, 30, 0).tolist()
    for case in result.cases:
        exact = case.current.exact
        for at, query in enumerate(asked if has_queries else items[own]):
            distances = ((items - query) ** 2).sum(axis=1)
            expected = np.sort(distances[[row for row in passing[case.filter] if row != own[at]]])[:10]
            assert distances[exact.select(np.array([at])).codes].tolist() == expected.tolist()


def test_the_sweep_gives_up_poor_settings_early_and_stops_at_the_target(tmp_path):
    items, queries = np.split(RNG.normal(size=(3600, 16)).astype(np.float32), [3000])
    index = faiss.index_factory(16, "IVF64,Flat")
    (case,) = rw.audit(saved(index, items, tmp_path / "ivf"), queries=queries, target=0.85).cases
    assert [trial.settings["nprobe"] for trial in case.sweep] == [2, 4, 8, 16]
    assert [trial.n_queries for trial in (case.current, *case.sweep)] == [600, 50, 50, 50, 600]
    assert case.chosen is case.sweep[-1] and case.chosen.bound >= 0.85
    index.nprobe = 16
    found = index.search(queries, 10)[1]
    exact = faiss.knn(queries, items, 10)[1]
    hits = [len(set(one) & set(other)) / 10 for one, other in zip(found, exact, strict=True)]
    assert case.chosen.trial.values["recall"].tolist() == pytest.approx(hits)


def test_no_settings_that_seem_to_reach_the_target_are_left_half_tried():
    class HalfTried:
        def __init__(self, so_far, in_the_end):
            self.recall, self._in_the_end = np.array([so_far]), np.array([in_the_end])
            self.passes = False
            self.system = SimpleNamespace(candidate=Candidate("index"))

        def milliseconds(self):
            return 1

        def finish(self):
            self.recall = self._in_the_end

    tried = [HalfTried(0.5, 0.4), HalfTried(0.97, 0.94), HalfTried(0.96, 0.93)]
    assert best_of([SettingsTrial([trial]) for trial in tried], 0.95).cases == [tried[1]]
    assert [trial.recall[0] for trial in tried] == [0.5, 0.94, 0.93]


def test_the_recorded_settings_repeat_an_audit(tmp_path):
    address = saved(faiss.index_factory(32, "IVF8,Flat"), ITEMS, tmp_path / "ivf")
    first = rw.audit(address, n_queries=20, settings=["nprobe=2"], k=3, seed=5)
    again = rw.audit(**{name: value for name, value in first.settings.items() if name != "versions"})
    assert (
        again.cases[0].current.trial.values["recall"].tolist()
        == first.cases[0].current.trial.values["recall"].tolist()
    )


def test_a_missing_result_costs_what_a_wrong_one_does():
    result = rw.audit(lambda query, k: [*nearest(query, 9), -1], data=ITEMS, queries=QUERIES, measure="l2")
    current = result.cases[0].current
    assert (current.recall, current.degree, current.short) == pytest.approx((0.9, 54 / 55, 60))
    assert result.cases[0].recommendation.settings is None and "short_lists" in notes_of(result)


def test_few_queries_prove_nothing_and_drawn_ones_flatter():
    result = rw.audit(nearest, data=ITEMS, measure="l2", n_queries=20)
    assert result.cases[0].current.recall == 1 and result.cases[0].recommendation.settings is None
    assert "cannot show" in result.summary and "flatters" in result.summary


def test_copies_of_a_failing_query_hold_the_bound_down():
    queries = np.vstack([QUERIES, np.zeros((60, 32))])
    result = rw.audit(
        lambda query, k: nearest(query, k) if query.any() else [],
        data=ITEMS,
        queries=queries,
        measure="l2",
        target=0.8,
    )
    (case,) = result.cases
    assert case.current.bound <= case.current.recall == 0.5 and case.recommendation.settings is None


def test_the_loss_is_held_against_judgments():
    qrels = {str(at): {str(nearest(query, 1)[0]): 1} for at, query in enumerate(QUERIES)}
    result = rw.audit(
        lambda q, k: nearest(q, k + 1)[1:], data=ITEMS, queries=QUERIES, measure="l2", qrels=qrels
    )
    assert [(each.mean, each.verdict) for each in result.quality] == [(1, "as_good"), (0, "worse")]


def test_judgments_that_count_from_1_say_nothing_of_a_store_that_counts_from_0(tmp_path):
    qrels = {str(at): {str(row + 1): 1 for row in nearest(query, 10)} for at, query in enumerate(QUERIES)}
    address = saved(faiss.IndexFlatL2(32), ITEMS, tmp_path / "flat")
    result = rw.audit(address, queries=QUERIES, qrels=qrels)
    assert result.quality[1].verdict == "undecided"
    assert "judgments that count from 0" in notes_of(result)["doubtful_ids"]


def test_codes_need_the_originals_and_the_gate_holds_recall(tmp_path, cli):
    index = faiss.index_factory(32, "IDMap,SQ4")
    index.train(ITEMS)
    index.add_with_ids(ITEMS[::-1], 5 * np.arange(400)[::-1])
    faiss.write_index(index, str(tmp_path / "codes.index"))
    np.save(tmp_path / "items.npy", ITEMS)
    command = ["audit", f"faiss:{tmp_path}/codes.index", "--n-queries", 30]
    assert "--data" in cli(*command).err
    command += ["--data", tmp_path / "items.npy"]
    # Items flatter an index, so they can fail a gate but not pass it.
    assert [cli(*command, "--fail-under", least).code for least in (0.7, 0.99)] == [2, 1]
    np.save(tmp_path / "queries.npy", QUERIES)
    real = [*command, "--queries", tmp_path / "queries.npy"]
    assert [cli(*real, "--fail-under", least).code for least in (0.7, 0.99)] == [0, 1]
    assert "measure_mismatch" in [note["code"] for note in cli(*command, "-m", "dot", "--json").json["notes"]]


def test_a_store_that_is_exact_by_design_passes_a_gate_and_needs_no_setting(tmp_path, cli):
    address = saved(faiss.IndexFlatL2(32), ITEMS, tmp_path / "flat")
    found = cli("audit", address, "--n-queries", 5, "--fail-under", 1, "--json").json
    assert found["recommendation"]["settings"] is None and "no approximate index" in found["summary"]


def test_k_is_held_to_the_items():
    asked = set()

    def search(query, k):
        asked.add(k)
        return nearest(query, k)

    result = rw.audit(search, data=ITEMS, queries=QUERIES[:3], measure="l2", k=100_000_000)
    assert asked == {result.k} == {400} and result.cases[0].current.recall == 1
    assert "k_lowered" in notes_of(result)


def test_a_fault_in_the_data_comes_before_recall(tmp_path):
    result = rw.audit(saved(faiss.IndexFlatL2(32), ITEMS, tmp_path / "flat"), queries=QUERIES, measure="dot")
    assert result.summary.startswith(notes_of(result)["measure_mismatch"])


def test_data_that_lacks_rows_of_the_index_is_refused(tmp_path):
    address = saved(faiss.index_factory(32, "SQ8"), ITEMS, tmp_path / "codes")
    with pytest.raises(rw.InputError, match="lacks rows"):
        rw.audit(address, data=ITEMS[:300], ids=[f"{row}" for row in range(299)] + ["x"], queries=QUERIES)


def test_a_missing_file_is_named_before_the_store_is_opened(tmp_path):
    with pytest.raises(rw.InputError, match=r"queries\.npy: no such file"):
        rw.audit(f"faiss:{tmp_path / 'missing.index'}", queries=tmp_path / "queries.npy")


def test_a_guessed_encoding_of_the_texts_is_noted(tmp_path):
    (tmp_path / "texts.txt").write_text("un café très serré\n" * len(ITEMS), encoding="cp1252")
    options = {"data": ITEMS, "queries": QUERIES, "measure": "l2", "texts": tmp_path / "texts.txt"}
    assert "encoding" in notes_of(rw.audit(lambda query, k: nearest(query, 2 * k)[::2], **options))
