"""When the recording fails, the program goes on, the checks go on, and the report says so."""

import os
import signal

import pytest
from harness import CUWARDEN, execute
from jobs import Job, Relay, after_mounting, count_events, needs_mounts, rules_of
from jobs import wait_until, workload

# Far more than the buffers hold, so that a program that stayed blocked would never finish.
AFTERWARDS = ["calls=400000", "overflow"]


def assert_checked_but_incomplete(job, cause):
    assert job.finish() == 1
    assert job.stdout == "done\n"
    assert cause in job.stderr
    assert rules_of(job.report) == ["out-of-bounds"]
    assert job.report["summary"]["calls"] >= 400000
    assert job.report["complete"] is False
    job.assert_nothing_is_left()


def has_events(trace):
    return "cuwarden:fill" in execute(["babeltrace2", trace]).stdout


@pytest.mark.parametrize(
    "name, number, cause",
    [
        ("lttng-sessiond", signal.SIGKILL, "session daemon died"),
        ("lttng-sessiond", signal.SIGTERM, "daemon died"),
        ("lttng-consumerd", signal.SIGKILL, "consumer daemon died"),
        ("trace-recorder", signal.SIGKILL, "recording process was killed"),
    ],
)
def test_a_daemon_dies(tmp_path, name, number, cause):
    with Job(tmp_path, [workload(), "calls=100", "wait", *AFTERWARDS]) as job:
        job.ready()
        wait_until(lambda: has_events(job.trace))
        os.kill(job.helper(name), number)
        assert_checked_but_incomplete(job, cause)
        assert has_events(job.trace)
        assert {path.stat().st_uid for path in job.trace.rglob("*")} == {os.geteuid()}


def test_the_consumer_freezes(tmp_path):
    with Job(tmp_path, [workload(), "calls=100", "wait", *AFTERWARDS]) as job:
        os.kill(job.ready().helper("lttng-consumerd"), signal.SIGSTOP)
        assert_checked_but_incomplete(job, "LTTng")


def test_the_relay_dies(tmp_path):
    command = [workload(), "calls=100", "wait", *AFTERWARDS]
    with Relay(tmp_path) as relay, Job(tmp_path, command, "--relay", relay.address) as job:
        job.ready()
        relay.process.kill()
        assert_checked_but_incomplete(job, "the relay was lost")


def test_the_relay_freezes(tmp_path):
    command = [workload(), "calls=100", "wait", "calls=1000000", "overflow"]
    with Relay(tmp_path) as relay, Job(tmp_path, command, "--relay", relay.address) as job:
        job.ready()
        relay.process.send_signal(signal.SIGSTOP)
        assert_checked_but_incomplete(job, "LTTng")


def test_the_trace_reaches_its_limit(tmp_path):
    command = [workload(), "calls=2", "wait", "calls=2000000", "overflow"]
    with Job(tmp_path, command, "--trace-limit", "4M") as job:
        assert_checked_but_incomplete(job.ready(), "limit of 4.0 MiB")
        assert 40000 < count_events(job.trace) < 1000000
        assert "--trace-limit" in execute([CUWARDEN, "report", job.trace]).stdout


@needs_mounts
def test_the_disk_fills(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    # The program's own file still fits afterwards, and the trace is whole as far as it goes.
    script = f"""
        "$0" calls=2 wait calls=2000000 overflow
        head -c 8000000 /dev/zero >{disk}/own && cp -r {disk}/trace/ctf kept"""
    mount = after_mounting(f"mount -t tmpfs -o size=64m tmpfs {disk}")
    with Job(tmp_path, ["sh", "-c", script, workload()], "-o", disk / "trace", prefix=mount) as job:
        assert_checked_but_incomplete(job.ready(), "disk was nearly full")
        assert count_events(job.trace.parent / "kept") > 100000


def test_a_daemon_that_cannot_start_costs_only_the_trace(tmp_path):
    broken = {"LTTNG_SESSION_CONFIG_XSD_PATH": str(tmp_path / "missing")}
    with Job(tmp_path, [workload(), "overflow"], env=broken) as job:
        assert job.finish() == 1
        assert "without a trace: lttng-sessiond did not start" in job.stderr
        assert rules_of(job.report) == ["out-of-bounds"]
        job.assert_nothing_is_left()
