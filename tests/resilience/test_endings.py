"""However the program or the command ends, the report is honest and nothing is left behind."""

import os
import signal

import pytest
from jobs import Job, count_events, report_of, rules_of, wait_until, workload

MISTAKES = ["leak", "overflow", "calls=500"]


def assert_covers_all_but_leaks(job, report):
    assert rules_of(report) == ["out-of-bounds"]
    assert report["complete"] is False
    assert count_events(job.trace) > 500
    job.assert_nothing_is_left()


def test_a_normal_exit_judges_leaks(tmp_path):
    with Job(tmp_path, [workload(), *MISTAKES, "wait"]) as job:
        assert job.ready().finish() == 1
        assert rules_of(job.report) == ["leak", "out-of-bounds"]
        assert job.report["complete"] is True
        job.assert_nothing_is_left()


@pytest.mark.parametrize(
    "ending, status", [("raise=11", 139), ("raise=6", 134), ("raise=9", 137), ("_exit=0", 1)]
)
def test_the_program_ends_abruptly(tmp_path, ending, status):
    with Job(tmp_path, [workload(), *MISTAKES, "wait", ending]) as job:
        assert job.ready().finish() == status
        assert_covers_all_but_leaks(job, job.report)


def test_an_abrupt_exit_without_findings_does_not_pass(tmp_path):
    with Job(tmp_path, [workload(), "leak", "_exit=0"]) as job:
        assert job.finish() == 125
        assert job.report["findings"] == []


def test_the_program_is_killed_in_the_middle_of_calls(tmp_path):
    with Job(tmp_path, [workload(), *MISTAKES, "wait", "threads=4000000000"]) as job:
        job.ready().resume()
        wait_until(lambda: sum(f.stat().st_size for f in job.trace.rglob("calls_?")) > 2 << 20)
        os.kill(job.program, signal.SIGKILL)
        assert job.finish() == 137
        assert_covers_all_but_leaks(job, job.report)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_job_is_told_to_stop(tmp_path, send, number):
    restore = ["env", "--default-signal"]
    with Job(tmp_path, [workload(), *MISTAKES, "wait", "sleep=100000"], prefix=restore) as job:
        send(job.ready().process.pid, number)
        assert job.finish() == 128 + number
        assert_covers_all_but_leaks(job, job.report)


def test_the_program_outlives_a_killed_command(tmp_path):
    with Job(tmp_path, [workload(), "calls=500", "wait", "overflow", "calls=500"]) as job:
        job.ready().process.kill()
        assert job.finish() == -signal.SIGKILL
        assert job.stdout == "done\n"
        job.assert_nothing_is_left()
        status, report = report_of(job.trace)
        assert (status, rules_of(report)) == (1, ["out-of-bounds"])
        assert count_events(job.trace) > 1000
        assert {path.stat().st_uid for path in job.trace.rglob("*")} == {os.geteuid()}


def test_the_whole_process_group_is_killed(tmp_path):
    with Job(tmp_path, [workload(), *MISTAKES, "wait", "sleep=100000"]) as job:
        os.killpg(job.ready().process.pid, signal.SIGKILL)
        job.finish()
        job.assert_nothing_is_left()
        assert_covers_all_but_leaks(job, report_of(job.trace)[1])


def test_a_child_that_ends_soon_after_the_program_is_waited_for(tmp_path):
    script = '"$0" sleep=300 leak &'
    with Job(tmp_path, ["sh", "-c", script, workload()], "--wait-children", "60") as job:
        assert job.finish() == 1
        assert rules_of(job.report) == ["leak"]
        assert job.report["complete"] is True


def test_a_child_that_goes_on_is_recorded_to_its_end(tmp_path):
    # The child gets the test's stdin, and the shell ends once the child has made its first calls.
    script = (
        'exec 3<&0; "$0" calls=500 wait leak calls=500 <&3 & until [ -e go ]; do sleep 0.1; done'
    )
    with Job(tmp_path, ["sh", "-c", script, workload()], "--wait-children", "0") as job:
        job.ready()
        (job.trace.parent / "go").touch()
        assert job.process.wait(60) == 125
        assert job.report["complete"] is False
        job.finish()
        job.assert_nothing_is_left()
        status, report = report_of(job.trace)
        assert (status, rules_of(report)) == (1, ["leak"])
        assert count_events(job.trace) > 1000


def test_a_lasting_child_without_cuda_holds_nothing_up(tmp_path):
    script = 'sleep 1000 >/dev/null & "$0" calls=2 wait'
    with Job(tmp_path, ["sh", "-c", script, workload()], "--wait-children", "0.2") as job:
        assert job.ready().finish() == 0
        assert "1 process" in job.stderr
        job.assert_nothing_is_left()
