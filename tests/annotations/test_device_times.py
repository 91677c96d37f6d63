"""--device-times and --hash-payloads."""

from pathlib import Path

import pytest
from harness import compile_program, needs_gpu, run
from traced import events, on_both

BOTH = ["--device-times", "--hash-payloads"]


def play(folder, scenario, *flags, gpu=False, runtime="shared", env=None):
    program = compile_program(Path(__file__).parent / "transfers.cpp", runtime=runtime)
    done = run(folder, [program, scenario], "--fail-on=never", *flags, gpu=gpu, trace=True, env=env)
    assert done.status == 0 and set(done.rules) <= {"leak"}, done.stderr
    return done


def by_size(done, name):
    """{bytes: (the copy or fill, its later event)}"""
    moves = {move["sequence"]: move for move in events(done, "copy", "copy_3d", "fill")}
    return {moves[late["of"]]["bytes"]: (moves[late["of"]], late) for late in events(done, name)}


@on_both
def test_a_queued_copy_is_timed_when_it_runs(tmp_path, gpu):
    done = play(tmp_path, "queued", "--device-times", gpu=gpu)
    times = by_size(done, "device_time")
    assert sorted(times) == [1001, 1002, 1003, 1004]
    released = int(done.stdout)
    (wait,) = events(done, "wait")
    slack = 100_000_000  # a third of the time for which the stream was held up
    for size in 1003, 1004:
        call, ran = times[size]
        assert call["start"] + slack < released - slack < ran["start"]
        assert ran["start"] + ran["duration"] < wait["start"] + wait["duration"] + 1_000_000
    assert times[1002][1]["start"] < released - slack
    assert not events(done, "payload")


@on_both
def test_a_capture_is_left_alone(tmp_path, gpu):
    done = play(tmp_path, "captured", *BOTH, gpu=gpu)
    assert sorted(by_size(done, "device_time")) == [1001, 1003, 1004]


@on_both
def test_times_are_collected_before_a_reset_and_at_exit(tmp_path, gpu):
    done = play(tmp_path, "reset_and_exit", *BOTH, gpu=gpu)
    assert sorted(by_size(done, "device_time")) == [1001, 1002, 1003]


@on_both
@pytest.mark.parametrize("scenario", ["hashed", "unhashable"])
def test_a_hash_is_of_the_bytes_that_travelled(tmp_path, gpu, scenario):
    done = play(tmp_path, scenario, "--hash-payloads", gpu=gpu)
    expected = dict(map(int, line.split()) for line in done.stdout.splitlines())
    assert {size: late["hash"] for size, (_, late) in by_size(done, "payload").items()} == expected
    assert not events(done, "device_time")


def test_threads_go_on_while_another_device_is_reset(tmp_path):
    done = play(tmp_path, "threads_and_resets", *BOTH, env={"CUWARDEN_STANDIN_DEVICES": 2})
    copies = {copy["sequence"] for copy in events(done, "copy")}
    assert len(copies) == 2000
    for name in "device_time", "payload":
        assert copies <= {late["of"] for late in events(done, name)}


def test_both_are_off_by_default(tmp_path):
    done = play(tmp_path, "hashed")
    assert events(done, "copy") and not events(done, "device_time", "payload")


@needs_gpu
@pytest.mark.parametrize("runtime", ["shared", "static"])
def test_bandwidth_agrees_with_the_programs_own_events(tmp_path, runtime):
    done = play(tmp_path, "bandwidth", "--device-times", gpu=True, runtime=runtime)
    copies = {copy["sequence"] for copy in events(done, "copy") if copy["bytes"] > 1 << 20}
    large = [ran["duration"] for ran in events(done, "device_time") if ran["of"] in copies]
    print(f"cuwarden {sum(large)} ns, the program {done.stdout}")
    assert len(large) == 8 and sum(large) == pytest.approx(float(done.stdout), rel=0.05)
