"""What the HTML page shows, in headless Chromium."""

from habits import ask, line_of, program, record
from harness import CUWARDEN, execute, run
from pages import show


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

    page.menu("#usage").select_by_visible_text("Pinned host memory, peak 4.0 KiB")
    assert page.text("#chart text.peak") == "pinned peak 4.0 KiB"


def test_the_users_frame_stands_out_among_a_librarys(page, tmp_path):
    page.open(show(tmp_path, "deep", trace=False)[1])
    assert page.text("#findings .stack .site") == "deep() mine.cu:22"
    assert page.seen("#findings .stack").split("\n")[:2] == [
        "31 library frames",
        "deep() mine.cu:22",
    ]
    page.one("#findings .stack summary").click()
    assert page.seen("#findings .stack").count("some_library.h") == 31

    page.one("#findings summary b").click()
    assert "library" not in page.seen("#findings") and "mine.cu:22" in page.seen("#findings")


def test_two_files_of_one_name_stay_apart(page, tmp_path):
    done, path = show(tmp_path, "namesakes")
    places = ["namesakes() video/util.cu:5", "namesakes() audio/util.cu:5"]
    page.open(path)
    assert page.texts("#moment td:last-child") == page.texts("#findings .place code") == places
    assert set(places) < set(page.texts("#leak-flame .flame div"))
    assert sorted(page.texts("#sites td:last-child")) == sorted(
        f"cudaMemcpy at {p}" for p in places
    )
    text = execute([CUWARDEN, "leaks", done.trace]).stdout
    assert text.count(places[0]) == text.count(places[1]) == 2


def test_a_merged_leak_gives_its_whole_size(page, tmp_path):
    page.open(show(tmp_path, "leaks", trace=False)[1])
    headline = page.text("#findings summary")
    assert "2 blocks (300 bytes) from cudaMalloc were never freed" in headline
    assert "in all 2 processes" in headline and "times" not in headline


def test_a_race_shows_both_sides_on_their_streams(page, tmp_path):
    done, path = show(tmp_path, "race", trace=False)
    first, second = done.findings[0]["sides"]
    page.open(path)
    assert page.texts(".side h4") == [
        f"The first, on {first['stream']}",
        f"The second, on {second['stream']}",
    ]
    assert page.texts(".side p") == [
        "cudaMemsetAsync writes the memory.",
        "cudaMemcpyAsync reads the memory.",
    ]
    lines = [f"race() sights.cpp:{side['site']['line']}" for side in (first, second)]
    assert page.texts(".side .site") == lines and lines[0] != lines[1]
    assert page.box(".side:first-child")["right"] < page.box(".side:last-child")["left"]
    page.resize(400)
    assert page.box(".side:first-child")["bottom"] <= page.box(".side:last-child")["top"]


def test_names_stay_text(page, tmp_path):
    trace = record(tmp_path, "family <img/src=x>", "--device-times").trace
    ask("transfers", trace, "--html", tmp_path / "page.html")
    page.open(tmp_path / "page.html")
    assert len(page.all("#process option")) == 2
    assert "NVTX level 1" in page.text("#lanes") and "on the device" in page.text("#lanes .hint")
    page.hover(page.point("#lanes .bar:nth-of-type(3)"))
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
