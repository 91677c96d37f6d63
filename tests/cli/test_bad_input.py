"""Bad input gets one clear line and its exit status, runs nothing, and loses nothing."""

import re

import pytest
from harness import CUWARDEN, ROOT, execute

TOUCH = ["touch", "ran"]
COMMANDS = re.findall(r"^CW_COMMAND\((\w+),", (ROOT / "src/cli/commands.def").read_text(), re.M)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ([], 125, "no command"),
        (["rnu"], 125, "unknown command rnu"),
        (["./app"], 125, "cuwarden run -- ./app"),
        (["--strict"], 125, "unknown option --strict"),
        (["run"], 125, "no program"),
        (["run", "--"], 125, "no program"),
        (["run", "--stirct", *TOUCH], 125, "--stirct"),
        (["run", "-o"], 125, "-o"),
        (["run", "-o", "", *TOUCH], 125, "-o needs"),
        (["run", "-o", "used", *TOUCH], 125, "never overwritten"),
        (["run", "-o", "used/file", *TOUCH], 125, "never overwritten"),
        (["run", "-o", "used/file/below", *TOUCH], 125, "Not a directory"),
        (["run", "-o", "/proc/trace", *TOUCH], 125, "cannot create the trace folder"),
        (["run", "--json", "missing/report.json", *TOUCH], 125, "missing/report.json"),
        (["run", "--log-file", "missing/log", *TOUCH], 125, "missing/log"),
        (["run", "--suppressions", "missing", *TOUCH], 125, "missing"),
        (["run", "--trace-limit", "lots", *TOUCH], 125, "--trace-limit"),
        (["run", "--trace-limit", "99999999999999999999G", *TOUCH], 125, "--trace-limit"),
        (["run", "--quarantine", "-1", *TOUCH], 125, "quarantine"),
        (["run", "--wait-children", "nan", *TOUCH], 125, "--wait-children"),
        (["run", "--relay", "a b", *TOUCH], 125, "--relay takes"),
        (["run", "--relay", "localhost", "--no-trace", *TOUCH], 125, "contradict"),
        (["run", "--", "./missing"], 127, "./missing: No such file"),
        (["run", "--", "./\033[31m\n"], 127, r"./\x1b[31m\x0a"),
        (["run", "--", "used/file"], 126, "Permission denied"),
        (["run", "-o", "empty", "--", "./used"], 126, "Permission denied"),
        (["doctor", "missing"], 125, "cannot read missing"),
        (["doctor", "used"], 125, "is a folder"),
    ],
)
def test_refusal(tmp_path, words, status, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "used").mkdir()
    (tmp_path / "used/file").write_text("precious")
    before = contents(tmp_path)
    done = execute([CUWARDEN, *words], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert re.fullmatch(r"cuwarden: .*\n", done.stderr) and cause in done.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("options", ["stirct=1", "suppressions=missing", "log_file='open"])
def test_bad_options_in_the_environment_are_refused_before_the_program_starts(tmp_path, options):
    done = execute([CUWARDEN, "run", *TOUCH], cwd=tmp_path, env={"CUWARDEN_OPTIONS": options})
    assert done.returncode == 125 and done.stderr.count("\n") == 1
    assert contents(tmp_path) == {}


def test_version():
    assert re.fullmatch(r"cuwarden \d+\.\d+\.\d+\n", execute([CUWARDEN, "--version"]).stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command):
    assert f"\n  {command} " in execute([CUWARDEN, "--help"]).stdout
    done = execute([CUWARDEN, "help", command], env={"LC_ALL": "C"})
    assert done.returncode == 0 and f"cuwarden {command} [OPTION...]" in done.stdout
