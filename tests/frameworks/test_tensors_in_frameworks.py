"""--tensors against PyTorch's own snapshot: on a GPU if there is one, else on the stand-in."""

import collections
import json
from pathlib import Path

import pytest
from harness import CUWARDEN, execute, has_gpu, needs_gpu, run
from installed import PYTHON, need

HERE = Path(__file__).parent
JOBS = HERE / "tensor_jobs.py"
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
both_caches = pytest.mark.parametrize("env", [{}, EXPANDABLE], ids=["plain", "expandable"])
both_forms = pytest.mark.parametrize("bug", [False, True], ids=["ok", "bug"])


@pytest.fixture
def job(tmp_path):
    def run_job(name, bug=False, flags=("--tensors",), script=JOBS, package="torch", **options):
        need(package)
        command = [PYTHON, script, *filter(None, [name, bug and "bug"])]
        done = run(tmp_path, command, *flags, gpu=has_gpu(), **options)
        print(done.stderr)
        assert "Traceback" not in done.stderr or "OutOfMemoryError" in done.stderr
        return done

    return run_job


def mark(holder):
    """The comment that ends the line of its site."""
    site = holder["site"]
    return Path(site["file"]).read_text().splitlines()[site["line"] - 1].partition("  # ")[2]


def details(finding):
    return {mark(detail): detail["text"] for detail in finding["details"] if detail.get("site")}


def size(count):
    return f"{count / 2**20:.1f} MiB" if count else "0 bytes"


def memory_of(done):
    answer = done.trace.with_name("leaks.json")
    assert execute([CUWARDEN, "leaks", done.trace, "--json", answer]).returncode == 0
    (process,) = json.loads(answer.read_text())["memory"]
    return process, {usage["memory"]: usage for usage in process["usage"]}


@both_caches
def test_holders_are_those_of_the_snapshot(job, env):
    done = job("holders", trace=True, env=env)
    told, (process, usage) = json.loads(done.stdout), memory_of(done)
    tensors, lines = usage["tensors"], collections.Counter()
    for holding in tensors["at_peak"]:
        # PyTorch has no line for what the backward pass makes.
        line = 0 if mark(holding) == "gradients" else holding["site"]["line"]
        lines[str(line)] += holding["bytes"]
    assert (done.findings, lines) == ([], told["lines"])
    assert tensors["peak_bytes"] == done.summary["peak_tensor_bytes"] == told["peak"]
    assert tensors["reserved"]["peak_bytes"] == told["reserved_peak"]
    assert [(mark(h), h["bytes"]) for h in usage["pinned_tensors"]["at_peak"]] == [("pinned", 777)]
    held = sum(holding["bytes"] for holding in process["held_by_libraries"])
    assert held == usage["device"]["final_bytes"] + usage["pinned"]["final_bytes"]


def test_record_stream_and_the_statistics_are_unchanged(job):
    watched = job("statistics").stdout
    assert watched == job("statistics", flags=()).stdout and "active_pending_free" in watched


@both_forms
@pytest.mark.parametrize("name, line", [("full", "kept"), ("fragmented", "small")])
def test_out_of_memory_agrees_with_the_snapshot(job, name, line, bug):
    done = job(name, bug)
    assert done.rules == ["api-failure"] * bug
    if bug:
        told, (finding,) = json.loads(done.stdout), done.findings
        text = " ".join(detail["text"] for detail in finding["details"])
        assert list(details(finding)) == [line]
        assert details(finding)[line].startswith(f"Live: {size(sum(told['lines'].values()))}")
        assert f"{size(told['free'])} cached and free" in text
        assert f"largest free piece is {size(told['largest_free'])}" in text
        assert ("fragmentation" in text) == (f"Pinning {size(told['free'])}" in text)
        assert ("fragmentation" in text) == (name == "fragmented")
        assert "a cache of its own" not in text


@needs_gpu
def test_out_of_memory_keeps_two_frameworks_caches_apart(job):
    need("cupy")
    done = job("beside_cupy", bug=True)
    assert f"{size(json.loads(done.stdout)['free'])} cached and free" in done.stderr
    assert "CuPy has a cache of its own, of 64.0 MiB. The 64.0 MiB that it keeps" in done.stderr


@both_forms
@pytest.mark.parametrize(
    "name, line",
    [
        ("kept_outputs", "output"),
        ("kept_graphs", "call"),
        ("kept_graphs_each_epoch", "call"),
        ("long_evaluation", "output"),
        ("terminated", "output"),
    ],
)
def test_one_leak_is_one_finding_at_its_line(job, name, line, bug):
    done = job(name, bug)
    assert [(found["rule"], mark(found)) for found in done.findings] == [("growth", line)] * bug
    if bug:
        live = sum(json.loads(done.stdout)["lines"].values())
        assert done.findings[0]["bytes"] == pytest.approx(
            live, rel=0.6 if name == "terminated" else 0.03
        )


@pytest.mark.parametrize("flags", [[], ["--tensors"]], ids=["default", "tensors"])
@pytest.mark.parametrize("name", ["sorted_lengths", "kv_cache"])
def test_tensors_that_only_get_larger_are_quiet(job, name, flags):
    assert job(name, flags=flags).findings == []


def test_one_call_of_a_deep_model_is_quiet(job):
    assert job("deep_model").findings == []


@both_caches
def test_without_the_flag_no_line_is_blamed(job, env):
    (finding,) = job("kept_graphs_each_step", flags=(), env=env).findings
    assert (finding["rule"], finding["stack"]) == ("growth", [])


@both_forms
@pytest.mark.parametrize(
    "name, rule",
    [
        ("overrun", "out-of-bounds"),
        ("stale_copy", "use-after-free"),
        ("stale_replayed_copy", "use-after-free"),
        pytest.param("stale_replay", "use-after-free", marks=needs_gpu),
    ],
)
def test_pointers_are_checked_against_their_tensors(job, name, rule, bug):
    done = job(name, bug)
    assert [(found["rule"], found["severity"]) for found in done.findings] == [
        (rule, "error")
    ] * bug
    for finding in done.findings:
        told = json.loads(done.stdout)
        assert int(finding["block"]["address"], 16) == told["address"]
        assert [finding["block"]["bytes"]] == list(told["lines"].values())
        assert {"made", *["died"] * name.startswith("stale")} <= set(details(finding))


@both_forms
def test_a_scope_sees_tensors_but_no_workspace(job, bug):
    done = job("scoped", bug)
    assert (done.stdout, [mark(found) for found in done.findings]) == (f"{bug:d}\n", ["kept"] * bug)


@needs_gpu
@both_forms
def test_cupys_arrays(job, bug):
    done = job(None, bug, script=HERE / "cupy_arrays.py", package="cupy")
    assert done.stdout == "1 1024\n"
    assert done.summary["peak_tensor_bytes"] == 1001 + 100_001 * (50 if bug else 1)
    assert done.rules == ["growth", "out-of-bounds"] * bug
    assert [mark(found) for found in done.findings if found["rule"] == "growth"] == ["kept"] * bug


@needs_gpu
def test_jax_says_which_allocator_it_has(job):
    done = job(None, script=HERE / "jax_work.py", package="jax")
    assert done.findings == [] and "XLA_PYTHON_CLIENT_ALLOCATOR=platform" in done.stderr


@needs_gpu
@pytest.mark.parametrize("flags", [[], ["--kernels"]], ids=["alone", "kernels"])
@pytest.mark.parametrize(
    "name, package",
    [
        ("reduce_overhead", "triton"),
        ("lightning_ddp", "lightning"),
        ("lora", "peft"),
        ("generate", "transformers"),
        ("sorted_lengths", "transformers"),
        ("graphed_step", "torch"),
    ],
)
def test_correct_jobs_have_no_finding(job, name, package, flags):
    script = HERE / "correct_jobs.py"
    done = job(name, flags=["--tensors", *flags], script=script, package=package, trace=True)
    assert (done.status, done.findings, done.summary["lost_events"]) == (0, [], 0)
    assert int(done.stdout) in [p["summary"]["peak_tensor_bytes"] for p in done.report["processes"]]
    assert "0.0% of the run" not in done.stderr
