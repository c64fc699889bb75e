import base64
import csv
import io
import re

import numpy as np
import pytest
import tifffile
from PIL import Image

import rankwise as rw
from rankwise.dataset.readers.images.files import read_image
from rankwise.perception.survey import building
from tests.browser import browser, open_page  # noqa: F401
from tests.dataset.readers.images.samples import exif, noisy, save, save_png, scene

# An image's width tells the test which grade to give it.
GRADES = {"=1+1.png": 1, 'a, "b".jpg': 2, "<img src=x onerror=alert(1)>.png": 3, "sub/é.png": 4, "z.webp": 5}
QUICK = {"exposure": 0.01, "gap": 0}


@pytest.fixture
def folder(tmp_path):
    for name, grade in GRADES.items():
        save(tmp_path / "images" / name, scene(20, 20 + grade))
    return tmp_path / "images"


@pytest.fixture
def take(open_page, tmp_path):  # noqa: F811
    def opened(images, settings=QUICK, **options):
        rw.survey(images, html=tmp_path / "survey.html", **settings)
        return open_page(tmp_path / "survey.html", **options)

    return opened


def start(page, observer):
    page.fill("#observer", observer)
    page.click("#start")
    page.click("#continue")


def answer(page, count, by_mouse=False):
    """Grades `count` images, and gives those grades."""
    grades = []
    for _ in range(count):
        page.wait_for_function("() => !document.getElementById('vote').hidden")
        grades.append(page.locator("#stage img").evaluate("image => image.naturalWidth") - 20)
        if by_mouse:
            page.click(f".grade[value='{grades[-1]}']")
        else:
            page.keyboard.press(str(grades[-1]))
    return grades


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_survey_taken_with_a_reload_is_read_by_ratings(folder, take, tmp_path, cli):
    visit = take(folder, screen={"width": 1600, "height": 1000})
    page = visit.page
    start(page, "=Observer, 1")
    answer(page, 3)
    page.click("#continue")
    grades = answer(page, 4, by_mouse=True)
    page.reload()
    assert "Image 5 of 10" in page.inner_text("#pause")
    page.click("#continue")
    grades += answer(page, 6)
    assert sorted(grades[:5]) == sorted(grades[5:]) == [1, 2, 3, 4, 5]
    assert grades[4] != grades[5]

    rows = saved(page, tmp_path / "answers.csv")
    assert list(rows[0])[:4] == ["observer", "stimulus", "score", "presentation"]
    assert [int(row["score"]) for row in rows] == grades
    assert [row["presentation"] for row in rows] == ["1"] * 5 + ["2"] * 5
    assert {(row["observer"], row["screen"], row["cropped"]) for row in rows} == {
        ("'=Observer, 1", "1600x1000", "false")
    }
    assert "'=1+1.png" in {row["stimulus"] for row in rows}
    result = cli("ratings", tmp_path / "answers.csv", "--json").json
    assert {stimulus["name"]: stimulus["score"] for stimulus in result["stimuli"]} == GRADES
    assert [observer["name"] for observer in result["observers"]] == ["=Observer, 1"]
    assert (visit.errors, visit.requests) == ([], [])


def test_observers_and_surveys_keep_their_own_orders_and_answers(folder, take, tmp_path):
    settings = {**QUICK, "practice": 0}
    page = take(folder, settings).page
    start(page, "A")
    first = answer(page, 10)
    saved(page, tmp_path / "a.csv")
    page.click("#done .leave")
    start(page, "B")
    assert answer(page, 9) != first[:9]
    page.reload()
    page.click("#pause .leave")
    start(page, "A")
    assert [int(row["score"]) for row in saved(page, tmp_path / "a.csv")] == first

    save(folder / "z.webp", scene(20, 25, seed=1))
    rw.survey(folder, html=tmp_path / "survey.html", **settings)
    page.reload()
    start(page, "A")
    answer(page, 1)
    page.wait_for_selector("#vote")
    assert page.inner_text("#count") == "Image 2 of 10"


@pytest.mark.parametrize("density", [1, 1.25, 2])
def test_an_image_is_shown_pixel_for_pixel_unnamed_and_cannot_be_graded_early(tmp_path, take, density):
    pixels = noisy(scene(31, 45), 40)
    save(tmp_path / "secret" / "secret.png", pixels)
    settings = {"exposure": 600, "gap": 0}
    page = take(tmp_path / "secret", settings, width=400, height=400, device_scale_factor=density).page
    start(page, "A")
    page.wait_for_selector("#stage img")
    page.keyboard.press("5")
    screen = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    top, left = (len(screen) - 31) // 2, (len(screen) - 45) // 2
    assert np.array_equal(screen[top : top + 31, left : left + 45], pixels)
    screen[top : top + 31, left : left + 45] = 128
    assert (screen == 128).all()
    assert "secret" not in page.title() + page.text_content("#welcome") + page.inner_html("#stage")
    assert page.evaluate("localStorage.length") == 0


def test_an_image_larger_than_the_window_is_warned_of_and_recorded(tmp_path, take):
    save(tmp_path / "tall" / "a.png", scene(1100, 23))
    assert [note.code for note in rw.survey(tmp_path / "tall").notes] == ["large_images"]
    page = take(tmp_path / "tall", {**QUICK, "practice": 0}).page
    assert page.is_visible("#too-small")
    start(page, "A")
    answer(page, 2)
    assert [row["cropped"] for row in saved(page, tmp_path / "a.csv")] == ["true", "true"]


def test_the_page_holds_the_pixels_and_the_names_that_quality_scores(tmp_path, cli):
    folder = tmp_path / "images"
    save(folder / "a" / "turned.jpg", scene(), exif=exif(6))
    save_png(folder / "deep.png", scene().astype(np.uint16) * 250)
    result = cli("survey", folder, "--html", tmp_path / "survey.html", "--json").json
    names = [stimulus["name"] for stimulus in result["stimuli"]]
    assert names == rw.quality(folder, folder).names
    embedded = re.findall(r'type="text/plain">(.*?)<', (tmp_path / "survey.html").read_text())
    for name, text in zip(names, embedded, strict=True):
        (tmp_path / "embedded.png").write_bytes(base64.b64decode(text))
        assert np.array_equal(read_image(tmp_path / "embedded.png").pixels, read_image(folder / name).pixels)


def test_what_cannot_be_a_survey_is_refused_and_writes_nothing(folder, tmp_path, monkeypatch):
    page = tmp_path / "survey.html"
    with pytest.raises(rw.InputError, match="is one of the inputs"):
        rw.survey(folder, html=folder / "z.webp")
    with pytest.raises(rw.InputError, match="exposure must be"):
        rw.survey(folder, html=page, exposure=0)
    tifffile.imwrite(folder / "zz.tif", np.zeros((2, 2), np.float32))
    with pytest.raises(rw.InputError, match=r"zz\.tif is floating-point"):
        rw.survey(folder, html=page)
    monkeypatch.setattr(building, "MAX_SURVEY_BYTES", 100)
    with pytest.raises(rw.InputError, match="pass the limit"):
        rw.survey(folder, html=page)
    assert not page.exists()


def test_a_long_session_is_noted(folder):
    result = rw.survey(folder, exposure=177)
    assert "about 39 minutes" in result.summary
    assert [note.code for note in result.notes] == ["long_session"]
