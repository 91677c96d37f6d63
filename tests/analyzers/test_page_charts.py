"""The page's charts and tables: honest when zoomed, and usable without a wide window or a mouse."""

import re
import shlex

import pytest
from habits import MIB, ask
from harness import CUWARDEN, execute
from pages import show
from selenium.webdriver.common.keys import Keys

CHART, LANES = "#chart .overlay", "#lanes .overlay"


@pytest.fixture(scope="module")
def spike(tmp_path_factory):
    return show(tmp_path_factory.mktemp("it's a $(spike)"), "spike")


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return show(tmp_path_factory.mktemp("phases"), "phases")


def live(page):
    """The time and the words of "Live at"."""
    seconds, level = re.match(r"Live at ([\d.]+) s: (.*)", page.text("#moment h3")).groups()
    return float(seconds), level


def span(page):
    return page.browser.execute_script("return [view.from, view.until]")


def last_phase(page, phases):
    """The point in the middle of the time in which 8 MiB were live."""
    history = ask("leaks", phases[0].trace)["memory"][0]["usage"][0]["history"]
    seconds = next(sample["seconds"] for sample in history if sample["bytes"] == 8 * MIB) + 0.1
    start, end = span(page)
    return page.point(CHART, (seconds - start) / (end - start))


def column(page, heading):
    return page.texts(f"#sites td[data-heading='{heading}']")


def test_a_brief_block_is_drawn_as_long_as_it_lived(page, spike):
    done, path = spike
    page.open(path)
    page.click(page.point(CHART, 0.9))
    assert "541" not in live(page)[1]
    dot = page.box("#chart circle.peak")
    page.click({**page.point(CHART), "x": dot["x"] + dot["width"] / 2 + 1})
    seconds, level = live(page)
    assert level == "541.0 MiB, the peak"

    around = f"--from={seconds - 0.02:.9f}", f"--until={seconds + 0.2:.9f}"
    history = ask("leaks", done.trace, *around)["memory"][0]["usage"][0]["history"]
    born, after = next(pair for pair in zip(history, history[1:]) if pair[0]["bytes"] == 541 * MIB)
    died = after.get("merged", {}).get("from_seconds", after["seconds"])
    assert born["seconds"] <= seconds < died
    while span(page)[1] - span(page)[0] > 30 * (died - born["seconds"]):
        page.one("#memory .zoom-in").click()
    start, end = span(page)
    for time in born["seconds"], died:
        sides = []
        for across in -4, 4:
            page.click(page.point(CHART, (time - start) / (end - start), across))
            sides.append("541" in live(page)[1])
        assert sides == [time == died, time != died]


def test_merged_changes_show_as_merged_and_the_command_shows_them(page, spike, tmp_path):
    page.open(spike[1])
    page.drag(page.point(CHART, 0.65), page.point(CHART, 0.85))
    assert page.all("#chart .merged") and "Some changes are merged" in page.seen("#merged")
    page.one("#chart").send_keys(Keys.HOME)
    for _ in range(200):
        if live(page)[1] == "between 200.0 MiB and 201.0 MiB":
            break
        page.press(Keys.RIGHT)
    assert "This page has merged" in page.seen("#moment")

    name, *words = shlex.split(page.text("#moment .command"))
    assert name == "cuwarden" and execute([CUWARDEN, *words], cwd=tmp_path).returncode == 0
    page.open(tmp_path / "closer.html")
    assert not page.all("#chart .merged") and not page.seen("#merged")
    page.click(page.point(CHART))
    assert live(page)[1][:9] in ("200.0 MiB", "201.0 MiB")


def test_live_at_gives_the_time_that_was_clicked(page, phases):
    page.open(phases[1])
    for zooms in 0, 8:
        page.one("#chart").send_keys("+" * zooms)
        start, end = span(page)
        pixel = (end - start) / page.box(CHART)["width"]
        times = []
        for across in 0, 2:
            page.click(page.point(CHART, 0.45, across))
            times.append(live(page)[0])
        assert abs(times[0] - (start + 0.45 * (end - start))) < 2 * pixel and times[0] < times[1]


def test_transfers_have_totals_and_can_be_sorted(page, phases):
    page.open(phases[1])
    assert page.texts("#totals td[data-heading=Copies]") == ["53", "1", "54"]
    assert page.texts("#totals td[data-heading=Size]") == ["3.5 KiB", "32.0 MiB", "32.0 MiB"]
    assert page.text("#sites [aria-sort=descending]") == "In calls"
    page.one("#sites th button").click()
    assert column(page, "Copies") == ["50", "3", "1"]
    page.press(Keys.ENTER)
    assert column(page, "Copies") == ["1", "3", "50"]
    page.press(Keys.TAB, Keys.ENTER)
    assert column(page, "Size") == ["32.0 MiB", "3.0 KiB", "500 bytes"]


def test_transfers_follow_the_zoom(page, phases):
    page.open(phases[1])
    bars = page.all("#lanes .bar")
    download = f"#lanes .bar:nth-of-type({len(bars) - 2})"
    page.drag(page.point(download, 0, -10), page.point(download, 1, 10))
    assert column(page, "Size") == page.texts("#totals td[data-heading=Size]") == ["32.0 MiB"]
    assert not page.all("#copies .command")
    page.one("#transfers .reset").click()
    assert len(column(page, "Size")) == 3


def test_the_zoomed_count_of_many_copies_is_as_near_as_it_says(page, spike):
    page.open(spike[1])
    page.drag(page.point(LANES, 0.7), page.point(LANES, 0.8))
    start, end = span(page)
    answer = ask("transfers", spike[0].trace, f"--from={start:.9f}", f"--until={end:.9f}")
    true = answer["transfers"]["by_site"][0]["count"]
    shown = int(column(page, "Copies")[0].replace(",", ""))
    doubt = re.search(r"Up to (\d+) of these", page.seen("#copies"))
    assert shown - int(doubt[1] if doubt else 0) <= true <= shown < 6000


@pytest.mark.parametrize("width", [320, 500, 630, 800, 910])
def test_a_narrow_window_scrolls_only_downwards(page, phases, width):
    page.resize(width)
    page.open(phases[1])
    for box in "html", "#sites .scroll", "#totals .scroll", "#chart", "#lanes":
        assert page.one(box).get_property("scrollWidth") <= page.one(box).get_property(
            "clientWidth"
        )
    assert page.box("#sites td:last-child")["width"] > 200
    assert page.box(CHART)["width"] > width / 2


def test_a_resize_keeps_the_moment_and_the_zoom(page, phases):
    page.open(phases[1])
    page.drag(page.point(CHART, 0.05), page.point(CHART, 0.99))
    page.click(last_phase(page, phases))
    before, (seconds, level), width = span(page), live(page), page.box(CHART)["width"]
    page.resize(400)
    assert page.box(CHART)["width"] < width / 2 and span(page) == before
    assert live(page) == (pytest.approx(seconds, abs=1e-3), level) and level == "8.0 MiB"


def test_a_tooltip_stays_in_the_window(page, phases):
    page.resize(340, 500)
    page.open(phases[1])
    for bar in "#lanes .bar", "#lanes .bar:last-of-type":
        page.hover(page.point(bar, block="end"))
        tip = page.box("#tip")
        assert "host to device" in page.text("#tip") and tip["height"] > 30
        assert 0 <= tip["left"] < tip["right"] <= 340 and 0 <= tip["top"] < tip["bottom"] <= 500


def test_every_chart_can_be_worked_with_the_keys(page, phases):
    page.open(phases[1])

    def tab_to(selector):
        for _ in range(40):
            page.press(Keys.TAB)
            if page.all(f"{selector}:focus"):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#chart")
    whole = span(page)
    page.press(Keys.RIGHT)
    assert live(page)[1] == "8.0 MiB"
    page.press("+", "+", Keys.LEFT, Keys.LEFT)
    assert live(page)[1] == "32.0 MiB" and span(page)[0] <= live(page)[0] < span(page)[1] < whole[1]
    page.press("0")
    assert span(page) == whole

    tab_to("#peak-flame .scroll")
    page.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert page.text("#peak-flame .hint").startswith("8.0 MiB: phases")
    assert page.box("#peak-flame .chosen")["width"] == page.box("#peak-flame .flame")["width"]

    tab_to("#lanes")
    page.press(Keys.DOWN, Keys.RIGHT * 50)
    assert page.text("#bar").startswith("device to host") and "32.0 MiB" in page.text("#bar")
    page.press("+")
    assert column(page, "Size") == ["32.0 MiB"]


def test_every_chart_can_be_worked_with_a_finger(page, phases):
    page.resize(400, 600)
    page.open(phases[1])
    whole = span(page)
    page.touch(last_phase(page, phases))
    assert live(page)[1] == "8.0 MiB" and not page.one("#tip").is_displayed()
    page.touch(page.point("#lanes .bar:last-of-type", across=-5))
    assert "1.0 KiB" in page.text("#bar")
    page.touch(page.point("#peak-flame .flame div:last-child"))
    assert "cudaMalloc" in page.text("#peak-flame .hint")

    start, top = page.point(CHART), page.box(CHART)["top"]
    page.touch(*({**start, "y": start["y"] - up} for up in (0, 30, 60, 90)))
    assert page.box(CHART)["top"] < top and span(page) == whole
    page.open(phases[1])
    page.touch(*(page.point(CHART, part) for part in (0.2, 0.4, 0.6)))
    assert span(page) == pytest.approx([0.2 * whole[1], 0.6 * whole[1]], rel=0.05)
