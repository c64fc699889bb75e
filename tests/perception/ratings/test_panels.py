"""Survey files, small panels, and the screening after bias removal."""

import csv
from itertools import permutations

import numpy as np
import pytest

import rankwise as rw
from tests.browser import browser, open_page  # noqa: F401
from tests.perception.ratings import reference
from tests.perception.ratings.reference import analyse, by_name, codes
from tests.perception.ratings.test_methods import panel_of, with_erratic_observer
from tests.perception.ratings.test_ratings import refused, write  # noqa: F401

RELEASED = "observer,stimulus,score,presentation,trial,screen,cropped,survey,format_version"


def saved(observer, score=4, survey="s1", cropped="false", top=None):
    """A survey's file, in format 1 unless it has a `top`."""
    header, end = (RELEASED, "1") if top is None else (f"{RELEASED},scale_top,form", f"2,{top},single")
    rows = (f'"{observer}","a.png",{score},{n},{n},800x600,{cropped},{survey},{end}' for n in (1, 2))
    return "\r\n".join([f"\ufeff{header}", *rows, ""])


@pytest.fixture
def pooled(write):  # noqa: F811
    return lambda *texts: rw.ratings([write(text, f"{n}.csv") for n, text in enumerate(texts)]).to_dict()


def test_files_of_both_formats_are_pooled(pooled):
    result = pooled(saved("ann"), saved("bob", 2, top=5))
    assert (result["stimuli"][0]["score"], result["scale"], codes(result)) == (3, [1, 5], ["few_observers"])


def test_a_file_says_its_scale(pooled):
    assert pooled(saved("ann", 3, top=100))["stimuli"][0]["grade"] == "bad"
    with refused("The scales differ: 1-5 in"):
        pooled(saved("ann"), saved("bob", top=100))


def test_other_surveys_and_cropped_grades_are_noted(pooled):
    mixed, cropped, _ = pooled(saved("ann"), saved("bob", survey="s2", cropped="TRUE"))["notes"]
    assert (mixed["code"], cropped["code"]) == ("mixed_surveys", "cropped_grades")
    assert "2 grades" in cropped["message"] and "bob" in cropped["message"]


def test_a_copy_counts_once(pooled, write):  # noqa: F811
    result = pooled(saved("ann"), saved("bob"), saved("ann"))
    assert by_name(result["observers"], "n") == {"ann": 2, "bob": 2}
    assert codes(result) == ["duplicate_files", "few_observers"]
    ann, bob = (write("image,score\na,4\n", name) for name in ("ann.csv", "bob.csv"))
    assert by_name(rw.ratings([ann, bob, ann]).to_dict()["observers"], "n") == {"ann": 1, "bob": 1}


def test_a_copy_that_is_named_after_another_file_is_noted(pooled):
    text = "image,score\n" + "".join(f"i{n},{1 + n % 5}\n" for n in range(10))
    assert codes(pooled(text, text)) == ["identical_ratings", "few_observers"]


def test_two_normalisations_of_a_name_are_one_observer(pooled):
    assert by_name(pooled(saved("Zo\u00e9"), saved("Zoe\u0301", 2, "s2"))["observers"], "n") == {
        "Zo\u00e9": 4
    }


@pytest.mark.parametrize(("noise", "dmos"), [(9, [None, None]), (0, [5, 3])])
def test_a_version_with_its_originals_name_is_no_reference(cli, write, noise, dmos):  # noqa: F811
    original = np.full((16, 16), 100, np.uint8)
    quality = rw.quality({"a.png": original}, {"a.png": original + noise, "q10/a.png": original + 30})
    scores = write(next(iter(quality.tables.values())).to_csv(), "scores.csv")
    result = cli(
        "ratings", write("stimulus,ann,bob\na.png,4,4\nq10/a.png,2,2\n"), "--references", scores, "--json"
    )
    assert [one["dmos"] for one in result.json["stimuli"]] == dmos


def revised(score, revision, session="r1", form="single"):
    """A file of Ann's in format 3."""
    rows = (f"ann,a.png,{score},{n},{n},800x600,false,s1,3,5,{form},{session},{revision}" for n in (1, 2))
    return "\n".join([f"{RELEASED},scale_top,form,session,revision", *rows, ""])


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_latest_save_replaces_the_others(pooled, order):
    files = [revised(4, 1), revised(2, 2), revised(4, 10)]
    result = pooled(*(files[at] for at in order), saved("bob", 2))
    assert (by_name(result["observers"], "n"), result["stimuli"][0]["score"]) == ({"ann": 2, "bob": 2}, 3)
    assert codes(result) == ["replaced_files", "few_observers"]


def test_saves_that_were_pasted_into_one_table_are_told_apart(pooled):
    result = pooled(revised(2, 2) + revised(4, 1).partition("\n")[2])
    assert (result["observers"][0]["n"], result["stimuli"][0]["score"]) == (2, 2)


def test_two_sessions_of_one_observer_both_count(pooled):
    result = pooled(revised(4, 1), revised(2, 2, session="r2"))
    assert (result["observers"][0]["n"], result["stimuli"][0]["score"]) == (4, 3)


@pytest.mark.parametrize(
    "files",
    [
        (saved("ann"), saved("ann", 2)),
        (saved("ann", top=5), saved("ann", 2, top=5)),
        (saved("ann", top=5), revised(2, 1)),
        (revised(4, 1), revised(2, 1)),
        (saved("ann") + saved("ann", 2).partition("\n")[2],),
    ],
)
def test_saves_that_cannot_be_put_in_order_are_refused(pooled, files):
    with refused("one trial twice"):
        pooled(*files)


def test_impairments_have_their_own_words_and_are_not_pooled_with_quality(pooled):
    result = pooled(revised(3, 1, form="double"))
    assert result["stimuli"][0]["grade"] == "slightly annoying"
    assert "fair" not in result["summary"]
    for single in (saved("bob"), saved("bob", top=5)):
        with refused("forms differ"):
            pooled(revised(3, 1, form="double"), single)


@pytest.mark.parametrize(
    ("original", "version", "scored"),
    [
        ("clean/a.png", "q10/a.jpg", {"clean/a.png": 0, "q10/a.jpg": 30}),
        ("clean/a.png", "q10/a.png", {"q10/a.png": 30}),
        ("originals/a.png", "versions/q10/a.jpg", {"q10/a.jpg": 30}),
        ("test/Originals/a.png", "test/versions/a.png", {"a.png": 30}),
    ],
)
def test_originals_in_a_sub_folder_give_dmos(original, version, scored):
    image = np.full((16, 16), 100, np.uint8)
    quality = rw.quality({"a.png": image}, {name: image + noise for name, noise in scored.items()})
    result = rw.ratings({"stimulus": [original, version], "ann": [4, 2], "bob": [5, 2]}, references=quality)
    assert [one.dmos for one in result.stimuli] == [5, 2.5]
    assert ("references_by_name" in codes(result.to_dict())) == (original not in scored)


def test_a_version_in_a_sub_folder_is_not_taken_for_the_original():
    names = ["q10/a.png", "q50/a.jpg"]
    ratings = {"stimulus": names, "ann": [4, 2], "bob": [5, 2]}
    result = rw.ratings(ratings, references={"name": names, "reference": ["a.png"] * 2}).to_dict()
    assert [one["dmos"] for one in result["stimuli"]] == [None, None]


def test_the_chart_says_that_observers_pass_only_where_they_were_screened():
    for count, label in ((3, "observers"), (8, "passes the screening")):
        result = rw.ratings({"stimulus": ["a", "b"], **{f"o{n}": [4 + n % 2, 2] for n in range(count)}})
        assert [text.get_text() for text in result.plot_observers().get_legend().get_texts()] == [label]


def test_three_observers_are_too_few_to_screen_and_a_reversed_one_is_named():
    result = analyse(panel_of([[5, 4, 1], [4, 4, 2], [3, 2, 3], [2, 2, 5], [1, 2, 5]]))
    assert "too few to screen" in result["summary"]
    assert "No observer fails" not in result["summary"]
    assert "o2" in result["summary"] and "reversed" in result["summary"]
    assert by_name(result["observers"], "reversed") == {"o0": False, "o1": False, "o2": True}


@pytest.mark.parametrize("seed", range(5))
def test_screening_after_bias_removal_follows_the_definition(seed):
    panel = with_erratic_observer(seed)
    bias = reference.p913(panel)[1]
    unbiased = [(observer, stimulus, score - bias[observer]) for observer, stimulus, score in panel]
    rejected = reference.screened_out(unbiased)
    result = analyse(panel, method="p913", screen=True)
    assert {one["name"] for one in result["observers"] if one["rejected"]} == rejected
    kept = [rating for rating in unbiased if rating[0] not in rejected]
    assert by_name(result["stimuli"], "score") == pytest.approx(reference.scores(kept))
    with refused("goes with method='p913'"):
        analyse(panel, screen=True)


@pytest.mark.parametrize("name", ["nflx_public", "nflx_public_4outliers"])
def test_the_full_p913_gives_sureals_scores(reference_data, cli, name):
    folder = reference_data / "ratings"
    with (folder / f"{name}.expected_stimuli.csv").open() as file:
        published = {row["stimulus"]: float(row["p913"]) for row in csv.DictReader(file)}
    result = cli("ratings", folder / f"{name}.ratings.csv", "--method", "p913", "--screen", "--json").json
    assert by_name(result["stimuli"], "score") == pytest.approx(published, abs=1e-6)


def test_the_page_of_forty_images_is_sorted_named_and_on_the_scale(open_page, tmp_path):  # noqa: F811
    result = rw.ratings(np.random.default_rng(0).integers(1, 6, (40, 3)), rows="stimuli")
    result.to_html(tmp_path / "ratings.html")
    page = open_page(tmp_path / "ratings.html").page
    best_first = [one.name for one in sorted(result.stimuli, key=lambda one: -one.score)]
    assert page.locator(".rw-intervals .rw-rows > div").all_inner_texts() == best_first
    assert page.locator(".rw-data").first.locator("tbody tr > :first-child").all_inner_texts() == best_first
    assert page.locator(".rw-intervals .rw-x span").all_inner_texts() == list("12345") * 2  # Above and below.
