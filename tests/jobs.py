"""For tests of the command itself: runs in progress, their daemons, other users, and relays."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, CUWARDEN, STANDIN, TESTS, compile_program, execute

NO_PASSWD_ENTRY = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act as another user")


def can_unshare(*flags):
    return execute(["unshare", *flags, "true"]).returncode == 0


needs_mounts = pytest.mark.skipif(not can_unshare("--mount"), reason="needs a mount namespace")


def workload(*flags, **options):
    return compile_program(TESTS / "cli/workload.cpp", *flags, **options)


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


def after_mounting(script):
    """A prefix that runs a command in a private mount namespace, once the script has set it up."""
    return ["unshare", "--mount", "sh", "-ec", f'{script}; exec "$@"', "sh"]


@contextlib.contextmanager
def public_folder():
    """Unlike tmp_path, every user can reach and write it."""
    with tempfile.TemporaryDirectory(prefix="cuwarden_test_", dir="/tmp") as name:
        os.chmod(name, 0o1777)
        yield Path(name)


def copy_build(folder):
    """The command, its libraries and the workload, for a user who cannot reach the build tree."""
    folder.mkdir(exist_ok=True)
    for path in [CUWARDEN, workload(), *BUILD.glob("libcuwarden*.so")]:
        shutil.copy(path, folder)
    shutil.copytree(STANDIN, folder / STANDIN.name)
    return folder / "cuwarden", folder / "workload"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def processes_naming(text):
    """{pid: name} of the living processes that have the text in their command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(text) in (folder / "cmdline").read_bytes():
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def count_events(trace):
    """How many events Babeltrace reads; it must find none discarded."""
    done = execute(["babeltrace2", trace, "-c", "sink.utils.counter", "-p", "step=+0"])
    assert done.returncode == 0, done.stderr
    assert re.search(r"\b0 Discarded event messages", done.stdout), done.stdout
    return int(re.search(r"(\d+) Event messages?", done.stdout)[1])


def report_of(trace):
    """The exit status and JSON of `cuwarden report`."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.json")
        done = execute([CUWARDEN, "report", trace, "--json", path])
        assert path.exists(), done.stderr
        return done.returncode, json.loads(path.read_text())


def rules_of(report):
    return sorted(finding["rule"] for finding in report["findings"])


class Job:
    """`cuwarden run` on the stand-in, in a process group of its own, while it runs."""

    def __init__(self, folder, command, *flags, prefix=(), cuwarden=CUWARDEN, env=None):
        folder = Path(tempfile.mkdtemp(dir=folder))
        folder.chmod(0o777)
        self.trace, self.json, self.log = folder / "trace", folder / "report.json", folder / "log"
        words = [*prefix, cuwarden, "run", "--no-gpu", "-o", self.trace, "--json", self.json]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in [*words, *flags, "--", *command]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=folder,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )
        self.program = self.home = None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.__exit__(*failure)

    def ready(self):
        """Waits for the workload's `wait`."""
        line = self.process.stdout.readline()
        assert line.startswith("ready "), self.stderr
        self.program = int(line.split()[1])
        environment = Path(f"/proc/{self.program}/environ").read_text(errors="replace")
        if home := re.search(r"(?:^|\0)LTTNG_HOME=([^\0]*)", environment):
            self.home = Path(home[1])
        return self

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def helper(self, name):
        running = {**processes_naming(str(self.home)), **processes_naming(str(self.trace))}
        (pid,) = [pid for pid, its_name in running.items() if its_name == name]
        return pid

    def finish(self, timeout=120):
        self.stdout, _ = self.process.communicate(timeout=timeout)
        return self.process.returncode

    def assert_nothing_is_left(self):
        for text in filter(None, [self.home, self.trace]):
            wait_until(lambda: not processes_naming(str(text)))
        assert self.home is None or not self.home.exists()

    @property
    def stderr(self):
        return self.log.read_text(errors="replace")

    @property
    def report(self):
        assert self.json.exists(), self.stderr
        return json.loads(self.json.read_text())


def free_ports(count):
    with contextlib.ExitStack() as stack:
        holders = [stack.enter_context(socket.socket()) for _ in range(count)]
        for holder in holders:
            holder.bind(("127.0.0.1", 0))
        return [holder.getsockname()[1] for holder in holders]


class Relay:
    """An lttng-relayd on the loopback interface."""

    def __init__(self, folder):
        self.output = folder / "relayed"
        control, data, live = free_ports(3)
        self.address = f"127.0.0.1:{control}:{data}"
        ports = {"control": control, "data": data, "live": live}
        self.process = subprocess.Popen(
            ["lttng-relayd", f"--output={self.output}"]
            + [f"--{name}-port=tcp://127.0.0.1:{port}" for name, port in ports.items()],
            env={**os.environ, "LTTNG_RELAYD_HEALTH": str(folder / "health")},
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: self.listens(control) and self.listens(data))

    def listens(self, port):
        assert self.process.poll() is None, "the relay did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
