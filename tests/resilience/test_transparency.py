"""The program keeps its input, terminal, descriptors and signals."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import CUWARDEN, execute
from jobs import Job, count_events, workload

COUNT_SIGNALS = """
import os, signal, sys
number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
print("ready", os.getpid(), flush=True)
count = 0
while signal.sigtimedwait([number], 0.5 if count else 60):
    count += 1
print("signals:", count, "terminal:", os.isatty(0) and os.tcgetpgrp(0) == os.getpgrp())
"""


def under_cuwarden(folder):
    return [str(CUWARDEN), "run", "--allow-no-cuda", "-o", str(folder / "trace"), "--"]


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN + 1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(tmp_path, send, number):
    with Job(
        tmp_path, [sys.executable, "-c", COUNT_SIGNALS, int(number)], "--allow-no-cuda"
    ) as job:
        send(job.ready().process.pid, number)
        assert job.finish() == 0
        assert job.stdout.startswith("signals: 1 ")


def test_ctrl_c_reaches_the_program_in_its_terminal_once(tmp_path):
    command = [*under_cuwarden(tmp_path), sys.executable, "-c", COUNT_SIGNALS, "2"]
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(command[0], command)
    with open(terminal, "r+b", buffering=0) as screen:
        while b"ready" not in screen.readline():
            pass
        screen.write(b"\x03")
        assert b"signals: 1 terminal: True" in screen.readline()
        assert os.waitpid(pid, 0)[1] == 0


def test_a_run_without_standard_descriptors_is_recorded(tmp_path):
    closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    with Job(tmp_path, [workload(), "calls=50"], prefix=closed) as job:
        assert job.finish() == 0
        assert count_events(job.trace) > 50


def test_input_and_output_pass_untouched(tmp_path):
    data = os.urandom(1 << 20)
    done = subprocess.run([*under_cuwarden(tmp_path), "cat"], input=data, capture_output=True)
    assert (done.returncode, done.stdout) == (0, data)


@pytest.mark.parametrize(
    "settings, probe",
    [
        ("exec 7</dev/null", "ls /proc/self/fd"),
        ("exec <&-", "ls /proc/self/fd"),
        (
            "umask 027; ulimit -Sn 300",
            "grep -hE 'Umask|open files' /proc/self/status /proc/self/limits",
        ),
        (
            'set -- env --ignore-signal=HUP,CHLD,PIPE --block-signal=USR1 "$@"',
            "grep -E 'Sig(Blk|Ign)' /proc/self/status",
        ),
    ],
)
def test_the_program_inherits_what_it_would_without_cuwarden(tmp_path, settings, probe):
    shell = ["bash", "-c", f'{settings}; "$@" {probe}', "bash"]
    native, watched = execute(shell), execute([*shell, *under_cuwarden(tmp_path)])
    assert native.stdout and watched.stdout == native.stdout
    assert watched.returncode == 0, watched.stderr
