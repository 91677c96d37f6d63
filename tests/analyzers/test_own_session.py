"""A user's own LTTng session: shared buffers, other providers, rotation, a late start."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from habits import MIB, ask, program
from harness import ON_STAND_IN, PRELOAD, TESTS, execute
from jobs import wait_until
from likeness import like_pytorch


class Session:
    """Root's daemon would be the whole machine's, so root borrows an id that nobody has."""

    def __init__(self, home):
        self.trace = home / "trace"
        self.user = {"env": {"LTTNG_HOME": str(home), "HOME": str(home)}, "cwd": home}
        if os.geteuid() == 0:
            borrowed = 3_000_000 + os.getpid()
            os.chown(home, borrowed, borrowed)
            self.user |= {"user": borrowed, "group": borrowed, "extra_groups": []}
        self.program_env = {
            "LTTNG_HOME": str(home),
            "LTTNG_UST_REGISTER_TIMEOUT": "30000",
            "LD_PRELOAD": str(PRELOAD),
            **ON_STAND_IN,
        }
        self.daemon = subprocess.Popen([shutil.which("lttng-sessiond"), "--no-kernel"], **self.user)

    def create(self, buffers):
        wait_until(lambda: not execute(["lttng", "--no-sessiond", "list"], **self.user).returncode)
        self.lttng("create", "own", "--output", self.trace)
        self.lttng("enable-channel", "-u", "main", buffers, "--subbuf-size=64k")
        self.lttng("enable-event", "-u", "--channel=main", "--all")

    def lttng(self, *arguments):
        done = execute(["lttng", "--no-sessiond", *arguments], **self.user)
        assert done.returncode == 0, done.stderr

    def start_server(self):
        """Returns once the server has reported its mistake."""
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        server = subprocess.Popen([program(), "server"], env=self.program_env, **pipes)
        assert any(b"CUDA returned" in line for line in server.stderr)
        return server


@pytest.fixture
def session():
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        started = Session(Path(home))
        yield started
        started.daemon.terminate()
        started.daemon.wait(30)
        if "user" in started.user:
            Path(f"/dev/shm/lttng-ust-wait-8-{started.user['user']}").unlink(missing_ok=True)


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_processes_are_told_apart(session, buffers):
    session.create(buffers)
    session.lttng("start")
    for habit in "family", "known":
        assert execute([program(), habit], env=session.program_env).returncode == 0
    session.lttng("destroy")
    answer = ask("leaks", session.trace)
    assert [process["peak_device_bytes"] for process in answer["memory"]] == [
        7 * MIB + 300,
        2 * MIB,
        MIB,
    ]
    assert [process["leaked_bytes"] for process in answer["memory"]] == [MIB + 300, 0, 0]
    assert (answer["gaps"], len(answer["findings"])) == ([], 2)


def test_a_killed_job_has_the_tensors_from_before_its_last_second(session, tmp_path):
    session.create("--buffers-uid")
    session.lttng("start")
    job = [TESTS / "annotations/scripts/cached_jobs.py", *like_pytorch(tmp_path), "sleeper"]
    execute([sys.executable, *job], env={**session.program_env, "CUWARDEN_OPTIONS": "tensors=1"})
    session.lttng("destroy")
    assert ask("leaks", session.trace)["memory"][0]["usage"][-1]["final_bytes"] == 3000


def test_a_rotated_trace_is_one(session):
    session.create("--buffers-uid")
    session.lttng("start")
    server = session.start_server()
    session.lttng("rotate")
    server.communicate(b"...")
    session.lttng("destroy")
    answer = ask("transfers", session.trace)
    assert len(list(session.trace.rglob("metadata"))) == 2
    assert answer["transfers"]["by_site"][0]["count"] == 3
    assert (answer["gaps"], answer["summary"]["processes"]) == ([], 1)


def test_a_late_session_knows_the_live_blocks_and_says_what_it_missed(session):
    session.create("--buffers-uid")
    server = session.start_server()
    session.lttng("start")
    server.communicate(b"...")
    session.lttng("destroy")
    answer = ask("leaks", session.trace)
    usage = answer["memory"][0]["usage"][0]
    assert (usage["peak_bytes"], usage["final_bytes"]) == (3 * MIB, 0)
    assert "habits.cu" in usage["at_peak"][0]["where"]
    assert any("started after process" in gap for gap in answer["gaps"])
