"""Processes that give up root, are dismissed, execute themselves again, or are many."""

import shlex
import signal
import sys

import pytest
from harness import CUWARDEN, execute, run
from jobs import (
    NO_PASSWD_ENTRY,
    Job,
    after_mounting,
    as_user,
    copy_build,
    needs_mounts,
    needs_root,
    public_folder,
    report_of,
    rules_of,
    wait_until,
    workload,
)

POOL = """
import os, subprocess, sys
worker = subprocess.Popen(sys.argv[2:], stdin=-1, stdout=-1, start_new_session=True)
worker.stdout.readline()
exec(sys.argv[1])
worker.wait()
"""


@needs_root
@pytest.mark.parametrize("trace", [[], ["--no-trace"]])
@pytest.mark.parametrize("when", ["before_exec", "before_cuda", "after_cuda"])
@pytest.mark.parametrize("word, rules", [("overflow", ["out-of-bounds"]), ("calls=2", [])])
def test_a_process_that_gives_up_root_is_judged(trace, when, word, rules):
    with public_folder() as folder:
        cuwarden, program = copy_build(folder / "build")
        command = {
            "before_exec": [*as_user(NO_PASSWD_ENTRY), program],
            "before_cuda": [program, f"setuid={NO_PASSWD_ENTRY}"],
            "after_cuda": [program, "calls=2", f"setuid={NO_PASSWD_ENTRY}"],
        }[when]
        with Job(folder, [*command, word], *trace, cuwarden=cuwarden) as job:
            assert (job.finish(), rules_of(job.report)) == (len(rules), rules), job.stderr
            assert job.report["complete"] and job.trace.stat().st_mode & 0o077 == 0
            assert report_of(job.trace)[0] == len(rules)


def pool(folder, action, *words):
    return run(folder, [sys.executable, "-c", POOL, action, workload(), *words], trace=True)


@pytest.mark.parametrize(
    "action", ["worker.terminate()", "worker.kill()", "os.killpg(worker.pid, 15)"]
)
def test_a_dismissed_worker_earns_a_note(tmp_path, action):
    done = pool(tmp_path, action, "leak", "wait")
    assert (done.status, done.rules, done.report["complete"]) == (0, [], True), done.stderr
    assert done.report["processes"][0]["ending"] == "terminated"
    assert "Leaks were not judged" in done.stderr


def test_a_dismissed_workers_errors_stand(tmp_path):
    done = pool(tmp_path, "worker.terminate()", "overflow", "wait")
    assert (done.status, done.rules) == (1, ["out-of-bounds"])


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL])
def test_a_worker_that_died_first_leaves_a_gap(tmp_path, number):
    action = "worker.stdin.close(); os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT); "
    done = pool(tmp_path, action + "os.kill(worker.pid, 15)", "leak", "wait", f"raise={number:d}")
    assert (done.status, done.report["complete"]) == (125, False), done.stderr


def test_a_program_that_executes_itself_again_loses_no_event(tmp_path):
    command = [workload(), "calls=10", "exec", "calls=20", "exec", "calls=30"]
    done = run(tmp_path, command, "--allow-incomplete", trace=True)
    assert [process["summary"]["calls"] for process in done.report["processes"]] == [10, 20, 30]
    assert not [gap for gap in done.report["gaps"] if "trace" in gap]


@needs_mounts
def test_many_processes_leave_a_small_shared_memory_to_the_program(tmp_path):
    program = shlex.quote(str(workload()))
    script = f"for i in $(seq 12); do {program} calls=2 sleep=4000 & done; sleep 2; "
    small = after_mounting("mount -t tmpfs -o size=64M none /dev/shm")
    with Job(tmp_path, ["sh", "-ec", script + f"{program} shm=48; wait"], prefix=small) as job:
        assert (job.finish(), job.report["summary"]["processes"]) == (0, 12), job.stderr


def test_the_end_of_the_program_is_seen_after_cuwarden_was_killed(tmp_path):
    with Job(tmp_path, [workload(), "leak", "wait"]) as job:
        job.ready().process.kill()
        job.process.wait()
        assert report_of(job.trace)[1]["runs"][0]["state"] == "running"
        job.resume()
        assert (
            execute([CUWARDEN, "watch", job.trace, "--interval=50ms"], timeout=60).returncode == 0
        )
        wait_until(lambda: report_of(job.trace)[1]["runs"][0]["state"] == "ended")
        assert rules_of(report_of(job.trace)[1]) == ["leak"]
