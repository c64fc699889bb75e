"""The page, in a real browser, against the real command."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser import browser  # noqa: F401
from tests.commands.judge.test_judge import rows_in
from tests.commands.judge.worlds import texts_of, world

QRELS, RUNS = world()
MARKUP = "<img src=x onerror=alert(1)>"
OF_RUNS = ("texts.jsonl", "--queries", "queries.jsonl", "--run", "first.json", "--run", "second.json")


@pytest.fixture
def folder(tmp_path):
    for name, run in zip(("first", "second"), RUNS.values(), strict=True):
        (tmp_path / f"{name}.json").write_text(json.dumps(run))
    for name, texts in zip(("texts", "queries"), texts_of(QRELS).values(), strict=True):
        lines = (json.dumps({"id": key, "text": f"{text} {MARKUP}"}) for key, text in texts.items())
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    return tmp_path


@contextmanager
def serving(folder, *arguments):
    command = [sys.executable, "-m", "rankwise", "judge", *arguments, "--out", "j.csv", "--json"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield (
                process,
                next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line))),
            )
        finally:
            process.kill()


def opened(browser, address, **options):  # noqa: F811
    page = browser.new_page(**options)
    page.on("dialog", lambda dialog: pytest.fail("a text ran as a script"))
    page.goto(address)
    expect(page.locator("main")).to_be_visible()
    return page


def showing(page):
    return tuple(re.search(r"[qd]\d+", page.inner_text(f"{part} p"))[0] for part in ("#query", "#item"))


def press(page, key):
    with page.expect_response(re.compile("/(grade|undo)")):
        page.keyboard.press(key)
    page.wait_for_function("() => !isBusy")


def grade(page):
    query, item = showing(page)
    press(page, str(QRELS[query][item]))
    return query, item


def test_two_people_grade_to_a_verdict_through_a_reload_and_a_kill(folder, browser):  # noqa: F811
    with serving(folder, *OF_RUNS) as (process, address):
        one = opened(browser, address, viewport={"width": 390, "height": 700})
        other = opened(browser, address)
        other.fill("#name", "second reader")
        other.click("#item")
        assert showing(one) != showing(other)
        assert MARKUP in one.inner_text("#item")
        assert not re.search("first|second|rank", one.inner_text("body"))
        assert one.evaluate("() => [document.body.scrollWidth, document.body.scrollHeight]") == [390, 700]
        pair = showing(one)
        one.reload()
        expect(one.locator("main")).to_be_visible()
        press(one, "?")
        assert [(row["query_id"], row["item_id"], row["grade"]) for row in rows_in(folder / "j.csv")] == [
            (*pair, "?")
        ]
        press(one, "u")
        assert (showing(one), rows_in(folder / "j.csv")) == (pair, [])
        graded = [grade(page) for page in (one, other, one)]
        process.kill()
        process.wait()
        one.keyboard.press("1")
        expect(one.locator("#problem")).to_contain_text("not saved")
    with serving(folder, *OF_RUNS, "--port", address.split(":")[-1].strip("/")) as (process, _):
        graded.append(grade(other))
        other.close()
        while one.locator("main").is_visible():
            graded.append(grade(one))
        expect(one.locator("#verdict")).to_contain_text("Take second.")
        result = json.loads(process.communicate(timeout=30)[0])
    rows = rows_in(folder / "j.csv")
    assert [(row["query_id"], row["item_id"]) for row in rows] == graded
    assert len(set(graded)) == len(graded) == result["n_judged"]
    assert [row["judged_by"] for row in rows].count("second reader") == 2


def test_other_sites_are_refused_and_ctrl_c_reports(folder):
    with (
        serving(folder, *OF_RUNS) as (process, address),
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        sent = {"tab": "t", "pair": client.post("next", json={"tab": "t"}).json()["pair"], "grade": 2}
        assert client.post("grade", json=sent, headers={"Origin": "http://localhost:1"}).status_code == 403
        assert (
            client.post("grade", content=json.dumps(sent), headers={"Content-Type": "text/plain"}).status_code
            == 415
        )
        assert client.post("next", json=sent, headers={"Host": "other.example"}).status_code == 400
        assert client.post("grade", json=sent | {"grade": 4}).status_code == 400
        assert "access-control-allow-origin" not in client.options("grade").headers
        assert "frame-ancestors 'none'" in client.get("").headers["content-security-policy"]
        assert not (folder / "j.csv").exists()
        assert [client.post("grade", json=sent).json()["judged"] for _ in range(2)] == [1, 1]
        process.send_signal(signal.SIGINT)
        assert json.loads(process.communicate(timeout=30)[0])["n_judged"] == 1
    assert len(rows_in(folder / "j.csv")) == 1


def test_images_are_shown_larger_than_their_thumbnails(tmp_path, browser):  # noqa: F811
    rng = np.random.default_rng(0)
    (tmp_path / "photos").mkdir()
    for number in range(14):
        Image.fromarray(rng.integers(256, size=(4, 4, 3), dtype=np.uint8)).resize((400, 400)).save(
            tmp_path / "photos" / f"{number}.png"
        )
    with serving(tmp_path, "photos", "-m", "l1", "-m", "dot", "--budget", "1") as (process, address):
        page = opened(browser, address)
        assert [
            page.locator(f"{part} img").evaluate("img => img.naturalWidth") for part in ("#query", "#item")
        ] == [400, 400]
        page.click("[data-grade='3']")
        assert json.loads(process.communicate(timeout=30)[0])["n_judged"] == 1
