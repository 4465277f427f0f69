"""The built site, served on loopback, and browsers to open it."""

import shutil
from urllib.parse import urlsplit

import pytest

from tests.manual.hosting import SITE, hosted


@pytest.fixture(scope="module")
def site():
    if not (SITE / "playground" / "built" / "catalogue.json").exists():
        pytest.skip("needs the site: uv run --group site python docs/build.py")
    with hosted() as server:
        yield server


@pytest.fixture(scope="module")
def driver():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(driver):
    path = shutil.which("chromium") or pytest.skip("needs Chromium on PATH")
    browser = driver.chromium.launch(executable_path=path)
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def new_tab(site, chromium):
    """Each tab lists in `.faults` its script errors, failed requests and requests to elsewhere."""

    def opened(width=1280, height=720):
        tab = chromium.new_page(viewport={"width": width, "height": height})
        tab.set_default_timeout(120_000)
        tab.faults = []

        def note(request):
            is_local = urlsplit(request.url).scheme in ("data", "blob")
            if not is_local and not request.url.startswith(site.address):
                tab.faults.append(request.url[:200])

        tab.on("request", note)
        tab.on("response", lambda answer: answer.status < 400 or tab.faults.append(answer.url))
        tab.on("pageerror", tab.faults.append)
        return tab

    return opened
