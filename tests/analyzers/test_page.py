"""The HTML page, in headless Chromium."""

import os
import shutil

import pytest
from habits import ask, line_of, program, record
from harness import run
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs ChromeDriver")


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, path):
        self.browser.get(path.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return "\n".join(element.get_property("textContent") for element in self.all(selector))

    def pointer_on(self, element, across=0):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return webdriver.ActionChains(self.browser).move_to_element_with_offset(element, across, 0)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    quiet = "gpu quic background-networking component-update sync dev-shm-usage".split()
    flags = ["headless", "window-size=1300,1000", *(f"disable-{what}" for what in quiet)]
    flags += [f"user-data-dir={tmp_path_factory.mktemp('profile')}", "no-proxy-server"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND"] + ["no-sandbox"] * (os.geteuid() == 0)
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser):
    """The page's own policy refuses every request, and a refusal is logged like an error."""
    yield Page(browser)
    assert browser.get_log("browser") == []


def test_findings_come_first_then_the_peak_and_the_leaks(page, tmp_path):
    record(tmp_path, "known", "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert page.text("h2").split("\n") == ["Findings", "Memory over time", "Transfers", "Advice"]
    assert page.text("#findings summary b") == "error: leak\nerror: leak"
    assert page.text("#chart text.peak") == "peak 7.0 MiB"
    assert len(page.all("#chart .layer")) == 3
    assert f"habits.cu:{line_of('large')}" in page.text("#moment")
    assert f"habits.cu:{line_of('large')}" in page.text("#peak-flame")
    assert f"habits.cu:{line_of('kept')}" in page.text("#leak-flame")
    assert f"habits.cu:{line_of('upload')}" in page.text("#copies")
    assert "Mike Bostock" in page.text("#credit")

    Select(page.all("#usage")[0]).select_by_visible_text("Pinned host memory")
    assert page.text("#chart text.peak") == "peak 4.0 KiB"


def test_click_and_zoom_find_a_short_peak(page, tmp_path):
    record(tmp_path, "busy", "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")

    def spike():
        dot, area = page.all("#chart circle.peak")[0].rect, page.all("#chart .overlay")[0].rect
        return round(dot["x"] + dot["width"] / 2 - area["x"] - area["width"] / 2)

    def at(across):
        return page.pointer_on(page.all("#chart .overlay")[0], across)

    at(spike() - 15).click().perform()
    assert page.text("#moment h3").endswith(": 4.0 KiB")
    at(spike()).click().perform()
    assert page.text("#moment h3").startswith("Live at the peak")

    axis, bars = page.text("#lanes .tick"), len(page.all("#lanes .bar"))
    at(spike() - 15).click_and_hold().move_by_offset(30, 0).release().perform()
    assert page.text("#lanes .tick") != axis and 0 < len(page.all("#lanes .bar")) < bars / 2
    assert abs(spike()) < 100 and page.text("#chart text.peak") == "peak 64.0 MiB"
    page.all("#reset")[0].click()
    assert page.text("#lanes .tick") == axis


def test_names_stay_text(page, tmp_path):
    trace = record(tmp_path, "family <img/src=x>", "--device-times").trace
    ask("transfers", trace, "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert len(page.all("#process option")) == 2
    assert "NVTX level 1" in page.text("#lanes") and "on the device" in page.text("#lanes .hint")
    page.pointer_on(page.all("#lanes .bar")[1]).perform()
    assert page.text("#tip").startswith('=step <b>"1"</b>\n</script>\ufffd')
    assert "<img/src=x>" in page.text("#command")
    assert not page.all("img, #tip *") and len(page.all("script")) == 3


def test_a_librarys_memory_is_shown_apart(page, tmp_path):
    (tmp_path / "owners").write_text("Cache:known\n")
    record(tmp_path, "known", "--owners", tmp_path / "owners", "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert page.text("#leak-flame h3") == "Never freed: nothing"
    assert page.text("#library-flame h3").endswith("1.0 MiB") and "[Cache]" in page.text("#moment")


def test_advice_is_shown(page, tmp_path):
    done = record(tmp_path, "unused-block", "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert done.report["advice"][0]["remedy"] in page.text("#advice")
    assert "Save 2.0 MiB" in page.text("#advice")


def test_a_run_without_a_trace_still_has_its_findings(page, tmp_path):
    run(tmp_path, [program(), "known"], "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert len(page.all("#findings details")) == 2 and "No trace" in page.text("#memory")
