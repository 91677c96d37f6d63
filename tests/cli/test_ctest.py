"""The real `ctest -T memcheck`, with cuwarden as its checker."""

import re

from harness import BUILD, execute
from jobs import workload

CHECKER = BUILD / "cuwarden-ctest"


def memcheck(folder, options):
    (folder / "CMakeLists.txt").write_text(
        f"""
        cmake_minimum_required(VERSION 3.22)
        project(suite NONE)
        include(CTest)
        add_test(NAME clean COMMAND "{workload()}" calls=10)
        add_test(NAME no_cuda COMMAND echo --tool racecheck)
        add_test(NAME overflows COMMAND "{workload()}" overflow)
        add_test(NAME both COMMAND "{workload()}" overflow leak)
        add_test(NAME leaks COMMAND "{workload()}" leak)
        """
    )
    settings = {"TYPE": "CudaSanitizer", "COMMAND": CHECKER, "COMMAND_OPTIONS": options}
    flags = [f"-DMEMORYCHECK_{name}={value}" for name, value in settings.items()]
    assert execute(["cmake", "-B", "build", *flags], cwd=folder).returncode == 0
    done = execute(["ctest", "-T", "memcheck"], cwd=folder / "build")
    failed = set(re.findall(r"\d+ - (\w+) \(Failed\)", done.stdout))
    results = done.stdout.partition("Memory checking results:")[2]
    return failed, {kind: int(count) for kind, count in re.findall(r"(.+) - (\d+)", results)}


def test_defects_are_counted_and_fail_their_tests(tmp_path):
    failed, defects = memcheck(tmp_path, "--no-gpu --tool memcheck --leak-check full")
    assert failed == {"overflows", "both", "leaks"}
    assert defects == {"Out-of-bounds": 2, "Memory leak": 2}
    assert "workload.cpp:" in (tmp_path / "build/Testing/Temporary/MemoryChecker.3.log").read_text()
    assert not list(tmp_path.rglob("cuwarden-trace*"))


def test_options_of_both_tools_apply(tmp_path):
    failed, defects = memcheck(tmp_path, "--no-gpu --leak-check no --fail-on never")
    assert (failed, defects) == (set(), {"Out-of-bounds": 2})


def test_a_suppressed_finding_is_no_defect(tmp_path):
    (tmp_path / "known").write_text("out-of-bounds:overflow\n")
    failed, defects = memcheck(tmp_path, f"--no-gpu --suppressions {tmp_path}/known")
    assert (failed, defects) == ({"both", "leaks"}, {"Memory leak": 2})


def test_a_crash_is_not_clean(tmp_path):
    log = tmp_path / "log"
    done = execute([CHECKER, "--log-file", log, "--no-gpu", workload(), "leak", "raise=9"])
    assert done.returncode == 137 and "========= Incomplete check\n" in log.read_text()


def test_a_tool_that_cuwarden_lacks_is_refused():
    done = execute([CHECKER, "--tool", "racecheck", "true"])
    assert done.returncode == 125 and "racecheck" in done.stderr
