"""The report and the survey in a second engine."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import rankwise as rw
from rankwise.reports.html import page
from rankwise.reports.labels import escape_controls
from tests.browser import downloads, firefox  # noqa: F401
from tests.dataset.readers.images.samples import save, scene
from tests.reports.views import HOSTILE, NINE, full_view

# ruff: noqa: F811


def shown(driver, selector):
    def visible(_):
        return next(
            (one for one in driver.find_elements(By.CSS_SELECTOR, selector) if one.is_displayed()), None
        )

    return WebDriverWait(driver, 20, poll_frequency=0.02).until(visible)


def open_report(driver, path, view):
    path.write_text(page(view), encoding="utf-8")
    driver.get(path.as_uri())


def test_a_report_fits_a_narrow_window_and_its_slider_cuts(firefox, tmp_path):
    open_report(firefox, tmp_path / "report.html", full_view(NINE))
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert len(firefox.find_elements(By.CSS_SELECTOR, ".rw-classes li")) == 5
    shown(firefox, ".rw-dendrogram input").send_keys(Keys.HOME)
    assert len(firefox.find_elements(By.CSS_SELECTOR, ".rw-classes li")) == 1


def test_hostile_names_show_as_text(firefox, tmp_path):
    open_report(firefox, tmp_path / "report.html", full_view(HOSTILE))
    text = firefox.find_element(By.CSS_SELECTOR, ".rw-data").get_property("textContent")
    assert [name for name in HOSTILE if escape_controls(name) not in text] == []
    assert len(firefox.find_elements(By.TAG_NAME, "script")) == 1


@pytest.mark.parametrize("scale", ["1-5", "0-100"])
def test_a_survey_with_a_reload_and_an_undo_is_saved(firefox, tmp_path, downloads, scale):
    def grade(score):
        if scale == "1-5":
            shown(firefox, f".grade[value='{score}']").click()
        else:
            shown(firefox, "#slider").send_keys(Keys.HOME, *[Keys.RIGHT] * score)
            shown(firefox, "#next").click()

    image = tmp_path / "images" / "a.png"
    save(image, scene())
    settings = {"exposure": 0.01, "gap": 0, "practice": 0, "scale": scale, "reference": image}
    rw.survey(image.parent, html=tmp_path / "survey.html", **settings)
    firefox.get((tmp_path / "survey.html").as_uri())
    shown(firefox, "#observer").send_keys(scale, Keys.ENTER)
    shown(firefox, "#continue").click()
    grade(4)
    firefox.refresh()
    shown(firefox, "#continue").click()
    grade(1)
    shown(firefox, "#done .undo").click()
    shown(firefox, "#continue").click()
    grade(2)
    shown(firefox, "#save").click()
    pattern = f"ratings-{scale.replace('-', '_')}-*.csv"
    (saved,) = WebDriverWait(firefox, 20, 0.05).until(
        lambda _: [one for one in downloads.glob(pattern) if one.stat().st_size]
    )
    result = rw.ratings(saved)
    assert (result.stimuli[0].score, result.settings["scale"]) == (3, scale)
