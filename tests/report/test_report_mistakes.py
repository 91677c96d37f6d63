"""Findings at one place are told apart by the mistake, a race's other side and the severity."""

import json

import pytest
from harness import compile_program, run
from journals import finding, frame, report, write_run

SOURCE = """
#include <cuda_runtime_api.h>
int main(int argc, char **argv) {
    char *a, *b;
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaMalloc((void **)&a, 64), cudaMalloc((void **)&b, 64);
    for (const char *other = argv[argc - 1]; *other; other++) {
        if (*other == 'f') cudaMemsetAsync(a, 0, 64, first);
        if (*other == 'c') cudaMemcpyAsync(a, b, 64, cudaMemcpyDeviceToDevice, first);
        cudaMemsetAsync(a, 1, 64, second);
        cudaDeviceSynchronize();
    }
    cudaFree(a), cudaFree(b);
}
"""
policies = pytest.mark.parametrize("policy", ["baseline", "suppressions"])


@pytest.fixture
def races(tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    program = compile_program(tmp_path / "app.c", f"-I{tmp_path}")

    def run_races(others, *flags):
        done = run(tmp_path, [program, others], *flags, cwd=tmp_path)
        return sorted((found["sides"][0]["call"], found["count"]) for found in done.findings)

    return run_races


def test_a_repeat_has_the_same_other_side(races):
    assert races("fcf") == [("cudaMemcpyAsync", 1), ("cudaMemsetAsync", 2)]


@policies
def test_an_accepted_race_hides_none_with_another_call(races, policy):
    races("f", f"--write-{policy}", "known")
    assert races("ff", f"--{policy}", "known") == []
    assert races("fc", f"--{policy}", "known") == [("cudaMemcpyAsync", 1)]


def overflow(severity="error", mistake="kernel_overrun"):
    return finding("kernel-overflow", severity, mistake=mistake)


@policies
@pytest.mark.parametrize(
    "old, new, flags, status",
    [
        (overflow("warning"), overflow("warning"), [], 0),
        (overflow("warning"), overflow(), [], 1),
        (overflow(), overflow("warning"), [], 0),
        (overflow("warning"), overflow("warning"), ["--severity", "kernel-overflow=error"], 0),
        (overflow(), overflow(mistake="kernel_wild_access"), [], 1),
        (finding("kernel-overflow", "warning"), overflow(), [], 0),
        (overflow(), finding("kernel-overflow"), [], 0),
    ],
    ids=["same", "worse", "milder", "overridden", "other", "older_file", "older_trace"],
)
def test_only_the_same_mistake_is_accepted(tmp_path, policy, old, new, flags, status):
    write_run(tmp_path / "old", [old])
    write_run(tmp_path / "new", [new])
    report(tmp_path / "old", f"--write-{policy}", tmp_path / "known")
    gate = [f"--{policy}", tmp_path / "known", "--fail-on", "warning", *flags]
    assert report(tmp_path / "new", *gate)[0].returncode == status


def test_an_entry_without_mistakes_covers_all_at_its_place(tmp_path):
    write_run(tmp_path / "run", [overflow(), overflow(mistake="kernel_wild_access")])
    known = tmp_path / "known"
    report(tmp_path / "run", "--write-baseline", known)
    (entry,) = json.loads(known.read_text())["baseline"]
    assert len(entry.pop("mistakes")) == 2
    known.write_text(json.dumps({"version": 1, "baseline": [entry]}))
    assert report(tmp_path / "run", "--baseline", known)[1]["summary"]["baselined"] == 2


def test_what_was_accepted_in_a_generated_frame_stays_so(tmp_path):
    stack = [frame("__init__", "<string>", 3), frame("load", "/src/job.py", 8)]
    write_run(tmp_path / "old", [finding(stack=stack)])
    write_run(tmp_path / "new", [finding(stack=stack, site=stack[1])])
    report(tmp_path / "old", "--write-baseline", tmp_path / "baseline")
    (tmp_path / "suppressions").write_text("leak:@^__init__$\n")
    for policy in "baseline", "suppressions":
        assert report(tmp_path / "new", f"--{policy}", tmp_path / policy)[0].returncode == 0


def test_a_line_that_only_one_rank_keeps_is_not_lost(tmp_path):
    stacks = [[frame("known")], [frame("fresh")]]
    lines = [{"stack": stack, "site": stack[0], "bytes": 8} for stack in stacks]
    for rank in 0, 1:
        growth = finding("growth", "warning", stacks[0], lines=lines[: rank + 1])
        write_run(tmp_path / f"ranks/{rank}", [growth], rank=rank, ranks=2)
    report(tmp_path / "ranks/0", "--write-baseline", tmp_path / "known")
    (new,) = report(tmp_path / "ranks", "--baseline", tmp_path / "known")[1]["findings"]
    assert (new["site"]["function"], new["bytes"]) == ("fresh", 8)
