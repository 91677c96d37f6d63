"""A team's path from old leaks to a gate, with real programs."""

import json
import re
from pathlib import Path

import pytest
from harness import CUDA, CUWARDEN, execute, run
from journals import report

SOURCE = Path(__file__).with_name("team.cpp").read_text()
MOVED = SOURCE.replace("// MOVE", "\n\n\n")
NEW_LEAK = "void *scratch = take(4096); upload(scratch);"


def build(folder, source, *flags):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / "app.cpp").write_text(source)
    libraries = [f"-I{CUDA}/include", f"-L{CUDA}/lib64", "-lcudart"]
    built = execute(["c++", "-g", *flags, "app.cpp", *libraries, "-o", "app"], cwd=folder)
    assert built.returncode == 0, built.stderr


def check(folder, *flags, **options):
    return run(folder, ["./app"], *flags, cwd=folder, **options)


def fingerprints(path):
    results = json.loads(path.read_text())["runs"][0]["results"]
    return sorted(result["partialFingerprints"]["cuwarden/v1"] for result in results)


def test_only_a_new_leak_fails_and_is_annotated(tmp_path):
    build(tmp_path, SOURCE)
    first = check(tmp_path, "--sarif", "first.sarif")
    assert (first.status, first.rules) == (1, ["leak", "leak"])
    assert len(set(re.findall(r"Error: .*, under main app.cpp:\d+", first.stderr))) == 2

    assert report(first.trace, "--write-baseline", tmp_path / "known.json")[0].returncode == 0
    gate = ["--baseline", "known.json", "--github", "--sarif", "gate.sarif"]
    assert check(tmp_path, *gate).status == 0

    build(tmp_path, MOVED, "-O2")
    moved = check(tmp_path, *gate)
    assert (moved.status, moved.summary["baselined"]) == (0, 2)
    check(tmp_path, "--sarif", "moved.sarif")
    assert len(set(fingerprints(tmp_path / "moved.sarif"))) == 2
    assert fingerprints(tmp_path / "moved.sarif") == fingerprints(tmp_path / "first.sarif")

    # The new leak has the size, the function and the caller of the old ones, and lies between them.
    source = MOVED.replace("// NEW", NEW_LEAK)
    build(tmp_path, source)
    new = check(tmp_path, *gate)
    assert (new.status, new.rules) == (1, ["leak"])
    assert "scratch" in source.splitlines()[new.findings[0]["stack"][1]["line"] - 1]
    assert re.findall(r"^::error file=(.*?),", new.stderr, re.M) == ["app.cpp"]
    assert len(fingerprints(tmp_path / "gate.sarif")) == 1


@pytest.mark.parametrize("flags", [["--suppressions", "s"], ["--severity", "leak=off"]])
def test_what_run_is_told_to_accept_is_never_printed_and_stays_accepted(tmp_path, flags):
    build(tmp_path, SOURCE)
    (tmp_path / "s").write_text("leak:take\n")
    done = check(tmp_path, *flags)
    assert (done.status, done.summary["suppressed"]) == (0, 2)
    assert "error:" not in done.stderr
    assert report(done.trace)[0].returncode == 0


def test_run_shows_each_finding_once_even_if_the_programs_stderr_is_captured(tmp_path):
    build(tmp_path, SOURCE)
    for command in ["./app"], ["sh", "-c", "./app 2>captured"]:
        assert run(tmp_path, command, cwd=tmp_path).stderr.count("error: leak:") == 2


def test_diff_shows_changes_by_call_site_and_ignores_moved_lines(tmp_path):
    traces = []
    for source in SOURCE, MOVED, MOVED.replace("// NEW", NEW_LEAK):
        build(tmp_path, source)
        traces.append(check(tmp_path, trace=True).trace)
    same, grown = (execute([CUWARDEN, "diff", traces[0], t, "--json", "-"]) for t in traces[1:])
    assert (same.returncode, same.stderr.count("no change")) == (0, 4)
    changes = json.loads(grown.stdout)
    for section, function, before, after in [
        ("findings", "take", 8192, 12288),
        ("at_peak", "take", 8192, 12288),
        ("transfers", "upload", 2000, 3000),
    ]:
        (row,) = changes[section]
        assert row["site"]["function"].startswith(function)
        assert (row["before"]["bytes"], row["after"]["bytes"]) == (before, after)
    assert "8.0 KiB -> 12.0 KiB (+4.0 KiB), count 2 -> 3" in grown.stderr
