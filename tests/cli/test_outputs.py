"""No output destroys a file that the user needs."""

import json
import os
import shutil

import pytest
from harness import BUILD, CUWARDEN, execute, run
from jobs import after_mounting, needs_mounts, workload

RUN = [CUWARDEN, "run", "--no-gpu", "--no-trace"]
CTEST = [BUILD / "cuwarden-ctest", "--no-gpu"]
FLAGS = "--json --html --sarif --junit --markdown --write-baseline --write-suppressions --log-file"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, command, **options):
    before = contents(folder)
    done = execute(command, cwd=folder, **options)
    assert done.returncode == 125 and "overwrit" in done.stderr, done.stderr
    assert contents(folder) == before


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    return run(tmp_path_factory.mktemp("traced"), [workload(), "leak"], trace=True).trace


@pytest.mark.parametrize("flag", FLAGS.split())
@pytest.mark.parametrize("target", ["app", "link", "job.sh", "data", "known"])
def test_an_input_of_the_run_is_refused(tmp_path, flag, target):
    shutil.copy(workload(), tmp_path / "app")
    (tmp_path / "link").symlink_to("app")
    for name, text in {"job.sh": "./app", "data": "1", "known": "leak:none"}.items():
        (tmp_path / name).write_text(text)
    words = ["--suppressions=known", flag, target, "sh", "job.sh", "--input=data"]
    assert_refused(tmp_path, [*RUN, *words])


def test_the_programs_stdin_is_refused(tmp_path):
    (tmp_path / "data").write_text("1")
    with (tmp_path / "data").open() as data:
        assert_refused(tmp_path, [*RUN, "--json=data", workload()], stdin=data)


@pytest.mark.parametrize(
    "command", ["report --json", "leaks --csv", "timeline -o", "diff . --json"]
)
@pytest.mark.parametrize(
    "part", ["run.json", "journal/*.jsonl", "ctf/**/metadata", "ctf/**/calls_0"]
)
def test_a_file_of_a_trace_is_refused(traced, command, part):
    assert_refused(traced, [CUWARDEN, *command.split(), next(traced.glob(part)), "."])


def test_a_file_of_the_trace_to_come_is_refused(tmp_path):
    assert_refused(tmp_path, [*RUN, "-o", ".", "--json=run.json", workload()])


def test_a_report_may_lie_beside_a_trace(traced):
    assert execute([CUWARDEN, "report", traced, "--json", traced / "report.json"]).returncode == 1
    assert json.loads((traced / "report.json").read_text())["findings"]


def test_a_replaced_file_keeps_its_links_and_mode(tmp_path, traced):
    for name in ["kept", "twin"]:
        (tmp_path / name).write_text("old " * 100000)
    (tmp_path / "kept").chmod(0o640)
    (tmp_path / "soft").symlink_to("kept")
    os.link(tmp_path / "twin", tmp_path / "hard")
    execute([CUWARDEN, "report", traced, "--json=soft", "--sarif=hard"], cwd=tmp_path)
    assert all(json.loads((tmp_path / name).read_text()) for name in ["kept", "twin"])
    assert (tmp_path / "soft").is_symlink() and (tmp_path / "kept").stat().st_mode & 0o777 == 0o640
    assert len(list(tmp_path.iterdir())) == 4


def test_a_write_that_fails_leaves_the_old_file(tmp_path, traced):
    (tmp_path / "page").write_text("old")
    done = execute(
        ["prlimit", "--fsize=2000", CUWARDEN, "report", traced, "--html=page"], cwd=tmp_path
    )
    assert done.returncode == 125 and contents(tmp_path) == {tmp_path / "page": b"old"}


@needs_mounts
def test_a_full_disk_leaves_the_old_baseline(tmp_path, traced):
    fill = f"mount -t tmpfs -o size=8k none {tmp_path}; cd {tmp_path}; echo old >base; echo >rest"
    script = f'"$0" report {traced} --write-baseline base >/dev/null; echo $?; cat base'
    assert execute([*after_mounting(fill), "sh", "-c", script, CUWARDEN]).stdout == "125\nold\n"


@pytest.mark.parametrize("ending, kept", [("exit=3", True), ("exit=0", False)])
def test_a_program_that_failed_leaves_the_old_baseline(tmp_path, ending, kept):
    (tmp_path / "base").write_text("old")
    execute([*RUN, "--write-baseline=base", workload(), "leak", ending], cwd=tmp_path)
    assert ((tmp_path / "base").read_text() == "old") == kept


@pytest.mark.parametrize("is_summary", [True, False])
def test_githubs_summary_is_added_to(tmp_path, traced, is_summary):
    path = tmp_path / "summary"
    path.write_text("earlier\n")
    env = {"GITHUB_STEP_SUMMARY": path if is_summary else tmp_path / "other"}
    execute([CUWARDEN, "report", traced, "--markdown", path], env)
    assert path.read_text().startswith("earlier\n") == is_summary and "leak" in path.read_text()


@pytest.mark.parametrize("command", ["report", "leaks"])
def test_a_reader_that_has_gone_costs_no_file(tmp_path, traced, command):
    script = "import os, sys, signal; r, w = os.pipe(); os.dup2(w, 1); os.close(r); "
    script += "signal.signal(13, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
    execute(["python3", "-c", script, CUWARDEN, command, traced, "--json", tmp_path / "out"])
    assert json.loads((tmp_path / "out").read_text())["findings"]


@pytest.mark.parametrize("path", [".", "new/"])
def test_a_folder_is_no_log_file(tmp_path, path):
    done = execute([*RUN, "--log-file", path, workload(), "leak"], cwd=tmp_path)
    assert done.returncode == 125 and "directory" in done.stderr and not done.stdout


def test_ctest_touches_only_its_log(tmp_path):
    (tmp_path / "log.json").write_text("mine")
    execute([*CTEST, "--log-file=log", workload(), "leak"], cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "log.json"]
    assert (tmp_path / "log.json").read_text() == "mine"
    assert_refused(tmp_path, [*CTEST, "--log-file=log", "--baseline=log", workload()])


def test_ctest_expands_the_process_id(tmp_path):
    execute([*CTEST, "--log-file=%p", workload(), "leak"], cwd=tmp_path)
    (log,) = tmp_path.iterdir()
    assert log.name.isdigit() and "Memory leak" in log.read_text()


def test_ctest_never_logs_an_earlier_run(tmp_path):
    for program, leaks in [(workload(), True), ("./missing", False)]:
        execute([*CTEST, "--log-file=log", "--json=report", program, "leak"], cwd=tmp_path)
        text = (tmp_path / "log").read_text()
        assert ("Memory leak" in text, "Incomplete check" in text) == (leaks, not leaks)
