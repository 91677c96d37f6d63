"""<cuwarden/cuwarden.h>, and the examples that use it."""

import sys
from pathlib import Path

import pytest
from harness import ON_STAND_IN, ROOT, compile_program, execute, run

VIOLATION = "scope-violation"
EXAMPLES = ROOT / "examples"


def program():
    return compile_program(Path(__file__).parent / "scopes.cpp")


@pytest.mark.parametrize(
    "scenario, results, rules",
    [
        ("leaks", "1", [VIOLATION]),
        ("leaks_through_a_reset", "1", [VIOLATION]),
        ("frees_too_late", "1", [VIOLATION]),
        ("leaks_nothing", "0", []),
        ("copies", "1", [VIOLATION]),
        ("only_fills", "0", []),
        ("copies_in_a_graph", "01", [VIOLATION]),
        ("allocates_in_a_thread", "01", [VIOLATION]),
        ("allocates_every_time", "111", [VIOLATION]),
        ("earns", "000000", []),
        ("earns_only_inside", "00", ["double-free"]),
        ("earns_another", "1", ["double-free", VIOLATION]),
        ("expects_nonsense", "1", [VIOLATION]),
        ("is_misused", "0", []),
    ],
)
def test_the_program_and_the_report_get_the_verdict(tmp_path, scenario, results, rules):
    done = run(tmp_path, [program(), scenario])
    assert ("".join(done.stdout.split()), done.rules) == (results, rules), done.stderr
    assert done.status == bool(rules)


def test_a_violation_shows_each_offending_call(tmp_path):
    done = run(tmp_path, [program(), "leaks"])
    (finding,) = done.findings
    assert finding["range"] == "checked" and "forget_one" in finding["stack"][1]["function"]
    assert done.stderr.count("forget_two") == 2 and "churn" not in done.stderr


def test_an_unearned_finding_is_placed_where_it_was_expected(tmp_path):
    (finding,) = run(tmp_path, [program(), "expects_nonsense"]).findings
    assert finding["stack"][0]["file"].endswith("scopes.cpp")


def test_what_cannot_be_judged_is_said(tmp_path):
    assert '"left open" was never ended' in run(tmp_path, [program(), "is_misused"]).stderr
    assert "only with --strict" in run(tmp_path, [program(), "earns"]).stderr


def test_a_suppressed_violation_does_not_fail_the_test(tmp_path):
    (tmp_path / "known").write_text("scope-violation:forget_one\n")
    done = run(tmp_path, [program(), "leaks"], f"--suppressions={tmp_path}/known")
    assert (done.status, done.stdout) == (0, "0\n")


def test_nothing_happens_without_cuwarden():
    done = execute([program(), "leaks"], env=ON_STAND_IN)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0\n", "")


@pytest.mark.parametrize(
    "compiler", ["cc -xc -std=c99 -no-pie", "c++ -xc++ -std=c++11 -Wold-style-cast"]
)
def test_the_header_needs_nothing_else(tmp_path, compiler):
    source = '#include <cuwarden/cuwarden.h>\nint main(void) { return !cuwarden_begin("a", 0); }'
    warnings = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror".split()
    command = [*compiler.split(), *warnings, f"-I{ROOT}/include", "-", "-o", tmp_path / "asks"]
    built = execute(command, input=source)
    assert built.returncode == 0, built.stderr
    assert execute([tmp_path / "asks"]).returncode == 1
    assert run(tmp_path, [tmp_path / "asks"], "--allow-no-cuda").status == 0


def test_the_googletest_example(tmp_path):
    tests = compile_program(EXAMPLES / "googletest/buffer_test.cpp", "-lgtest")
    done = run(tmp_path, [tests])
    assert "[  PASSED  ] 3 tests" in done.stdout
    assert "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Buffer.Leaks" in done.stdout
    assert [finding["range"] for finding in done.findings] == ["Buffer.Leaks"]
    assert execute([tests], env=ON_STAND_IN).returncode == 0


def test_the_pytest_example(tmp_path):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "pytest"]
    done = run(tmp_path, command)
    assert "3 passed, 1 error" in done.stdout and "teardown of test_leaks" in done.stdout
    (finding,) = done.findings
    assert finding["range"].endswith("::test_leaks")
    assert [frame["function"] for frame in finding["stack"][:2]] == ["allocate", "test_leaks"]
    assert execute(command, env=ON_STAND_IN).returncode == 0
