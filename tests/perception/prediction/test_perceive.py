import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rankwise as rw
from rankwise.perception.model import load_opinion_model
from rankwise.perception.prediction.cross_validation import cross_validate
from rankwise.perception.readers.stimulus_names import match_names
from rankwise.perception.statistics import spearman_p_value
from tests.perception.ratings import reference
from tests.perception.ratings.reference import by_name, codes


def study(second_cause=1.0, n=48, seed=0):
    """Opinion follows `sharp`, and `clean` as far as `second_cause` says."""
    random = np.random.default_rng(seed)
    sharp, clean, noise = random.normal(size=(3, n))
    return pd.DataFrame(
        {
            "name": [f"i{row}.png" for row in range(n)],
            "reference": [f"r{row % 6}" for row in range(n)],
            "sharp": sharp,
            "clean": clean,
            "mos": 1 + 4 / (1 + np.exp(-sharp - second_cause * clean - 0.2 * noise)),
        }
    )


def perceive(*tables, **options):
    return rw.perceive(*tables, **options).to_dict()


def names(result):
    return [one["name"] for one in result["predictors"]]


def test_two_causes_are_better_than_one():
    result = perceive(study(), group="reference")
    assert names(result) == ["sharp", "clean", "learned"]
    assert result["learned"]["better"]
    assert "is better" in result["summary"]
    *singles, learned = result["predictors"]
    assert learned["rmse"] < min(single["rmse"] for single in singles) / 2
    assert "ungrouped" not in codes(result)


@pytest.mark.parametrize("seed", range(5))
def test_a_useless_second_score_is_no_gain(seed):
    result = perceive(study(second_cause=0, seed=seed), group="reference")
    assert (result["best"], result["learned"]["better"]) == ("sharp", False)
    assert result["learned"]["against"] == "sharp" and "no better" in result["summary"]


def test_without_groups_the_measure_is_not_called_better():
    result = perceive(study())
    assert not result["learned"]["better"] and perceive(study(), group="name")["learned"]["better"]
    assert "group='reference'" in by_code(result)["ungrouped"]
    assert "group=" in result["summary"]
    assert perceive(study()) == result
    assert perceive(study(), seed=1)["predictors"] != result["predictors"]


def by_code(result):
    return {note["code"]: note["message"] for note in result["notes"]}


def test_a_group_is_predicted_without_its_own_opinions():
    table, groups = study(), np.arange(48) % 6
    scores, opinions = {name: table[name].to_numpy() for name in ("sharp", "clean")}, table["mos"].to_numpy()
    before = cross_validate(scores, opinions, groups, 0).predicted
    after = cross_validate(scores, np.where(groups == 2, 6 - opinions, opinions), groups, 0).predicted
    assert (before == after)[groups == 2].all()
    assert (before != after)[groups != 2].any()


@pytest.mark.parametrize("seed", range(5))
def test_rank_figures_with_ties_infinities_and_a_falling_score(seed):
    random = np.random.default_rng(seed)
    mos = random.integers(1, 6, 20)
    mse = np.maximum(0, 5 - mos + random.integers(-1, 2, 20)) * 10.0
    with np.errstate(divide="ignore"):
        psnr = 10 * np.log10(255**2 / mse)
    result = perceive({"mos": mos, "mse": mse, "psnr": psnr, "all": ["one"] * 20}, group="all")
    by_mse, by_psnr = result["predictors"]
    assert by_psnr["spearman"] == pytest.approx(stats.spearmanr(psnr, mos)[0]) == -by_mse["spearman"]
    assert (
        by_psnr["degree"] == by_mse["degree"] == pytest.approx(reference.degree(psnr.tolist(), mos.tolist()))
    )
    assert (by_mse["direction"], by_psnr["direction"]) == ("falling", "rising")
    assert min(by_mse["pearson"], by_psnr["pearson"]) > 0.7
    assert "infinite_scores" in codes(result)
    assert result["learned"] is None


def test_gaps():
    table = study().assign(rare=lambda table: table["mos"].where(table.index < 5), none=None, flat=1)
    table.loc[0, "mos"] = table.loc[1, "clean"] = np.nan
    result = perceive(table, group="reference")
    assert by_name(result["predictors"], "n") == {"sharp": 47, "clean": 46, "rare": 4, "learned": 46}
    assert list(result["learned"]["weights"]) == ["sharp", "clean"]
    assert result["best"] != "rare"
    assert {"missing_opinions", "missing_scores", "left_out"} <= set(codes(result))


def test_rows_that_sum_up_a_spreadsheet_are_not_stimuli():
    table = {"name": ["median", "a", "b", "Mean", "Total"], "psnr": [1, 2, 3, 2, 6], "mos": [3, 2, 1, 2, 6]}
    result = perceive(table)
    assert (result["n_stimuli"], result["predictors"][0]["spearman"]) == (3, pytest.approx(-1))
    assert "left_out" in codes(result)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e90])
@pytest.mark.filterwarnings("error")
def test_extreme_values_raise_no_warning(unit):
    scores = [np.inf, np.inf, 2, np.inf, np.inf, np.inf, 1e-300, 2]
    result = perceive({"mos": np.array([1, 1, 1, 1, 1, 1, 5, 1]) * unit, "x": scores})
    assert result["predictors"][0]["pearson"] > 0.99


def test_columns_made_from_opinions_and_ids_are_not_scores(tmp_path):
    table = study()
    leaks = ["ci", "low", "high", "Std", "DMOS", "mos_sd", "n", "score", "user1", "Mean score", "predicted"]
    ids = ["id", "image_id", "src", "peak"]
    table.assign(**dict.fromkeys(leaks + ids, table["mos"] * 2)).to_csv(tmp_path / "table.csv")
    result = perceive(tmp_path / "table.csv", group="reference")
    assert names(result) == ["sharp", "clean", "learned"]
    assert all(name in by_code(result)["left_out"] for name in leaks + ids)
    assert names(perceive(tmp_path / "table.csv", columns=["CI"], group="reference")) == ["ci", "learned"]


@pytest.mark.parametrize(
    ("ours", "theirs", "matches"),
    [
        (["a.png", "b.JPG", "c"], ["c.bmp", "b", "a.jpg"], {0: 2, 1: 1, 2: 0}),
        (["a.jpg", "a.webp"], ["a.jpg", "a.png"], {0: 0}),
        (["v_59.94fps", "v_59.5fps"], ["v_59.5fps.mp4", "v_59"], {1: 0}),
        (["jpeg/a.png", "blur/b.png"], ["D:\\test\\JPEG\\a.png", "noise/b.png"], {0: 0}),
        (["007", "é.png"], ["7", "e\u0301.png"], {1: 1}),
    ],
)
def test_names_join_only_where_there_is_no_doubt(ours, theirs, matches):
    assert match_names(ours, theirs) == matches


@pytest.fixture(scope="module")
def chain():
    """Results of `quality` and `ratings` for noisy pictures, one of them a perfect copy."""
    random = np.random.default_rng(0)
    sources, versions, votes = {}, {}, {}
    for source in range(3):
        picture = random.integers(90, 110 + 30 * source, (16, 16))
        for level in range(5):
            name = f"-{source}_{level}"
            sources[f"{name}.png"] = picture.astype(np.uint8)
            noise = random.integers(0, 1 + 8 * level + source, picture.shape)
            versions[f"{name}.png"] = (picture + noise).astype(np.uint8)
            votes[f"{name}.jpg"] = np.clip(5 - level + random.integers(-1, 2, 4), 1, 5)
    votes["stray.jpg"] = votes.pop("-2_4.jpg")
    return sources, versions, rw.quality(sources, versions), rw.ratings(votes, rows="observers")


def test_results_and_their_files_join_alike(cli, tmp_path, chain):
    *_, quality, ratings = chain
    expected = perceive(quality, ratings, opinion="mos")
    assert names(expected) == ["mse", "snr", "psnr", "ssim", "learned"]
    assert expected["unmatched"] == {"scores": ["-2_4.png"], "opinions": ["stray.jpg"]}
    assert {"unmatched_names", "infinite_scores"} <= set(codes(expected))
    for result in (quality, ratings):
        (tmp_path / f"{result.kind}.csv").write_text(next(iter(result.tables.values())).to_csv())
        (tmp_path / f"{result.kind}.json").write_text(json.dumps(result.to_dict(), indent=2))
    for files in (("quality.csv", "ratings.json"), ("ratings.csv", "quality.json")):
        fields = cli("perceive", *(tmp_path / file for file in files), "--json").json
        assert fields["predictors"] == expected["predictors"]


def test_quality_applies_the_saved_measure(tmp_path, chain):
    sources, versions, quality, ratings = chain
    table = pd.DataFrame(
        {"Image": quality.names, "PSNR": quality.scores["psnr"], "SSIM": quality.scores["ssim"]}
    )
    result = rw.perceive(table, ratings, out=tmp_path / "measure.npz")
    assert load_opinion_model(tmp_path / "measure.npz").columns == ("psnr", "ssim")
    predicted = rw.quality(sources, versions, model=tmp_path / "measure.npz").scores["predicted"]
    assert predicted == pytest.approx(result._validation.model.predict(table))
    assert predicted[0] == predicted.max()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("mos,psnr\n1,20\n2,oops\n3,40\n", [], "line 3, column psnr"),
        ("mos,psnr\n1,20\ninf,30\n3,40\n", [], "line 3, column mos"),
        ("mos,psnr\n1,20\n2,1e200\n3,40\n", [], "line 3, column psnr"),
        ("mos,psnr\n1,20\n2,30\n", [], "at least 3"),
        ("mos,psnr\n3,20\n3,30\n3,40\n", [], "nothing to predict"),
        ("mos,ci\n1,20\n2,30\n3,40\n", [], "no column of objective scores"),
        ("y,psnr\n1,20\n2,30\n3,40\n", [], "--opinion"),
        ("mos,psnr\n1,20\n2,30\n3,40\n", ["--opinion", "moss"], "Did you mean 'mos'"),
        ("mos,psnr\n1,20\n2,30\n3,40\n", ["--columns", "psnr", "mos"], "the opinion itself"),
        ("mos,psnr,src\n1,20,a\n2,30,\n3,40,b\n", ["--group", "src"], "line 3, column src is empty"),
        ("mos,psnr\n1,20\n2,30\n3,40\n", ["--out", "measure.npz"], "no measure to save"),
        ("mos,psnr\n1,20\n2,30\n3,40\n", ["--out", "table.csv"], "one of the inputs"),
        ('{"schema": 1, "kind": "compare"}', [], "a result of `compare`"),
    ],
)
def test_bad_input_names_the_cause(cli, tmp_path, monkeypatch, text, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(text)
    outcome = cli("perceive", "table.csv", *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize(("theirs", "message"), [("xyz", "No name joins"), ("aab", "duplicate")])
def test_tables_that_cannot_be_joined(theirs, message):
    with pytest.raises(rw.InputError, match=re.escape(message)):
        rw.perceive({"name": list("abc"), "psnr": [1, 2, 3]}, {"name": list(theirs), "mos": [1, 2, 3]})


def test_report_and_plots(tmp_path):
    result = rw.perceive(study().rename(columns={"clean": "../<b>"}), group="reference")
    assert max(map(len, repr(result).splitlines())) <= 80
    result.to_html(tmp_path / "report.html")
    assert "../&lt;b&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert result.plot_scatter(name="learned").get_xlabel() == "predicted mos"


@pytest.mark.parametrize(
    ("test", "published"), [(1, [0.6594, 0.7097, 0.6824, 0.8504]), (2, [0.8133, 0.8234, 0.8146, 0.9304])]
)
def test_published_values(reference_data, test, published):
    result = perceive(reference_data / "video_quality" / f"test_{test}.csv", opinion="mos", group="reference")
    assert names(result) == ["psnr", "ssim", "msssim", "vmaf", "learned"]
    assert [round(one["spearman"], 4) for one in result["predictors"][:4]] == published
    assert (result["learned"]["against"], result["learned"]["better"]) == ("vmaf", False)


def test_scores_that_are_noise_are_not_said_to_predict_opinion():
    random = np.random.default_rng(0)
    summary = rw.perceive({name: random.uniform(1, 5, 60) for name in ("mos", "a", "b")}).summary
    assert summary.startswith("No single score")
    assert "Use " not in summary


def test_columns_may_be_separated_by_commas_unless_a_header_holds_one():
    table = study().assign(**{"sharp, again": lambda frame: frame["sharp"]})
    result = rw.perceive(table, columns=["clean,sharp", "sharp, again"])
    assert [one["name"] for one in result.predictors] == ["clean", "sharp", "sharp, again", "learned"]


def test_the_opinion_cannot_be_the_group():
    with pytest.raises(rw.InputError, match="MOS is the opinion itself"):
        rw.perceive(study(), group="MOS")


def test_a_failed_report_leaves_no_model(tmp_path, cli):
    table, out = tmp_path / "study.csv", tmp_path / "model.npz"
    study().to_csv(table, index=False)
    assert cli("perceive", table, "--out", out, "--html", table).code == 2
    assert not out.exists()


def test_a_perfect_order_of_seven_is_beyond_chance():
    random = np.random.default_rng(0)
    result = perceive({"mos": range(7), "good": range(7), **{name: random.random(7) for name in "abcd"}})
    assert result["summary"].startswith("Use good. ")
    assert result["p_value"] == pytest.approx(5 * 2 / 5040)


@pytest.mark.parametrize(("n", "tolerance"), [(6, 1e-12), (12, 0.02), (120, 0.02)])
def test_the_p_value_is_that_of_a_permutation_test(n, tolerance):
    a, b = np.random.default_rng(n).integers(1, 5, (2, n)).astype(float)
    first, second = (stats.rankdata(values) - (n + 1) / 2 for values in (a, b))
    expected = stats.permutation_test(
        (first,),
        lambda x, axis: np.abs(x @ second),
        permutation_type="pairings",
        alternative="greater",
        random_state=0,
    )
    assert spearman_p_value(a, b, 0) == pytest.approx(expected.pvalue, abs=tolerance)


def test_without_a_measure_to_save_the_report_is_written_and_the_cause_named(cli, tmp_path):
    table, out, report = (tmp_path / name for name in ("study.csv", "model.npz", "report.html"))
    study(n=8).assign(reference=list("aaaabcde")).to_csv(table, index=False)
    outcome = cli("perceive", table, "--group", "reference", "--out", out, "--html", report)
    cause = "leaves 4 rows"
    assert (outcome.code, out.exists()) == (2, False)
    assert cause in " ".join(outcome.err.split())
    assert cause in report.read_text(encoding="utf-8")


def test_each_type_gets_the_figures_of_its_own_rows(cli, tmp_path):
    table = study().assign(codec=[1, 2] * 23 + [3, 3])
    table.to_csv(tmp_path / "study.csv", index=False)
    result = cli("perceive", tmp_path / "study.csv", "--by", "Codec", "--group", "reference", "--json").json
    assert names(result) == ["sharp", "clean", "learned"]
    by_type = {(row["type"], row["name"]): row for row in result["by_type"]}
    for alone in perceive(table[table["codec"] == 2])["predictors"][:2]:
        for key in ("spearman", "pearson", "rmse", "degree", "n"):
            assert by_type["2", alone["name"]][key] == pytest.approx(alone[key], abs=1e-6)
    assert by_type["1", "learned"]["spearman"] > 0.9
    assert (by_type["3", "sharp"]["spearman"], by_type["3", "sharp"]["n"]) == (None, 2)
    printed = cli("perceive", tmp_path / "study.csv", "--by", "codec", "--format", "csv").out
    assert printed.startswith("type,name,spearman")


def test_a_score_that_runs_backwards_in_a_type_is_flagged_and_not_its_strongest():
    mos = np.tile(np.linspace(1, 5, 10), 4)
    kinds = np.repeat(["blur", "jpeg", "noise", "crop"], 10)
    fickle = np.where(kinds == "crop", 6 - mos, mos)
    steady = mos + np.tile([0.4, -0.4], 20)
    result = perceive({"mos": mos, "kind": kinds, "fickle": fickle, "loss": -steady}, by="kind")
    flagged = [(row["type"], row["name"]) for row in result["by_type"] if row["reversed"]]
    assert [each for each in flagged if each[1] != "learned"] == [("crop", "fickle")]
    assert "loss for crop." in result["summary"]
    assert "fickle for crop (-1.000)" in result["summary"]


def test_differences_in_the_last_digit_break_no_tie():
    exact = {"mos": [-1, 0, 0, 0.3, 0.3, 2], "a": [1e-90, 1e-80, 1e-70, 0.3, 0.3, np.inf]}
    noisy = {"mos": [-1, 4e-16, 0, 0.1 + 0.2, 0.3, 2], "a": [1e-90, 1e-80, 1e-70, 0.3, 0.1 + 0.2, np.inf]}
    result = perceive(noisy)
    assert result["predictors"][0]["spearman"] == pytest.approx(stats.spearmanr(*exact.values()).statistic)
    assert result["predictors"][0]["degree"] == perceive(exact)["predictors"][0]["degree"]


def test_equal_correlations_tie_whatever_their_rounding():
    for seed in range(8):
        table = study(n=5, seed=seed)[["mos", "sharp"]].assign(mirrored=lambda each: -each.sharp, kind="all")
        result = perceive(table, by="kind")
        assert result["best"] == "sharp"
        assert "strongest" not in result["summary"] or "sharp and mirrored" in result["summary"]


@pytest.mark.parametrize("second_cause", [0, 0.1, 1])
def test_the_verdict_gives_one_answer(second_cause):
    result = perceive(study(second_cause), group="reference")
    answer = "the fitted measure" if result["learned"]["better"] else result["best"]
    assert re.findall(r"Use ([^.]*)\.", result["summary"]) == [answer]
    assert result["summary"].startswith("Use ")
    assert result["summary"].count("best") <= 1
