"""Opens a page in headless Chromium. A test module imports `browser` and `open_page`, and uses the latter.

For Firefox it imports `downloads` and `firefox`, a Selenium driver: Playwright fails on Debian's build.
"""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")

# Beyond the updates and telemetry that geckodriver turns off itself.
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def find_chromium():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@dataclass
class Visit:
    page: Page
    errors: list[str] = field(default_factory=list)
    """Console errors, uncaught exceptions and dialogs."""
    requests: list[str] = field(default_factory=list)
    """Every address asked for, but the page's own and those that hold their data."""


def visit(browser, path, width=1200, height=900, **options):
    """`options` are those of Playwright's `new_page`, such as `java_script_enabled` or `color_scheme`."""
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    seen, address = Visit(page), Path(path).resolve().as_uri()

    def on_console(message):
        if message.type == "error":
            seen.errors.append(message.text)

    def on_dialog(dialog):
        seen.errors.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def on_request(request):
        if request.url != address and not request.url.startswith(("data:", "blob:")):
            seen.requests.append(request.url)

    page.on("console", on_console)
    page.on("dialog", on_dialog)
    page.on("request", on_request)
    page.on("pageerror", lambda error: seen.errors.append(str(error)))
    page.goto(address)
    return seen


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip(f"no browser on PATH: looked for {', '.join(NAMES)}")
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """`open_page(path, ...)` gives a `Visit`."""
    yield lambda path, **options: visit(browser, path, **options)
    for context in browser.contexts:
        context.close()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads):
    from selenium import webdriver

    binary, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not (binary and driver):
        pytest.skip("Firefox or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    for argument in ("-headless", "--width=500", "--height=900"):
        options.add_argument(argument)
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    for name, value in (FIREFOX_OFFLINE | saving).items():
        options.set_preference(name, value)
    # With the driver's path given, Selenium neither downloads one nor reports its use.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as launched:
        yield launched
