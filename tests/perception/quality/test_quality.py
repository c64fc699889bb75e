import csv
import io
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

import rankwise as rw
from rankwise.perception.model import fit_opinion_model
from rankwise.perception.quality.analysis import discordant_pairs
from rankwise.perception.quality.result import error_map
from tests.dataset.readers.images.samples import noisy, save, save_png, scene


def codes(result):
    return [note.code for note in result.notes]


def matches(result):
    return {image["name"]: image["reference"] for image in result.to_dict()["images"]}


def folders(root, references, versions):
    for folder, names in (("ref", references), ("dist", versions)):
        for name in names:
            save(root / folder / name, scene(12, 12))
    return root / "ref", root / "dist"


def test_the_official_scores_of_tid2013(reference_data, cli):
    pairs = reference_data / "image_pairs"
    with (pairs / "results_official.csv").open() as file:
        official = {row["Method"]: row for row in csv.DictReader(file)}
    images = cli("quality", pairs / "ref", pairs / "dist", "--json").json["images"]
    assert len(images) == 5
    for image in images:
        expected = {score: float(row[image["name"][:3] + ".bmp"]) for score, row in official.items()}
        assert round(image["psnr"], 2) == expected["psnr"]
        assert round(image["ssim"], 4) == expected["ssim"]
        assert image["ms_ssim"] == pytest.approx(expected["ms_ssim"], abs=0.005)


def test_two_tiny_images_name_the_peak_and_leave_ssim_null(tmp_path, cli):
    a = save_png(tmp_path / "a.png", np.array([[500, 500]], np.uint16))
    b = save_png(tmp_path / "b.png", np.array([[501, 499]], np.uint16))
    result = cli("quality", a, b, "--peak", 1023, "--json").json
    assert "60.20 dB" in result["summary"]
    assert result["images"][0]["psnr"] == pytest.approx(60.1975, abs=1e-4)
    assert (result["images"][0]["ssim"], result["images"][0]["ms_ssim"], result["peak"]) == (None, None, 1023)
    assert [note["code"] for note in result["notes"]] == ["too_small_for_ssim", "too_small_for_ms_ssim"]
    assert "peak 65535" in cli("quality", a, b).out
    assert "peak_doubtful" in codes(rw.quality(a, b))
    assert "peak_exceeded" in codes(rw.quality(a, b, peak=255))
    assert cli("quality", a, a, "--json").json["images"][0]["psnr"] == "inf"


def test_hidden_colour_is_composited_on_a_stated_background(tmp_path):
    a = save(tmp_path / "a.png", Image.new("RGBA", (1, 1), (255, 0, 0, 0)))
    b = save(tmp_path / "b.png", Image.new("RGBA", (1, 1), (0, 0, 255, 0)))
    result = rw.quality(a, b)
    assert result.scores["mse"] == [0]
    assert result.notes[-1].code == "alpha_composited" and "b.png" in result.notes[-1].message


def test_grey_against_colour_and_further_pages_are_noted(tmp_path):
    grey = scene()[..., 0]
    result = rw.quality(grey, np.dstack([grey, grey, grey + 3]))
    assert result.scores["mse"] == [3]
    assert "grey_and_colour" in codes(result)
    pages = save(tmp_path / "a.tif", grey, save_all=True, append_images=[Image.fromarray(grey // 2)])
    assert rw.quality(grey, pages).scores["mse"] == [0]
    assert "first_frame" in codes(rw.quality(grey, pages))


def test_folders_match_by_name_whatever_the_extension(tmp_path):
    expected = {
        "a.jpg": "a.png",
        "a.webp": "a.png",
        "B.BMP": "b.png",
        "q10/a.jpg": "a.png",
        "sub/a.jpg": "sub/a.png",
        "v1.2.jpg": "v1.2.png",
        "v1.3.jpg": "v1.3.png",
        "e\u0301.png": "é.png",
    }
    assert matches(rw.quality(*folders(tmp_path, expected.values(), expected))) == expected


def test_a_missing_reference_is_not_replaced_by_one_from_another_folder(tmp_path):
    with pytest.raises(rw.InputError, match=r"without a reference: cats/a\.jpg"):
        rw.quality(*folders(tmp_path, ["a.png", "cats/b.png"], ["a.jpg", "cats/a.jpg", "cats/b.jpg"]))


def test_one_reference_and_its_versions_or_one_version_among_references(tmp_path):
    ref, dist = folders(tmp_path, ["a.png", "x.png"], ["x.jpg", "y.jpg"])
    assert matches(rw.quality(ref / "a.png", dist)) == {"x.jpg": "a.png", "y.jpg": "a.png"}
    assert matches(rw.quality(ref, dist / "x.jpg")) == {"x.jpg": "x.png"}


def test_unmatched_files_stop_the_run_unless_skipped(tmp_path, cli):
    ref, dist = folders(tmp_path, ["a.png", "b.png"], ["a.jpg", "c.jpg"])
    refused = cli("quality", ref, dist)
    assert refused.code == 2
    assert "without a reference: c.jpg" in refused.err
    assert "without a version: b.png" in refused.err
    result = rw.quality(ref, dist, skip_unmatched=True)
    assert result.names == ["a.jpg"]
    assert codes(result).count("unmatched_files") == 2


@pytest.mark.parametrize(
    ("references", "message"),
    [(["a.png", "a.bmp"], "several references: a.bmp and a.png"), (["z.png"], "No ref")],
)
def test_names_that_settle_no_pair(tmp_path, references, message):
    with pytest.raises(rw.InputError, match=message):
        rw.quality(*folders(tmp_path, references, ["a.jpg"]))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (scene(10, 12), r"a\.png is 12 × 12 and .*b\.png 12 × 10"),
        (scene(12, 12).astype(np.uint16), r"a\.png is 8-bit and .*b\.png 16-bit"),
    ],
)
def test_different_sizes_and_depths_are_named(tmp_path, other, message):
    with pytest.raises(rw.InputError, match=message):
        rw.quality(save(tmp_path / "a.png", scene(12, 12)), save_png(tmp_path / "b.png", other))


@pytest.fixture(scope="module")
def disputed():
    a = scene()
    return rw.quality(a, {"same": a, "brighter": a + 20, "noise": noisy(a, 15), "more noise": noisy(a, 40)})


def test_degrees_and_the_pairs_that_psnr_and_ssim_order_differently(disputed):
    result = disputed.to_dict()
    assert result["disagreements"] == [{"psnr_prefers": "noise", "ssim_prefers": "brighter"}]
    with_psnr = dict(zip(result["scores"], result["degree"][2], strict=True))
    assert with_psnr == {"mse": 1, "snr": 1, "psnr": 1, "ssim": pytest.approx(5 / 6), "ms_ssim": None}
    assert "PSNR prefers noise to brighter" in disputed.summary
    assert f"PSNR {disputed.scores['psnr'][1:].mean():.2f} dB" in disputed.summary
    assert "leaves out 1 image identical" in disputed.summary


def test_charts_draw_on_a_given_axis(disputed):
    left, right = Figure().subplots(1, 2)
    assert disputed.plot_psnr_ssim(left).get_xlabel() == "PSNR (dB)"
    assert disputed.plot_degrees(right) is right


@given(
    st.lists(st.tuples(st.sampled_from([1, 2, 3, np.inf]), st.sampled_from([0, 0.5, 1, np.nan])), max_size=12)
)
def test_opposite_orders_match_a_look_at_every_two(scores):
    psnr, ssim = np.reshape(scores, (-1, 2)).T
    twos = itertools.permutations(range(len(scores)), 2)
    expected = [(i, j) for i, j in twos if psnr[i] > psnr[j] and ssim[i] < ssim[j]]
    assert sorted(discordant_pairs(psnr, ssim, most=1000)) == expected


def test_one_swap_among_many_ties_is_found():
    psnr = np.r_[np.zeros(300), 1, 2]
    ssim = np.r_[np.arange(300), 1001, 1000]
    assert discordant_pairs(psnr, ssim, most=5) == [(301, 300)]


def test_an_error_map_shows_where_the_error_is_even_when_shrunk():
    a = np.full((720, 720), 100, np.uint8)
    b = a.copy()
    b[:360, ::2], b[:360, 1::2] = 0, 200
    shown = error_map(a, b, 255)
    assert (shown[:180] == (255, 255, 190)).all()
    assert (shown[180:] == 0).all()


def test_a_large_folder_gives_all_rows_as_csv_and_few_pictures(tmp_path, cli):
    reference = save(tmp_path / "a.png", scene())
    for level in range(1, 41):
        save(tmp_path / "versions" / f"={level}.png", noisy(scene(), level))
    report = tmp_path / "report.html"
    printed = cli("quality", reference, tmp_path / "versions", "--format", "csv", "--html", report).out
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert len(rows) == 40
    assert list(rows[0]) == ["name", "mse", "snr", "psnr", "ssim", "ms_ssim", "peak", "reference"]
    assert (rows[0]["name"], float(rows[0]["psnr"])) == ("'=1.png", rw.psnr(scene(), noisy(scene(), 1)))
    assert report.read_text().count("<img") == 36
    assert "12 of the 40 pairs" in report.read_text()
    assert "The 30 worst" in cli("quality", reference, tmp_path / "versions").out


def test_perceive_joins_our_table_with_that_of_ratings_and_its_model_comes_back(tmp_path, cli):
    lines = ["observer,stimulus,score"]
    for source, grade in itertools.product(range(4), range(1, 6)):
        save(tmp_path / "ref" / f"{source}.png", scene(seed=source))
        save(tmp_path / "dist" / f"-{grade}" / f"{source}.png", noisy(scene(seed=source), 64 / 2**grade))
        lines += [f"{observer},'-{grade}/{source}.png,{grade}" for observer in "ab"]
    (tmp_path / "raw.csv").write_text("\n".join(lines))
    opinions, scores, model = tmp_path / "opinions.csv", tmp_path / "scores.csv", tmp_path / "model.npz"
    quality = ("quality", tmp_path / "ref", tmp_path / "dist")
    opinions.write_text(cli("ratings", tmp_path / "raw.csv", "--format", "csv").out)
    scores.write_text(cli(*quality, "--format", "csv").out)
    fitted = cli("perceive", scores, opinions, "--group", "reference", "--out", model, "--json").json
    assert [predictor["name"] for predictor in fitted["predictors"]] == [
        "mse",
        "snr",
        "psnr",
        "ssim",
        "learned",
    ]
    images = cli(*quality, "--model", model, "--json").json["images"]
    assert [round(image["predicted"]) for image in images] == np.repeat([1, 2, 3, 4, 5], 4).tolist()


def test_a_model_adds_its_prediction(tmp_path):
    psnr = np.linspace(15, 45, 30)
    model = fit_opinion_model({"psnr": psnr}, 1 + 4 / (1 + np.exp((30 - psnr) / 4)))
    model.save(tmp_path / "model.npz")
    versions = {"bad": noisy(scene(), 40), "good": noisy(scene(), 2)}
    bad, good = rw.quality(scene(), versions, model=tmp_path / "model.npz").to_dict()["images"]
    assert bad["predicted"] < 1.5 < 4.5 < good["predicted"]
    fit_opinion_model({"vmaf": psnr}, psnr).save(tmp_path / "other.npz")
    with pytest.raises(rw.InputError, match="needs vmaf"):
        rw.quality(scene(), versions, model=tmp_path / "other.npz")
