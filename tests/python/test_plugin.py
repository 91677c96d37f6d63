"""`pytest --cuwarden` and `import cuwarden`, from the source tree and with the built command."""

import os
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, CUWARDEN, ON_STAND_IN, PRELOAD, ROOT, TESTS, execute
from likeness import like_pytorch

ENVIRONMENT = {
    "PATH": f"{BUILD}:{os.environ['PATH']}",
    "PYTHONPATH": ROOT / "python",
    "PYTHONDONTWRITEBYTECODE": 1,
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
}
PYTEST = [sys.executable, "-m", "pytest", "-p", "pytest_cuwarden", "--junit-xml=results.xml"]
CHECKED = ["--cuwarden", "--cuwarden-flags=--no-gpu"]


def make_project(folder):
    shutil.copy(TESTS / "python/suite/mistakes.py", folder)
    shutil.copy(TESTS / "annotations/scripts/driver.py", folder)
    (folder / "pytest.ini").write_text("[pytest]\npython_files = mistakes.py test_*.py\n")
    return folder


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path)


def run_pytest(folder, *words, prefix=(), env=None):
    """The process, and {test: (outcome, text)}."""
    results, cases = folder / "results.xml", {}
    results.unlink(missing_ok=True)
    done = execute([*prefix, *PYTEST, *words], cwd=folder, env={**ENVIRONMENT, **(env or {})})
    for case in ElementTree.parse(results).iter("testcase") if results.exists() else []:
        # A test that fails and then errs is listed twice.
        outcome = cases.get(case.get("name"), [""])[0] + "".join(part.tag for part in case)
        cases[case.get("name")] = outcome, "".join(case.itertext())
    return done, cases


def assert_outcomes_follow_names(cases, count=21):
    outcomes = {"passes": "", "fails": "failure", "errs": "error"}
    assert len(cases) == count
    assert {name: outcome for name, (outcome, _) in cases.items()} == {
        name: outcomes[re.search("passes|fails|errs", name)[0]] for name in cases
    }


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("project"))
    return *run_pytest(folder, *CHECKED), folder


def test_only_the_tests_with_findings_fail(session):
    done, cases, folder = session
    assert_outcomes_follow_names(cases)
    assert done.returncode == 1 and not list(folder.glob("cuwarden-trace*"))


@pytest.mark.parametrize(
    "test, words",
    [
        ("test_fails_by_overflow", "writes 1 byte past .* test_fails_by_overflow mistakes.py:"),
        ("test_sizes[fails_again]", "out-of-bounds.* repeats an earlier finding"),
        ("test_fails_by_both", "its own assertion.* writes 4 bytes past"),
        ("test_fails_by_its_fixture", "writes 6 bytes past .* overflowed mistakes.py:"),
        ("test_fails_by_a_child", "writes 8 bytes past"),
        ("test_fails_by_an_inner_scope", 'ScopeViolation.* the scope "inner" must not allocate'),
        ("test_errs_by_leaking", r"must not leak.* \(73 bytes\)"),
        ("test_errs_in_teardown", "double-free.* CUDA returned CUDA_ERROR_INVALID_VALUE"),
        ("test_errs_by_earning_nothing", "expects out-of-bounds, and earned none"),
    ],
)
def test_a_test_shows_its_own_finding(session, test, words):
    _, text = session[1][test]
    assert re.search(words, text, re.S) and text.count("cuwarden: error:") == 1, text


def test_the_captured_output_does_not_repeat_it(session):
    assert "Captured stderr" not in session[0].stdout


def test_workers_do_not_blame_each_other(project):
    pytest.importorskip("xdist")
    _, cases = run_pytest(project, *CHECKED, "-p", "xdist.plugin", "-n2")
    assert_outcomes_follow_names(cases)


def test_inside_a_run_that_has_begun(project):
    run = [CUWARDEN, "run", "--no-gpu", "--no-trace", "--"]
    words = ["--cuwarden", "--cuwarden-flags=--strict", "-k", "child or with_fixtures"]
    done, cases = run_pytest(project, *words, prefix=run)
    assert [outcome for outcome, _ in cases.values()] == ["", "failure", "failure"]
    assert "these have no effect: --strict" in done.stdout


def test_nothing_changes_without_the_flag(project):
    done, _ = run_pytest(project, "--strict-markers", "-k", "not both", env=ON_STAND_IN)
    assert done.returncode == 0 and "19 passed" in done.stdout, done.stdout


def test_a_listing_is_no_run(project):
    done, _ = run_pytest(project, "--cuwarden", "--markers")
    assert (done.returncode, done.stderr) == (0, "") and "mark.cuwarden(" in done.stdout


def test_a_baseline_is_honoured(project):
    def with_flags(flags, tests):
        return run_pytest(project, *CHECKED, f"--cuwarden-flags={flags}", "-k", tests)

    known = "by_overflow or leaking"
    assert with_flags("--write-baseline 'known ones.json'", known)[0].returncode == 0
    assert with_flags("--baseline 'known ones.json'", known)[0].returncode == 0
    done, _ = with_flags("--baseline 'known ones.json'", f"{known} or in_teardown")
    assert done.returncode == 1 and "3 passed, 18 deselected, 1 error" in done.stdout


@pytest.mark.parametrize(
    "flags, outcome",
    [
        ("--severity out-of-bounds=warning", ""),
        ("--severity out-of-bounds=warning --fail-on warning", "failure"),
        ("--suppressions known.txt", ""),
        ("--quiet -o trace", "failure"),
    ],
)
def test_the_policy_is_the_runs(project, flags, outcome):
    (project / "known.txt").write_text("out-of-bounds:fill_new_block\n")
    done, cases = run_pytest(project, *CHECKED, f"--cuwarden-flags={flags}", "-k", "by_overflow")
    assert (done.returncode, cases["test_fails_by_overflow"][0]) == (bool(outcome), outcome)
    assert (project / "trace/ctf").exists() == ("-o trace" in flags)


def test_leaks_can_be_left_to_the_exit(project):
    # A stale word in the interpreter's heap can leave the block reachable, and so only a warning.
    flags = ["--cuwarden", "--cuwarden-flags=--no-gpu --severity leak=error"]
    done, cases = run_pytest(project, *flags, "-o", "cuwarden_leaks=false", "-k", "leaking")
    assert cases["test_errs_by_leaking"][0] == ""
    assert done.returncode == 1 and "cuwarden: error: leak" in done.stderr


def test_the_copied_files_work_beside_it(tmp_path):
    shutil.copytree(ROOT / "examples/pytest", tmp_path, dirs_exist_ok=True)
    done, cases = run_pytest(tmp_path, *CHECKED)
    assert "3 passed, 1 error" in done.stdout and "must not leak" in cases["test_leaks"][1]
    assert run_pytest(tmp_path, env=ON_STAND_IN)[0].returncode == 0


def test_a_held_finding_fails_a_test_only_once_it_stands(tmp_path):
    like_pytorch(tmp_path)
    shutil.copy(TESTS / "annotations/scripts/cached_jobs.py", tmp_path)
    shutil.copy(TESTS / "python/suite/tensors.py", tmp_path)
    flags = "--cuwarden-flags=--tensors --fail-on warning"
    done, cases = run_pytest(tmp_path, *CHECKED, flags, "tensors.py")
    assert_outcomes_follow_names(cases, 9)
    assert "1 error, 1 warning" in done.stderr


def test_a_test_that_skips_need_not_earn_what_it_expects(project):
    (project / "test_it.py").write_text(
        "import mistakes, pytest\n"
        "@pytest.mark.cuwarden(expect='double-free')\n"
        "def test_skips(): mistakes.Buffer(); pytest.skip()\n"
    )
    done, cases = run_pytest(project, *CHECKED, "test_it.py")
    assert (done.returncode, cases["test_skips"][0]) == (0, "skipped")


def test_flags_alone_are_not_taken_for_a_check(project):
    done, _ = run_pytest(project, CHECKED[1], "-k", "with_fixtures", env=ON_STAND_IN)
    assert done.returncode == 0 and "without --cuwarden checks nothing" in done.stdout


def test_an_expectation_without_cuda_and_a_misspelt_mark(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "@pytest.mark.cuwarden(expect='double-free')\ndef test_idle(): pass\n"
        "@pytest.mark.cuwarden(leak=False)\ndef test_misspelt(): pass\n"
    )
    _, cases = run_pytest(tmp_path, *CHECKED)
    assert "never initialised CUDA" in cases["test_idle"][1]
    assert "takes only expect= and leaks=" in cases["test_misspelt"][1]


@pytest.mark.parametrize(
    "flags, env, words",
    [
        ("--no-such-flag", {}, "--no-such-flag"),
        ("'open", {}, "No closing quotation"),
        ("", {"PATH": "/nowhere"}, "not on the PATH"),
        ("", {"LD_PRELOAD": PRELOAD}, "not only LD_PRELOAD"),
    ],
)
def test_it_says_why_it_cannot_start(project, flags, env, words):
    done, cases = run_pytest(project, "--cuwarden", f"--cuwarden-flags={flags}", env=env)
    assert done.returncode in (4, 125) and words in done.stderr and not cases


def test_a_program_that_embeds_pytest_is_not_run_twice(project):
    code = "import pytest; print('began'); pytest.main(['-p', 'pytest_cuwarden', '--cuwarden'])"
    done = execute([sys.executable, "-c", code], cwd=project, env=ENVIRONMENT)
    assert done.stdout == "began\n" and "start that program with `cuwarden run --`" in done.stderr


def test_scopes_in_a_script(project):
    (project / "script.py").write_text(
        "import cuwarden, mistakes\n"
        "@cuwarden.scope('step', cuwarden.NO_ALLOCATIONS)\ndef step(work): work()\n"
        "step(int)\n"
        "with cuwarden.scope('on purpose', expect='out-of-bounds'): mistakes.fill_new_block(65)\n"
        "try: step(mistakes.Buffer)\n"
        "except cuwarden.ScopeViolation as error: print(error)\n"
        "print(cuwarden.active)\n"
    )
    script = [sys.executable, project / "script.py"]
    done = execute([CUWARDEN, "run", "--no-gpu", "--no-trace", "--", *script], env=ENVIRONMENT)
    assert re.fullmatch("step breaks .*\nTrue\n", done.stdout) and "1 error," in done.stderr
    assert execute(script, env={**ENVIRONMENT, **ON_STAND_IN}).stdout == "False\n"


@pytest.mark.parametrize("work, violates", [("mistakes.Buffer()", True), ("1", False)])
@pytest.mark.parametrize(
    "definition, use",
    [("async def step(): return", "asyncio.run(step())"), ("def step(): yield", "list(step())")],
)
def test_a_decorator_covers_a_body_that_runs_later(project, definition, use, work, violates):
    (project / "script.py").write_text(
        "import asyncio, cuwarden, mistakes\nmistakes.Buffer()\n"
        f"@cuwarden.scope('step', cuwarden.NO_ALLOCATIONS)\n{definition} bool({work})\n"
        f"assert {use}\n"
    )
    script = [sys.executable, project / "script.py"]
    done = execute([CUWARDEN, "run", "--no-gpu", "--no-trace", "--", *script], env=ENVIRONMENT)
    assert (done.returncode, "ScopeViolation" in done.stderr) == (violates, violates)
