"""No grade is lost or misrecorded, whatever the observer does to the page; and the other forms."""

import hashlib
import json

import pytest

import rankwise as rw
from tests.browser import browser, open_page  # noqa: F401
from tests.dataset.readers.images.samples import save, scene
from tests.perception.survey.test_survey import QUICK, answer, folder, saved, start, take  # noqa: F401

# ruff: noqa: F811

PLAIN = {**QUICK, "practice": 0}


def another_tab(page):
    with page.expect_popup() as popup:
        page.evaluate("window.open(location.href, '_blank', 'noopener')")
    return popup.value


@pytest.mark.parametrize("is_told", [True, False])
def test_a_tab_left_behind_overwrites_nothing(folder, take, tmp_path, is_told):
    first = take(folder, PLAIN).page
    if not is_told:  # As a tab that the browser has frozen is not.
        first.evaluate("removeEventListener('storage', overtaken)")
    start(first, "A")
    grades = answer(first, 2)
    second = another_tab(first)
    start(second, "A")
    grades += answer(second, 8)
    first.wait_for_function("() => JSON.parse(Object.values(localStorage)[0]).length == 10")
    first.keyboard.press("1")
    assert "Continued in another tab" in first.inner_text("#pause")
    first.click("#continue")
    assert [int(row["score"]) for row in saved(first, tmp_path / "a.csv")] == grades


def test_a_double_click_stays_on_the_save_screen_and_leaving_it_warns(folder, take, tmp_path):
    visit = take(folder, PLAIN)
    page = visit.page
    start(page, "A")
    answer(page, 9)
    page.click(".grade[value='3']")
    box = page.locator("#done .leave").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.is_visible("#save")
    assert not page.is_visible("#unsaved")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    page.click("#done .leave")
    assert page.is_visible("#unsaved")
    page.click("#done .leave")
    page.click("text=Continue as A (not saved)")
    page.click("#continue")
    assert len(saved(page, tmp_path / "a.csv")) == 10
    page.click("#done .leave")
    assert page.is_visible("#welcome")
    assert page.inner_text("#sessions") == "Save again as A"


def test_a_save_after_an_undo_replaces_the_one_before(folder, take, tmp_path):
    page = take(folder, PLAIN).page
    start(page, "A")
    grades = answer(page, 10)
    saved(page, tmp_path / "b.csv")
    page.reload()
    page.click("#pause .undo")
    page.click("#continue")
    page.click(f".grade[value='{grades[-1] % 5 + 1}']")
    saved(page, tmp_path / "a.csv")
    both = rw.ratings([tmp_path / "a.csv", tmp_path / "b.csv"])
    assert both.observers[0].n == 10
    assert sum(one.score for one in both.stimuli) * 2 == sum(grades[:-1]) + grades[-1] % 5 + 1


@pytest.mark.parametrize("has_storage", [True, False])
def test_answers_stay_on_offer_after_a_download(folder, take, has_storage):
    page = take(folder, PLAIN, accept_downloads=False).page
    if not has_storage:
        page.evaluate("() => { Storage.prototype.setItem = () => { throw Error('full') } }")
    start(page, "हिन्दी")
    grades = answer(page, 10)
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.failure()
    assert download.value.suggested_filename.startswith("ratings-हिन्दी-")
    page.click("#done .leave")
    assert page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))") == has_storage
    page.click("text=Save again as हिन्दी")
    page.click("#continue")
    assert page.is_visible("#save")
    assert page.evaluate("session.answers.map(one => one.score)") == grades


def test_a_second_tap_undoes_nothing(folder, take):
    page = take(folder, PLAIN, width=390, height=844, has_touch=True).page
    start(page, "A")
    answer(page, 9)
    page.wait_for_selector("#vote")
    # In one turn of the page, since a busy machine could put a second between two real taps.
    tap = """(buttons) => buttons.map(name => document.querySelector(name)).forEach(button => {
        button.dispatchEvent(new PointerEvent("pointerdown", {pointerType: "touch", bubbles: true}));
        button.dispatchEvent(new PointerEvent("click", {detail: 1, bubbles: true, cancelable: true}));
    })"""
    page.evaluate(tap, [".grade", "#done .undo"])
    assert page.evaluate("session.answers.length") == 10
    page.wait_for_timeout(800)
    page.tap("#done .undo")
    assert page.evaluate("session.answers.length") == 9


@pytest.mark.parametrize("width", [320, 390, 720])
def test_the_scale_breaks_no_word_and_takes_no_right_click(tmp_path, take, width):
    image = tmp_path / "one" / "a.png"
    save(image, scene())
    page = take(image.parent, {**PLAIN, "scale": "0-100", "reference": image}, width=width).page
    start(page, "A")
    page.click("#slider", button="right")
    assert page.is_disabled("#next")
    lines = page.locator(".bands span").last.evaluate(
        "name => { const range = new Range(); range.selectNodeContents(name);"
        "return [...range.getClientRects()].map(line => line.right) }"
    )
    assert len(lines) == 1
    assert lines[0] <= width == page.evaluate("document.documentElement.scrollWidth")


def test_turning_a_phone_centres_the_image_and_records_the_crop(tmp_path, take):
    save(tmp_path / "tall" / "a.png", scene(400, 300))
    page = take(tmp_path / "tall", {"exposure": 1, "gap": 0, "practice": 0}, width=340, height=844).page
    start(page, "A")
    page.wait_for_selector("#stage img")
    page.set_viewport_size({"width": 844, "height": 340})
    page.wait_for_selector("#vote")
    assert "translate(272px, -30px)" in page.get_attribute("#stage img", "style")
    for button in page.locator("#vote button:visible").all():
        box = button.bounding_box()
        assert 0 <= box["y"] <= 340 - box["height"]
        assert 0 <= box["x"] <= 844 - box["width"]
    page.keyboard.press("1")
    assert page.evaluate("session.answers[0].cropped") is True


def test_an_unfinished_session_is_offered_and_a_grade_can_be_undone(folder, take, tmp_path):
    first = take(folder, PLAIN).page
    start(first, "Zo\u00e9")
    grades = answer(first, 2)
    page = another_tab(first)
    first.goto("about:blank")
    assert page.inner_text("#sessions") == "Continue as Zo\u00e9 (Image 3 of 10)"
    start(page, "ZOE\u0301")
    page.wait_for_selector("#vote")
    page.keyboard.press(str(page.locator("#stage img").evaluate("image => image.naturalWidth % 5 + 1")))
    page.click("#vote .undo")
    page.click("#continue")
    grades += answer(page, 8)
    page.keyboard.press("Backspace")
    page.click("#continue")
    assert answer(page, 1) == grades[-1:]
    rows = saved(page, tmp_path / "a.csv")
    assert [(row["observer"], int(row["score"])) for row in rows] == [("Zo\u00e9", grade) for grade in grades]


def test_answers_that_the_first_release_stored_are_resumed(tmp_path, take):
    save(tmp_path / "one" / "a.png", scene(20, 23))
    page = take(tmp_path / "one", PLAIN).page
    png = rw.survey(tmp_path / "one")._stimuli[0].png
    released = b"(Procedure(exposure=0.01, gap=0.0, practice=0, seed=0), ['a.png'])"
    key = f"rankwise-survey:1:{hashlib.sha256(released + png).hexdigest()[:12]}:Ann"
    answers = json.dumps([{"score": 5, "screen": "800x600", "cropped": False}])
    page.evaluate("([key, answers]) => localStorage.setItem(key, answers)", [key, answers])
    start(page, "Ann")
    answer(page, 1)
    assert [row["score"] for row in saved(page, tmp_path / "a.csv")] == ["5", "3"]


def test_the_double_stimulus_form_shows_the_reference_first(tmp_path, take):
    for name, seed in (("originals/a.png", 0), ("versions/q1/a.png", 1), ("versions/q2/a.png", 2)):
        save(tmp_path / name, scene(20, 24, seed=seed))
    page = take(tmp_path / "versions", {**PLAIN, "reference": tmp_path / "originals"}).page
    page.evaluate(
        """() => { window.shown = [];
        new MutationObserver(changes => changes.forEach(change => change.addedNodes
        .forEach(image => shown.push([...pictures].findIndex(one => image.src.endsWith(one.textContent))))))
        .observe(byId("stage"), {childList: true}) }"""
    )
    start(page, "A")
    assert page.inner_text(".grade[value='5']").split() == ["5", "Imperceptible"]
    answer(page, 4)
    rows = saved(page, tmp_path / "a.csv")
    assert page.evaluate("shown") == [n for row in rows for n in (2, int(row["stimulus"][1]) - 1)]
    assert {row["form"] for row in rows} == {"double"}

    save(tmp_path / "versions/q2/a.png", scene(20, 25))
    with pytest.raises(rw.InputError, match="Give them one size"):
        rw.survey(tmp_path / "versions", reference=tmp_path / "originals")
    save(tmp_path / "versions/b.png", scene())
    with pytest.raises(rw.InputError, match=r"no reference for b\.png"):
        rw.survey(tmp_path / "versions", reference=tmp_path / "originals")


def test_the_continuous_scale_is_read_by_ratings(tmp_path, take):
    save(tmp_path / "one" / "a.png", scene())
    visit = take(tmp_path / "one", {**PLAIN, "scale": "0-100"})
    page = visit.page
    start(page, "A")
    page.wait_for_selector("#vote")
    page.keyboard.press("3")
    assert page.is_disabled("#next")
    page.click("#slider")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=Image 2 of 2")
    assert page.is_disabled("#next")
    page.fill("#slider", "3")
    page.click("#next")
    assert [row["score"] for row in saved(page, tmp_path / "a.csv")] == ["50", "3"]
    result = rw.ratings(tmp_path / "a.csv").to_dict()
    assert (result["scale"], result["stimuli"][0]["score"], visit.errors) == ([0, 100], 26.5, [])
