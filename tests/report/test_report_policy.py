"""What lets a run pass, applied afterwards by `report`."""

import json

import pytest
from harness import CUWARDEN, execute
from journals import finding, frame, report, write_run


@pytest.fixture
def trace(tmp_path):
    growth = finding("growth", "warning", [frame("step()", "/src/train.cu")])
    write_run(tmp_path / "run", [finding(stack=[frame(), frame("main", "/src/main.cu")]), growth])
    return tmp_path / "run"


@pytest.mark.parametrize(
    "flags, status",
    [
        ("", 1),
        ("--error-exitcode 42", 42),
        ("--fail-on never", 0),
        ("--severity leak=warning", 0),
        ("--severity leak=off --fail-on warning", 1),
        ("--severity leak=off,growth=off --fail-on warning", 0),
        ("--severity leak=off --severity growth=error", 1),
        ("--severity leak=warning --budget leaked=100,peak-device=4K", 0),
        ("--severity leak=warning --budget leaked=99", 1),
        ("--severity leak=off --budget host-to-device-count=1", 1),
        ("--severity leak=off --budget transfer-bytes=1K --fail-on never", 0),
    ],
)
def test_exit_status(trace, flags, status):
    done, parsed = report(trace, *flags.split())
    assert (done.returncode, parsed["passed"]) == (status, status == 0)


@pytest.mark.parametrize(
    "flags",
    [
        "--fail-on sometimes",
        "--error-exitcode 256",
        "--severity leaks=off",
        "--budget peak=1G",
        "--baseline missing.json",
        "--baseline run/run.json",
        "--suppressions run",
        "--sarif missing/out.sarif",
        "--sarif same --junit ./same",
    ],
)
def test_a_wrong_option_gets_one_line(trace, flags):
    done, parsed = report(trace, *flags.split(), cwd=trace.parent)
    assert (done.returncode, parsed, done.stderr.count("\n")) == (125, None, 1)


def test_a_budget_for_tensors_does_not_pass_unmeasured(trace):
    budget = ["--budget", "peak-tensor=1M"]
    done, parsed = report(trace, "--severity", "leak=off", *budget)
    assert (done.returncode, parsed["passed"]) == (125, False)
    assert "peak-tensor was not measured" in done.stderr and "--tensors" in parsed["gaps"][0]
    done = execute([CUWARDEN, "run", "--no-gpu", *budget, "--", "echo", "ran"], cwd=trace.parent)
    assert (done.returncode, done.stdout) == (125, "") and "needs --tensors" in done.stderr


@pytest.mark.parametrize("line", ["leak:load", "leak:^main$", "leak:^io.cu$", "*:/src/app"])
def test_a_suppression_matches_a_function_file_or_library(trace, line):
    (trace / "s").write_text(f"{line}\r\n\r\n double-free : load \r\n")
    done, parsed = report(trace, "--suppressions", trace / "s")
    assert done.returncode == 0
    assert parsed["suppressed"][0]["suppressed_by"] == line
    assert parsed["summary"]["leaked_bytes"] == 0
    assert parsed["notes"] == [f"{trace}/s:3: unused suppression double-free:load"]


@pytest.mark.parametrize("line, status", [("leak:@load", 0), ("leak:@main", 1), ("leak:step", 1)])
def test_a_suppression_can_be_tied_to_the_site(trace, line, status):
    (trace / "s").write_text(line)
    assert report(trace, "--suppressions", trace / "s")[0].returncode == status


def test_a_wrong_suppression_gets_its_file_and_line(trace):
    (trace / "s").write_text("leak:load\nleek:load\n")
    done, _ = report(trace, "--suppressions", trace / "s")
    assert done.returncode == 125 and f"{trace}/s:2: no rule is named 'leek'" in done.stderr


def test_written_suppressions_accept_the_run_and_never_replace_the_file_in_use(trace):
    report(trace, "--write-suppressions", trace / "s")
    done, parsed = report(trace, "--suppressions", trace / "s", "--fail-on", "warning")
    assert (done.returncode, len(parsed["suppressed"]), parsed["notes"]) == (0, 2, [])
    done, _ = report(trace, "--suppressions", trace / "s", "--write-suppressions", trace / "s")
    assert done.returncode == 125 and "leak:@^load()$" in (trace / "s").read_text()


def test_only_the_innermost_frame_gives_a_leak_to_an_owner(trace):
    (trace / "owners").write_text("Our pool:main\n")
    assert report(trace, "--owners", trace / "owners")[0].returncode == 1
    (trace / "owners").write_text("Our pool:load\n")
    done, parsed = report(trace, "--owners", trace / "owners")
    assert done.returncode == 0
    assert parsed["summary"]["libraries"] == [{"name": "Our pool", "bytes": 100, "blocks": 1}]


def test_an_incomplete_run_does_not_replace_a_baseline(tmp_path, trace):
    baseline = tmp_path / "baseline.json"
    assert report(trace, "--write-baseline", baseline)[0].returncode == 0
    write_run(tmp_path / "crashed", ending=None)
    assert report(tmp_path / "crashed", "--write-baseline", baseline)[0].returncode == 125
    assert len(json.loads(baseline.read_text())["baseline"]) == 2


def test_a_baseline_tells_of_what_was_fixed(tmp_path, trace):
    report(trace, "--write-baseline", tmp_path / "b")
    write_run(tmp_path / "fixed")
    done, _ = report(tmp_path / "fixed", "--baseline", tmp_path / "b")
    assert done.returncode == 0 and "2 entries of the baseline did not occur" in done.stderr


def test_a_file_that_cannot_be_finished_fails_the_command(trace):
    done, parsed = report(trace, "--fail-on", "never", "--sarif", "/dev/full")
    assert done.returncode == 125 and "No space left" in done.stderr
    assert parsed["findings"]
