"""The page never looks better than the run was."""

import pytest
from habits import ask
from harness import CUWARDEN, compile_program, execute, run
from pages import SOURCE, show


def verdict(page):
    return page.text("#verdict > b"), page.one("#verdict").get_attribute("class")


@pytest.mark.parametrize(
    "sight, flags, title, tone, status, reason",
    [
        ("clean", "", "Passed", "good", 0, ""),
        ("clean", "--budget peak-device=1G", "Passed", "good", 0, "within its budget"),
        ("clean", "--budget peak-device=512M", "Failed", "error", 1, "over its budget of 512.0"),
        ("clean", "--budget peak-device=1 --fail-on never", "Passed, but over", "warning", 0, ""),
        ("exit-3", "", "The program failed", "error", 3, "The program exited with status 3."),
        ("crash", "", "The program failed", "error", 134, "ended by signal 6 (Aborted)."),
        ("leaks", "--error-exitcode 7", "Failed", "error", 7, "1 error"),
        ("leaks", "--fail-on never", "Passed, but with errors", "warning", 0, "1 error"),
        ("leaks", "--severity leak=warning", "Passed, with warnings", "warning", 0, "1 warning"),
        ("leaks", "--severity leak=warning --fail-on warning", "Failed", "error", 1, "1 warning"),
        ("leaks", "--severity leak=off", "Passed, with accepted", "warning", 0, " suppressed"),
        ("no-cuda", "", "Nothing was checked", "error", 125, "No process initialised CUDA"),
        ("no-cuda", "--allow-no-cuda", "Passed, but nothing was checked", "warning", 0, ""),
    ],
)
def test_the_verdict_agrees_with_the_terminal_and_the_status(
    page, tmp_path, sight, flags, title, tone, status, reason
):
    done, path = show(tmp_path, sight, *flags.split(), trace=False)
    page.open(path)
    assert done.status == status and f"exited with status {status}." in page.text("#verdict .hint")
    assert verdict(page)[0].startswith(title) and verdict(page)[1] == tone
    assert reason in page.seen("#verdict") and reason in done.stderr
    assert page.box("#verdict")["bottom"] <= page.box("#tiles")["top"]
    assert bool(page.all(".good")) == (tone == "good")
    assert page.browser.title.startswith(title)


def test_a_crash_names_its_signal_and_rank_and_claims_no_leaks(page, tmp_path):
    for rank, sight in enumerate(["clean", "crash"]):
        command = [CUWARDEN, "run", "--no-gpu", "--no-trace", "-o", tmp_path / "job"]
        command += ["--html", tmp_path / "own.html", "--", compile_program(SOURCE), sight]
        execute(command, env={"RANK": rank, "WORLD_SIZE": 2})
    page.open(tmp_path / "own.rank-0.html")
    assert page.tile("Leaked") == ["0 bytes"]
    page.open(tmp_path / "own.rank-1.html")
    assert page.tile("Leaked") == ["warning", "Not judged"]
    assert page.tile("Device peak")[0].startswith("≥ ")

    done = execute([CUWARDEN, "report", tmp_path / "job", "--html", tmp_path / "job.html"])
    page.open(tmp_path / "job.html")
    assert "Rank 1 was ended by signal 6 (Aborted)." in page.seen("#verdict")
    assert f"cuwarden report exited with status {done.returncode}." in page.seen("#verdict")
    assert page.tile("Leaked") == ["warning", "≥ 0 bytes", "not judged in 1 of 2 processes"]
    assert "the report is incomplete" in page.seen("#findings")
    crashed, other = page.texts("#process option")
    assert crashed.startswith("✖ Rank 1") and "signal 6" in crashed and other.startswith("Rank 0")


def test_a_launchers_failure_names_the_rank(page, tmp_path):
    job = 'RANK=0 "$0" clean; RANK=1 "$0" exit-3'
    command = ["sh", "-c", f"export WORLD_SIZE=2; {job}", compile_program(SOURCE)]
    done = run(tmp_path, command, "--html", tmp_path / "page.html", trace=False)
    page.open(tmp_path / "page.html")
    assert [process["exit_status"] for process in done.report["processes"]] == [0, 3]
    assert "Rank 1 exited with status 3." in page.seen("#verdict")
    failed, other = page.texts("#process option")
    assert failed.startswith("✖ Rank 1") and "status 3" in failed and other.startswith("Rank 0")


@pytest.mark.parametrize("limit, failed", [("512M", True), ("1G", False)])
def test_a_later_page_knows_that_the_run_failed_its_budget(page, tmp_path, limit, failed):
    done, path = show(tmp_path, "clean", f"--budget=peak-device={limit}")
    later = execute([CUWARDEN, "report", done.trace, "--html", path])
    page.open(path)
    assert later.returncode == 0 and ("over its budget of 512" in later.stdout) == failed
    assert ("over its budget of 512" in page.seen("#notices")) == failed
    assert (verdict(page)[1], bool(page.all(".good"))) == (
        "error" if failed else "good",
        not failed,
    )


def test_none_is_said_only_of_what_was_looked_at(page, tmp_path):
    page.open(show(tmp_path, "clean")[1])
    for section in "findings", "transfers", "advice":
        assert "None" in page.seen(f"#{section}")
    page.open(show(tmp_path, "phases", trace=False)[1])
    for section in "memory", "transfers", "advice":
        assert "None" not in page.seen(f"#{section}") and "trace" in page.seen(f"#{section}")


def test_findings_in_a_baseline_are_shown(page, tmp_path):
    show(tmp_path, "leaks", "--write-baseline", tmp_path / "known", trace=False)
    page.open(show(tmp_path, "leaks", "--baseline", tmp_path / "known", trace=False)[1])
    assert verdict(page) == ("Passed, with accepted findings", "warning")
    assert "None." not in page.seen("#findings") and "300 bytes" in page.seen("#baselined")


def test_a_page_of_a_part_says_so(page, tmp_path):
    done, path = show(tmp_path, "phases")
    page.open(path)
    assert not page.one("#filters").is_displayed()
    pid = done.report["processes"][0]["pid"]
    ask("leaks", done.trace, "--from=250ms", "--until=0.5", f"--process={pid}", "--html", path)
    page.open(path)
    assert f"part of the run: process {pid}, from 0.25 s, until 0.5 s." in page.seen("#filters")
    assert "of this part" in page.text("#chart text.peak") and "this part" in page.seen("#copies")
    assert "Judged by the default policy" in page.seen("#verdict") and not page.all(".good")


def test_the_process_that_failed_leads_a_crowd(page, tmp_path):
    done, path = show(tmp_path, "crowd")
    pid = done.report["processes"][done.findings[0]["processes"][0]]["pid"]
    page.open(path)
    labels = page.texts("#process option")
    assert len(labels) == 72 and [label for label in labels if "✖" in label] == [labels[0]]
    assert labels[0] == f"✖ Process {pid} (sights): 1 error, peak 100 bytes"
    assert page.text("#chart text.peak") == "peak 100 bytes"
    assert f"in process {pid} (sights)" in page.text("#findings .place")
    assert " over 71 processes " in page.seen("#advice")
    assert "That is the sum over 71 processes." in done.stderr
    assert "charts of 64 of 72 processes" in page.seen("#notices")

    page.menu("#process").select_by_index(71)
    assert not page.one("#chart").is_displayed() and "no charts" in labels[71]
    assert f"--process {labels[71].split()[1]} " in page.seen("#no-charts")
    page.one("#findings .who button").click()
    assert page.menu("#process").first_selected_option.text == labels[0]
    assert page.one("#chart").is_displayed()


def test_after_back_the_menu_and_the_chart_agree(page, tmp_path):
    page.open(show(tmp_path, "leaks")[1])

    def peaks():
        page.settle()
        chosen = page.menu("#process").first_selected_option.text
        return chosen.split(", ")[-1], page.text("#chart text.peak")

    page.menu("#process").select_by_index(1)
    page.browser.get("about:blank")
    page.browser.back()
    assert peaks() == ("peak 100 bytes",) * 2
    page.browser.refresh()
    assert peaks() == ("peak 100 bytes",) * 2
    page.one("nav a[href='#memory']").click()
    page.menu("#process").select_by_index(0)
    page.browser.back()
    assert peaks() == ("peak 200 bytes",) * 2


def test_several_devices_open_on_the_fullest_and_the_tile_says_that_it_adds(page, tmp_path):
    page.open(show(tmp_path, "devices", env={"CUWARDEN_STANDIN_DEVICES": 2})[1])
    assert page.text("#chart text.peak") == "peak on device 1 300.0 MiB"
    assert page.tile("Device peak") == ["310.0 MiB", "2 devices together"]
    page.menu("#usage").select_by_visible_text("Memory on device 0, peak 10.0 MiB")
    assert page.text("#peak-flame h3") == "The peak on device 0, by stack: 10.0 MiB"
    assert page.text("#moment h3").endswith("10.0 MiB, the peak on device 0")
