import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import rankwise as rw

pytestmark = pytest.mark.filterwarnings("error")
LABELS, CLUSTERS = list("aaabbbca"), [0, 0, 0, 0, 1, 1, 2, 2]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.arange(60) % 3
    np.savez("blobs.npz", X=10 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(60, 3)), y=labels)
    np.save("unlabelled.npy", np.eye(8))
    texts = {
        "labels.txt": LABELS,
        "clusters.txt": CLUSTERS,
        "noisy.txt": [0, 0, 0, -1, 1, 1, -1, -1],
        "one.txt": "a" * 8,
        "ids.txt": [f"img{row}" for row in range(8)],
        "labels.csv": ["id,label", *(f"img{row},{label}" for row, label in enumerate(LABELS))],
        "clusters.csv": ["id,cluster", *(f"img{row},{CLUSTERS[row]}" for row in (5, 0, 7, 2, 4, 1, 6, 3))],
        "by_row.csv": ["id,cluster", *(f"{row},{CLUSTERS[row]}" for row in (5, 0, 7, 2, 4, 1, 6, 3))],
    }
    for name, lines in texts.items():
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize(
    "arguments",
    [
        "clusters.txt --labels labels.txt",
        "clusters.csv --labels labels.csv",
        "clusters.csv --labels labels.txt --ids ids.txt",
        "by_row.csv --labels labels.txt",
    ],
)
def test_given_assignments_are_matched_by_row_or_by_id(cli, arguments):
    (result,) = cli("clusters", "--assignments", *arguments.split(), "--json").json["results"]
    del result["name"]
    assert result == pytest.approx(
        {
            "cost": 5,
            "n_clusters": 3,
            "saving": 3 / 8,
            "purity": 6 / 8,
            "ari": adjusted_rand_score(LABELS, CLUSTERS),
            "nmi": normalized_mutual_info_score(LABELS, CLUSTERS),
        }
    )


def test_several_assignments_stand_side_by_side(cli):
    arguments = "--assignments clusters.txt --assignments noisy.txt --labels labels.txt --json"
    fields = cli("clusters", *arguments.split()).json
    assert [(r["name"], r["n_clusters"], r["purity"]) for r in fields["results"]] == [
        ("clusters", 3, 0.75),
        ("noisy", 5, 1),
    ]
    assert [note["code"] for note in fields["notes"]] == ["noise"]
    in_memory = rw.clusters(assignments=[CLUSTERS, range(8)], labels=LABELS)
    assert [result.cost for result in in_memory.results] == [5, 8]


def test_the_verdict_comes_first_and_the_report_has_the_curves(cli, tmp_path):
    outcome = cli("clusters", "blobs.npz", "-m", "random", "-m", "cosine", "--html", "report.html")
    assert all(part in outcome.out.splitlines()[0] for part in ("3 clicks", "95%", "cosine"))
    assert "Clicks at every cut" in (tmp_path / "report.html").read_text()


def test_the_plot_draws_every_measure_down_to_its_cheapest_cut():
    result = rw.clusters("blobs.npz", measures=["l2", "random"])
    lowest = [min(line.get_ydata()) for line in result.plot_cost().lines if len(line.get_ydata()) > 2]
    assert lowest == [one.cost for one in result.results]


def test_a_clustering_no_better_than_one_cluster_is_said_not_to_help():
    assert rw.clusters(assignments=[0, 1] * 4, labels=list("aaaaaabb")).summary.startswith(
        "Clustering does not"
    )


def test_many_small_classes_and_clusters_raise_no_warning():
    assert rw.clusters(assignments=np.arange(100), labels=np.arange(100) // 1.5).results[0].cost == 100


def test_past_the_limit_it_refuses_and_a_sample_works(cli):
    np.savez("large.npz", X=np.arange(20_001)[:, None], y=np.arange(20_001) // 10_001)
    assert "--sample-items" in cli("clusters", "large.npz").err
    result = cli("clusters", "large.npz", "-m", "l2", "--sample-items", 50, "--json").json
    assert (result["n_items"], result["notes"][0]["code"]) == (50, "sampled_items")


def test_a_sample_names_its_items_and_ignores_row_order():
    X, y = np.load("blobs.npz").values()
    ids = np.array([f"img{row}" for row in range(60)])
    first, second = (
        rw.clusters(X[order], labels=y[order], ids=ids[order], measures="l2", sample_items=20)
        for order in (np.arange(60), np.arange(60)[::-1])
    )
    assert first.ids == second.ids[::-1]
    labels = dict(zip(ids, y, strict=True))
    assert rw.annotation_cost(dict(zip(first.ids, first.results[0].assignments, strict=True)), labels) == 3


def test_point_sets_are_clustered_under_hausdorff():
    sets = [np.zeros((size, 2)) + place for size, place in ((1, 0), (2, 9), (3, 1), (2, 10))]
    assert rw.clusters(sets, labels=list("abab"), measures="hausdorff").results[0].cost == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either vectors"),
        ("blobs.npz --assignments clusters.txt", "either vectors"),
        ("--assignments clusters.txt", "needs --labels"),
        ("--assignments absent --labels labels.txt", "no such file"),
        ("--assignments clusters.txt --labels one.txt", "one class only"),
        ("--assignments clusters.txt --labels labels.txt --linkage ward", "no use with --assignments"),
        ("--assignments clusters.csv --labels labels.txt", "--ids"),
        ("unlabelled.npy", "no labels"),
        ("unlabelled.npy --labels one.txt", "one class only"),
        ("blobs.npz --labels labels.txt", "8 labels for 60 rows"),
        ("blobs.npz -m cosine --linkage ward", "l2@unit"),
        ("blobs.npz -m sqeuclidean --linkage ward", "needs a Euclidean distance"),
        ("blobs.npz --linkage centroid", "Unknown linkage"),
        ("blobs.npz -m l2@rescore(5)", "@rescore"),
        ("blobs.npz --sample-items 1", "at least 2"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(cli, tmp_path, arguments, message):
    outcome = cli("clusters", *arguments.split(), "--html", "report.html")
    assert outcome.code == 2
    assert message in outcome.err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("measure", "codes"), [("cosine", ["zero_vectors"]), ("gaussian(sigma=1)", ["underflow"]), ("l2", [])]
)
def test_scores_that_say_nothing_get_a_note(measure, codes):
    vectors = 100 * np.arange(6)[:, None]
    assert [
        note.code for note in rw.clusters(vectors, labels=list("aabbab"), measures=measure).notes
    ] == codes


def test_a_saving_that_one_cluster_mostly_gives_is_not_credited_to_clustering():
    clusters = [0] * 17 + [1] * 3
    assert "not due to clustering" in rw.clusters(assignments=clusters, labels=clusters).summary
    assert "not due to clustering" not in rw.clusters("blobs.npz", measures="l2").summary


def test_a_preset_goes_before_the_measures(cli):
    fields = cli("clusters", "blobs.npz", "--preset", "common", "-m", "l2", "-m", "angular", "--json").json
    assert [result["name"] for result in fields["results"]] == ["l1", "l2", "dot", "cosine", "angular"]
    assert "makes no hierarchy" in cli("clusters", "blobs.npz", "--preset", "compression").err


def test_files_of_different_lengths_are_both_named(cli, tmp_path):
    (tmp_path / "short.txt").write_text("a\nb\na\n")
    message = cli("clusters", "--assignments", "clusters.txt", "--labels", "short.txt").err
    assert "clusters.txt has 8 assignments for 3 rows" in message
    assert "short.txt" in message


def test_figures_without_a_chart_say_so(cli):
    outcome = cli("clusters", "--assignments", "clusters.txt", "--labels", "labels.txt", "--figures", "out")
    assert (outcome.code, "no chart" in outcome.err) == (0, True)


@pytest.mark.parametrize("measure", ["l2", "l2@center"])
def test_a_hierarchy_across_several_tiles_is_that_of_scipy(measure):
    X = np.random.default_rng(0).normal(size=(777, 4))
    curve = rw.clusters(X, labels=X[:, 0] > 0, measures=measure).results[0].curve
    assert curve.score[1:] == pytest.approx(linkage(X, "average")[:, 2])


def test_unknown_headers_over_text_in_both_files_are_not_taken_for_an_item(tmp_path):
    files = tmp_path / "groups.txt", tmp_path / "people.txt"
    files[0].write_text("group\n" + "left\nright\n" * 5)
    files[1].write_text("person\n" + "x\ny\n" * 5)
    with pytest.raises(rw.InputError, match="may be a header"):
        rw.annotation_cost(*files)
