import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def tab(browser):
    """A tab with no network. A script's error, a missing file or a request to any host fails the test."""
    page = browser.new_page(offline=True, viewport={"width": 1440, "height": 900})
    problems = []
    page.on("pageerror", lambda error: problems.append(f"{page.url}: {error}"))
    page.on("requestfailed", lambda request: "ABORTED" in request.failure or problems.append(request.url))
    yield page
    page.close()
    assert problems == []
