"""Reading ratings as people save them, and the command."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest

import rankwise as rw
from tests.perception.ratings.reference import by_name, codes

LONG = "observer,stimulus,score\nann,a,5\nann,b,2\nbob,a,4\nbob,b,1\ncy,a,3\n"
SCORES = {"a": 4, "b": 1.5}


@pytest.fixture
def write(tmp_path):
    def write(text, name="ratings.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def scores_of(data, **options):
    return by_name(rw.ratings(data, **options).to_dict()["stimuli"], "score")


def refused(message):
    return pytest.raises(rw.InputError, match=re.escape(message))


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG + "cy,b,\n,,\ndee,b,NA\n",
        LONG.replace("observer,stimulus,score", "Subject ID,ImageName,RATING"),
        LONG.replace("observer,stimulus,score", "workerId,name,Vote"),
        "Viewing test\n\n" + LONG.replace(",", ";").replace("5", "5,0"),
        "stimulus,ann,bob,cy\na,5,4,3\nb,2,1,\n",
        "Video name,ann,bob,Max,MOS,95% CI,Std dev,codec\na,5,4,3,4,2.5,1,x\nb,2,1,,1.5,6.4,0.7,y\n",
        "no,image,ann,bob,cy,min,max\n1,a,5,4,3,3,5\n2,b,2,1,,1,2\n,Average,3.5,2.5,3,2,3.5\n",
        "stimulus,1,2,3\na,5,4,3\nb,2,1,\n",
        "video,1,2,3\na,5,4,3\nb,2,1,\n",
        "stimulus,ann,ann,bob,cy\na,5,5,4,3\nb,1,3,1,\n",
        "stimulus,ann,bob,cy\na,5,4,3\nb,1,1,\nb,3,,\n",
        "observer,a,b\nann,5,2\nbob,4,1\ncy,3,\n",
        "Participant,Age,a,b\n1,34,5,2\n2,51,4,1\n3,28,3,\n",
        ",user1,user2,user3\na,5,4,3\nb,2,1,\n",
        "name,a,b\nobs 1,5,2\nobs 2,4,1\nobs 3,3,\n",
    ],
)
def test_every_layout_gives_the_same_scores(write, text):
    result = rw.ratings(write(text)).to_dict()
    assert by_name(result["stimuli"], "score") == SCORES
    assert len(result["observers"]) == 3


def test_tables_in_memory():
    long = pd.read_csv(io.StringIO(LONG))
    wide = long.pivot_table(index="stimulus", columns="observer", values="score")
    for data in (long, long.to_dict("list"), long.to_dict("records"), wide, wide.T, [long[:2], long[2:]]):
        assert scores_of(data) == SCORES
    assert scores_of(wide.to_numpy(), rows="stimuli") == {"0": 4, "1": 1.5}
    assert scores_of([[5, 2], [4, 1], [3, np.nan]], rows="observers") == {"0": 4, "1": 1.5}
    with refused("rows="):
        rw.ratings(wide.to_numpy())


@pytest.mark.parametrize("names", [["ann.csv", "bob.csv", "cy.csv"], ["ann/r.csv", "bob/r.csv", "cy/r.csv"]])
def test_one_file_an_observer(write, names):
    texts = ["image,score\na,5\nb,2\n", "Score;Image\n1;b\n4;a\n", "image,score\na,3\na,3\n"]
    result = rw.ratings([write(text, name) for text, name in zip(texts, names, strict=True)]).to_dict()
    assert by_name(result["stimuli"], "score") == SCORES
    assert by_name(result["stimuli"], "n") == {"a": 3, "b": 2}
    assert "ann" in result["observers"][0]["name"]


def test_one_name_in_two_files_is_one_observer_with_a_note(write):
    result = rw.ratings(
        [write(LONG), write("observer,stimulus,score\ncy,b,3\nAnn,a,4\n", "more.csv")]
    ).to_dict()
    assert by_name(result["observers"], "n") == {"ann": 2, "bob": 2, "cy": 2, "Ann": 1}
    assert {"merged_observers", "similar_names"} <= set(codes(result))


def test_a_wide_table_whose_names_say_nothing_needs_rows(write):
    path = write(",x,y\np,5,4\nq,2,1\n")
    with refused("rows='stimuli' or rows='observers'"):
        rw.ratings(path)
    assert scores_of(path, rows="stimuli") == {"p": 4.5, "q": 1.5}
    assert scores_of(path, rows="observers") == {"x": 3.5, "y": 2.5}
    assert scores_of(write(",x.png,y.png\np,5,4\nq,2,1\n")) == {"x.png": 3.5, "y.png": 2.5}


def test_options_name_unusual_columns(write):
    path = write(LONG.replace("observer,stimulus,score", "wer,was,Note"))
    assert scores_of(path, observer_column="wer", stimulus_column="was", score_column="note") == SCORES
    wide = write("stimulus,strength,ann,bob,cy\na,1,5,4,3\nb,2,2,1,\n")
    assert scores_of(wide, ignore="strength") == SCORES


def test_stimuli_may_have_the_names_of_columns(write):
    assert scores_of(write("observer,reference,low,mean_filter\nann,5,1,3\n")) == {
        "reference": 5,
        "low": 1,
        "mean_filter": 3,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG.replace("b,1", "b,6"), "line 5, column score: the score 6 "),
        (LONG.replace("b,1", "b,55"), "line 5, column score: the score 55 "),
        (LONG.replace("b,1", "b,0"), "line 5, column score: the score 0 "),
        ("observer,stimulus,score\nann,a,5\nbob,a,55\n", "line 3"),
        ("stimulus,ann,bob,cy\na,5,4,3\nb,2,44,\n", "line 3, column bob: the score 44"),
        ("stimulus,ann,bob,cy\na,9,8,10\nb,7,6,4\n", "1-5 scale, as 4 others"),
        (
            "stimulus,ann,bob,cy\na,90,80,101\nb,7,60,40\n",
            "line 2, column cy: the score 101 ",
        ),
        ("stimulus,ann,bob,cy\na,90,80,5\nb,70,60,4\nc,20,30,1\n", "ratings of cy"),
        (LONG.replace("b,1", "b,good"), "line 5, column score"),
        (LONG.replace("bob,b", ",b"), "line 5, column observer is empty"),
        (LONG.replace("observer", "wer"), "--observer-column"),
        (LONG.replace("stimulus", "was"), "--stimulus-column"),
        (LONG.replace("score", "Note"), "--score-column"),
        ("stimulus,wer,Note\na,1,5\na,2,4\n", "cannot tell who rated what"),
        (LONG.partition("\n")[2], "It has no header"),
        ("observer,image,rating,vote\nann,a,5,4\n", "rating and vote"),
        ("name,score,low,high\na,4,3,5\n", "already averaged"),
        ("stimulus,mos,ci\na,4,1\n", "no ratings"),
        ("observer,stimulus,score\nann,a,\n", "holds no ratings"),
        ("observer,stimulus,score,format_version\nann,a,3,4\n", "Upgrade"),
        ("observer,stimulus,score,reference\nann,a,3,x\nbob,a,3,y\n", "line 3: the reference of a is y"),
    ],
)
def test_bad_input_names_the_cause(cli, write, text, message):
    outcome = cli("ratings", write(text))
    assert (outcome.code, outcome.out) == (2, "")
    assert "ratings.csv" in outcome.err
    assert message in outcome.err


def test_a_fault_in_a_later_file_names_that_file(write):
    with refused("dee.csv, line 3"):
        rw.ratings([write(LONG), write("stimulus,score\na,4\nb,33\n", "dee.csv")])


def test_the_scale_is_that_of_the_bulk_unless_given(write):
    assert rw.ratings(write("stimulus,ann,bob\na,85,70\nb,3,0\n")).to_dict()["scale"] == [0, 100]
    assert rw.ratings(write(LONG), scale=100).to_dict()["stimuli"][0]["grade"] == "bad"
    with refused("must be 1-5 or 0-100"):
        rw.ratings(write(LONG), scale="1-10")


def test_dmos_needs_a_reference_that_was_rated(write):
    text = "stimulus,reference,ann,bob\ncat.png,,90,80\ncat.jpg,cat.png,50,40\n"
    text += "dog.jpg,dog.png,30,20\nox.png,ox.png,9,20\n"
    result = rw.ratings(write(text)).to_dict()
    assert by_name(result["stimuli"], "dmos") == {
        "cat.png": 100,
        "cat.jpg": 60,
        "dog.jpg": None,
        "ox.png": None,
    }
    assert "unrated_references" in codes(result)


def test_references_from_another_table(write):
    result = rw.ratings(write(LONG), references={"name": ["b.png"], "reference": ["a"]}).to_dict()
    assert by_name(result["stimuli"], "dmos") == {"a": 5, "b": 2.5}


def test_names_that_start_like_a_formula_come_back(cli, write):
    path = write("observer,stimulus,score,presentation\n'@ann,'-3dB.png,4,1\n'@ann,'tis.png,2,1\n")
    result = cli("ratings", path, "--json").json
    assert list(by_name(result["stimuli"], "score")) == ["-3dB.png", "'tis.png"]
    assert result["observers"][0]["name"] == "@ann"
    assert cli("ratings", path, "--format", "csv").out.splitlines()[1].startswith("'-3dB.png,4")


def test_the_terminal_is_brief_and_the_csv_whole(cli, write):
    path = write("stimulus,ann,bob\n" + "".join(f"{'long_' * 9}{n},{n},{n + 20}\n" for n in range(60)))
    shown = cli("ratings", path).out
    assert all(count in shown.splitlines()[0] for count in ("10 good", "20 fair", "20 poor", "10 bad"))
    assert max(map(len, shown.splitlines())) <= 80
    assert "--format csv gives all 60" in " ".join(shown.split())
    rows = list(csv.DictReader(io.StringIO(cli("ratings", path, "--format", "csv").out)))
    assert [float(row["score"]) for row in rows] == list(range(10, 70))


def test_report_and_plots(cli, write, tmp_path):
    path = write(LONG.replace("ann", "<script>ann") + "dee,c,3\n")
    assert cli("ratings", path, "--method", "P910", "--html", tmp_path / "report.html").code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;ann" in page
    assert "<script>ann" not in page
    result = rw.ratings(path)
    assert result.plot_scores().get_xlabel() == "score (mos)"
    assert result.plot_observers().get_ylabel() == "inconsistency"


def test_ratings_from_1_to_10_are_not_steered_to_the_hundred_scale(write):
    path = write("observer,stimulus,score\nann,a,7\nbob,a,9\n")
    for options in ({}, {"scale": "1-10"}):
        with pytest.raises(rw.InputError, match="Convert"):
            rw.ratings(path, **options)


def test_a_form_names_its_observers_by_name_and_not_by_time_stamp(write):
    path = write("Timestamp,Your name,a.png,b.png\n2024/01/02 10:00,Ann,4,2\n2024/01/02 10:00,Bob,5,1\n")
    assert [observer.name for observer in rw.ratings(path).observers] == ["Ann", "Bob"]


def test_ignored_columns_may_be_separated_by_commas(write, cli):
    path = write("stimulus,ann,bob,cy,size,take\na,5,4,3,1,1\nb,2,1,,1,1\n")
    result = cli("ratings", path, "--ignore", "size,take", "--seed", 3, "--json").json
    assert by_name(result["stimuli"], "score") == SCORES
