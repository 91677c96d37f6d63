"""Works the HTML page as a reader does: with a mouse, a finger or the keys."""

import os
import shutil
from pathlib import Path

from harness import compile_program, run
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

SOURCE = Path(__file__).with_name("sights.cpp")


def show(folder, sight, *flags, trace=True, **options):
    """Runs sights.cpp, and returns the run and its page."""
    command = [compile_program(SOURCE), *sight.split()]
    done = run(folder, command, "--html", folder / "page.html", *flags, trace=trace, **options)
    return done, folder / "page.html"


def start_browser(profile):
    options = webdriver.ChromeOptions()
    quiet = "gpu quic background-networking component-update sync dev-shm-usage".split()
    flags = ["headless", "window-size=1300,1200", *(f"disable-{what}" for what in quiet)]
    flags += [f"user-data-dir={profile}", "no-proxy-server", "disable-smooth-scrolling"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND"] + ["no-sandbox"] * (os.geteuid() == 0)
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, path):
        self.browser.get("about:blank")
        self.browser.get(path.as_uri())

    def settle(self):
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.settle()

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def seen(self, selector):
        """Only what is neither hidden nor folded away."""
        return self.one(selector).get_property("innerText")

    def tile(self, name):
        (tile,) = [tile for tile in self.all(".tile") if tile.text.startswith(name)]
        return tile.get_attribute("class").split()[1:] + tile.text.split("\n")[1:]

    def menu(self, selector):
        return Select(self.one(selector))

    def box(self, selector):
        """Where it is in the window."""
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.browser.execute_script(script, selector)

    def point(self, selector, part=0.5, across=0, block="center"):
        """Scrolls to it, and gives the point at that part of its width."""
        script = "arguments[0].scrollIntoView({block: arguments[1]})"
        self.browser.execute_script(script, self.one(selector), block)
        self.settle()
        box = self.box(selector)
        return {"x": box["x"] + part * box["width"] + across, "y": box["y"] + box["height"] / 2}

    def mouse(self, kind, point, **more):
        self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **point, **more})

    def hover(self, point):
        self.mouse("mouseMoved", point)

    def drag(self, start, end):
        self.mouse("mousePressed", start, button="left", clickCount=1)
        self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1)

    def click(self, point):
        self.drag(point, point)

    def touch(self, *points):
        kinds = ["touchStart"] + ["touchMove"] * (len(points) - 1)
        for kind, held in [*zip(kinds, ([point] for point in points)), ("touchEnd", [])]:
            event = {"type": kind, "touchPoints": held}
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", event)
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
