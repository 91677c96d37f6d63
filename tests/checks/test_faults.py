"""Faults on the device, refused launches, and programs that end in the middle of a call."""

import json

import pytest
from harness import needs_gpu, run
from scenarios import assert_clean, everywhere, only_finding, program

SOURCE = "faults.cu"
ON_GPU = [("misaligned_access", 716), ("failed_assertion", 710), ("trap", 719)]
levels = pytest.mark.parametrize("level", [[], ["--strict"]], ids=["default", "strict"])


def play(folder, name, form, *flags, status=719, env=None, **options):
    command = [program(SOURCE), name, form]
    return run(folder, command, *flags, env={"STATUS": status, **(env or {})}, **options)


@levels
@pytest.mark.parametrize(
    "status", [214, 226, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911]
)
def test_a_status_that_kills_the_context_is_one_error(tmp_path, level, status):
    done = play(tmp_path, "trap", "bug", *level, status=status)
    assert (only_finding(done, "kernel-fault")["status"]["code"], done.status) == (status, 1)


@needs_gpu
@levels
@pytest.mark.parametrize("name, status", ON_GPU)
def test_real_faults(tmp_path, level, name, status):
    done = play(tmp_path, name, "bug", *level, gpu=True)
    finding = only_finding(done, "kernel-fault")
    assert (finding["status"]["code"], done.status, "kernel" in finding) == (status, 1, bool(level))


@everywhere
@levels
def test_a_fault_that_the_program_never_asks_about(tmp_path, gpu, level):
    assert_clean(play(tmp_path, "never_asked", "ok", *level, gpu=gpu))
    only_finding(play(tmp_path, "never_asked", "bug", *level, gpu=gpu), "kernel-fault")


def test_strict_still_calls_a_bad_address_an_overflow(tmp_path):
    only_finding(play(tmp_path, "trap", "bug", status=700), "kernel-fault")
    done = play(tmp_path, "trap", "bug", "--strict", status=700)
    assert only_finding(done, "kernel-overflow")["kernel"] == "traps"


@everywhere
def test_the_default_level_names_the_kernels_in_flight(tmp_path, gpu):
    done = play(tmp_path, "trap", "bug", gpu=gpu)
    assert "In flight was kernel traps" in done.stderr and "kernel" not in done.findings[0]


def test_a_lost_context_excuses_only_its_own_device(tmp_path):
    done = play(tmp_path, "leak_on_the_other_device", "bug", env={"CUWARDEN_STANDIN_DEVICES": 2})
    assert done.rules == ["kernel-fault", "leak"] and done.summary["leaked_bytes"] == 100


@pytest.mark.parametrize(
    "line, status", [("api-failure:@^launch_and_clean_up", 0), ("api-failure:other", 1)]
)
def test_a_suppression_of_the_former_rule_covers_a_fault(tmp_path, line, status):
    (tmp_path / "known").write_text(line)
    assert play(tmp_path, "trap", "bug", "--suppressions", tmp_path / "known").status == status


def test_a_baseline_of_the_former_rule_covers_a_fault(tmp_path):
    entry = {"rule": "api-failure", "fingerprint": "dc01a88c7a1095f1", "source": "", "bytes": 0}
    (tmp_path / "baseline").write_text(json.dumps({"version": 1, "baseline": [entry]}))
    done = play(tmp_path, "trap", "bug", "--baseline", tmp_path / "baseline")
    assert (done.status, done.summary["baselined"]) == (0, 1), done.stderr
    assert play(tmp_path, "never_asked", "bug", "--baseline", tmp_path / "baseline").status == 1


@everywhere
@pytest.mark.parametrize(
    "name, text",
    [
        ("too_many_threads", "2,048 threads in a block, and the device allows 1,024"),
        ("deep_block", "a block of 65 threads in z, and the device allows 64"),
        ("tall_grid", "a grid of 65,536 blocks in y, and the device allows 65,535"),
        ("empty_grid", "no blocks"),
        ("too_much_shared_memory", "49,153 bytes of dynamic shared memory, and the kernel allows"),
    ],
)
def test_a_refused_launch_names_its_limit(tmp_path, gpu, name, text):
    assert_clean(play(tmp_path, name, "ok", gpu=gpu))
    finding = only_finding(play(tmp_path, name, "bug", gpu=gpu), "invalid-launch")
    assert text in finding["message"] and finding["kernel"] == "fill"
    assert name in finding["site"]["function"]


@needs_gpu
def test_a_launch_past_the_kernels_own_bounds(tmp_path):
    done = play(tmp_path, "past_launch_bounds", "bug", gpu=True)
    assert "the kernel allows 64" in only_finding(done, "invalid-launch")["message"]


@pytest.mark.parametrize("form", ["bug", "ok"], ids=["launching", "polling"])
def test_exit_in_a_signal_handler_does_not_hang(tmp_path, form):
    for _ in range(20):
        assert play(tmp_path, "exit_in_a_handler", form, "--strict", timeout=30).status == 7


def test_a_program_whose_threads_all_end(tmp_path):
    done = play(tmp_path, "all_threads_end", "ok", trace=True, timeout=60)
    assert_clean(done)
    assert done.summary["allocations"]["count"] == 2


@everywhere
def test_a_wait_on_an_idle_stream_does_not_blame_the_cpu(tmp_path, gpu):
    name = "another_thread_waits_on_an_idle_stream"
    assert_clean(play(tmp_path, name, "ok", "--strict", gpu=gpu))
