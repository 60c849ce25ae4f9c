import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    """The system's Chromium if there is one, else that of `playwright install chromium`."""
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = playwright.chromium.launch(executable_path=found)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """Opens a file offline, and fails the test if it asks the network or logs anything."""
    context = browser.new_context(offline=True)
    faults = []
    context.on(
        "request", lambda one: one.url.startswith(("file:", "data:")) or faults.append(one.url)
    )
    context.on("console", lambda message: faults.append(message.text))
    context.on("weberror", lambda error: faults.append(str(error.error)))

    def opened(path, width=1360):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert faults == []
