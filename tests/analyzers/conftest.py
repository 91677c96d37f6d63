"""One headless Chromium for all the tests of the HTML page."""

import shutil

import pytest


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not shutil.which("chromedriver"):
        pytest.skip("needs ChromeDriver")
    from pages import start_browser

    with start_browser(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture
def page(browser):
    """The page's own policy refuses every request, and a refusal is logged like an error."""
    from pages import Page

    opened = Page(browser)
    opened.resize(1300)
    yield opened
    assert browser.get_log("browser") == []
