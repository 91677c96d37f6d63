"""LD_PRELOAD with no `cuwarden run` around it."""

import shutil

import pytest
from preloaded import alone, program, rules
from harness import PRELOAD


@pytest.mark.parametrize(
    "habit, options, expected, status",
    [
        ("correct", "exit_code=9", [], 0),
        ("leak", "", ["leak"], 0),
        ("leak", "exit_code=9", ["leak"], 9),
        ("leak", "exit_code=9 severity=leak=warning", ["leak"], 0),
        ("overrun", "exit_code=9", ["out-of-bounds"], 9),
    ],
)
def test_findings_go_to_stderr_and_may_set_the_status(habit, options, expected, status):
    done = alone([program("habits.c"), habit], options=options)
    assert (rules(done), done.returncode) == (expected, status)
    assert habit != "overrun" or done.stdout.startswith("status 1")


@pytest.mark.parametrize(
    "options, cause",
    [
        ("exitcode=9", "there is no option 'exitcode'"),
        ("suppressions=/nonexistent/file", "/nonexistent/file"),
    ],
)
def test_a_wrong_option_is_named_and_the_checks_go_on(options, cause):
    done = alone([program("habits.c"), "leak"], options=options)
    assert cause in done.stderr
    assert (rules(done), done.returncode) == (["leak"], 0)


def test_without_its_core_it_says_so_and_forwards(tmp_path):
    done = alone([program("habits.c"), "overrun"], preload=[shutil.copy(PRELOAD, tmp_path)])
    assert done.stderr.count("nothing is checked") == 1
    assert done.returncode == 0 and done.stdout.startswith("status 1")


def test_a_program_without_cuda_loads_nothing_more():
    done = alone(["cat", "/proc/self/maps"])
    assert "libcuwarden.so" in done.stdout and "libcuwarden-" not in done.stdout
    assert done.stderr == ""


def test_no_library_is_taken_from_the_programs_folder(tmp_path):
    for name in "libunwind.so.8", "libdw.so.1":
        (tmp_path / name).write_text("the program's own, and not for cuwarden")
    done = alone([program("habits.c"), "overrun"], cwd=tmp_path)
    assert rules(done) == ["out-of-bounds"] and "habits.c:" in done.stderr, done.stderr
