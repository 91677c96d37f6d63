"""Written suppressions cover their own findings, and files of patterns work however they come."""

import pytest
from harness import CUWARDEN, compile_program, execute, run
from jobs import workload

SOURCE = """
#include <cuda_runtime_api.h>
static void *wrapper(size_t bytes) { void *block; cudaMalloc(&block, bytes); return block; }
static void load(void) {
%s
}
int main(void) { load(); }
"""


def build(folder):
    """The flag keeps an earlier build, whose source was elsewhere, from being used again."""
    return compile_program(folder / "app.c", f"-I{folder}")


def leaked(folder, body, *flags):
    (folder / "app.c").write_text(SOURCE % body)
    done = run(folder, [build(folder)], *flags)
    return sorted(finding["bytes"] for finding in done.findings)


@pytest.mark.parametrize(
    "body, expected",
    [
        ("wrapper(100);", []),
        ("\n\n\n  wrapper( 100 );", []),
        ("wrapper(100);\nwrapper(200);", [200]),
        ("wrapper(200);\nwrapper(100);", [200]),
        ("wrapper(100);\nwrapper(100);", [100]),
    ],
    ids=["same", "moved", "another_after", "another_in_its_place", "a_copy"],
)
def test_a_written_line_covers_its_own_finding(tmp_path, body, expected):
    known = tmp_path / "known"
    assert leaked(tmp_path, "wrapper(100);", "--write-suppressions", known) == [100]
    assert leaked(tmp_path, body, "--suppressions", known) == expected


@pytest.mark.parametrize(
    "body, expected",
    [("wrapper(100);\nwrapper(200);", 200), ("\nwrapper(100);", 100)],
    ids=["in_place", "moved"],
)
def test_without_the_source_it_goes_by_line_numbers(tmp_path, body, expected):
    known = tmp_path / "known"
    leaked(tmp_path, "wrapper(100);\n", "--write-suppressions", known)
    (tmp_path / "app.c").write_text(SOURCE % body)
    program = build(tmp_path)
    (tmp_path / "app.c").unlink()
    assert run(tmp_path, [program], "--suppressions", known).summary["leaked_bytes"] == expected


def test_without_its_hashes_it_covers_the_function(tmp_path):
    known = tmp_path / "known"
    leaked(tmp_path, "wrapper(100);", "--write-suppressions", known)
    known.write_text(known.read_text().rpartition(" at=")[0])
    assert leaked(tmp_path, "wrapper(100);\nwrapper(200);", "--suppressions", known) == []


@pytest.mark.parametrize("line, expected", [("Mine:@^wrapper$", []), ("Mine:@^load$", [100])])
def test_an_owner_by_its_site(tmp_path, line, expected):
    (tmp_path / "owners").write_text(line)
    assert leaked(tmp_path, "wrapper(100);", "--owners", tmp_path / "owners") == expected


@pytest.mark.parametrize(
    "flag, line", [("--suppressions", "leak:*"), ("--owners", "Mine:allocate")]
)
def test_a_pipe_reaches_the_program(tmp_path, flag, line):
    script = f'"$0" run --no-gpu --no-trace {flag} <(echo "{line}") "$1" leak'
    done = execute(["bash", "-c", script, CUWARDEN, workload()], cwd=tmp_path)
    assert done.returncode == 0 and "error: leak" not in done.stderr, done.stderr


def test_a_finding_has_its_address_and_block(tmp_path):
    (finding,) = run(tmp_path, [workload(), "overflow"]).findings
    facts = {"bytes": 4096, "kind": "device", "device": 0, "call": "cudaMalloc", "freed": False}
    assert finding["block"] == {"address": finding["address"], **facts}
    assert finding["address"] in finding["details"][-1]["text"] and "kernel" not in finding
