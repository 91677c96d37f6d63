"""Awkward machines and users, many runs at once, and privacy."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
from harness import execute
from jobs import NO_PASSWD_ENTRY, Job, after_mounting, as_user, can_unshare, copy_build
from jobs import count_events, needs_mounts, needs_root, public_folder, rules_of, workload

NOBODY = 65534
USERS = [pytest.param(None, id="self"), pytest.param(NO_PASSWD_ENTRY, marks=needs_root)]


@pytest.fixture(scope="module")
def public():
    with public_folder() as folder:
        yield folder, *copy_build(folder / "build")


def start(public, user, *steps, **options):
    folder, cuwarden, program = public
    prefix = as_user(user) if user else []
    return Job(folder, [program, *steps], cuwarden=cuwarden, prefix=prefix, **options)


def assert_recorded(job, calls):
    assert job.finish(600) == 0, job.stderr
    assert job.report["complete"] is True
    assert job.report["summary"]["calls"] == calls
    assert job.report["summary"]["lost_events"] == 0
    # Beside the calls, a trace holds a few modules, stacks and journal lines.
    assert calls < count_events(job.trace) < calls + 200
    job.assert_nothing_is_left()


@needs_mounts
def test_little_shared_memory_and_many_cpus(tmp_path):
    (tmp_path / "possible").write_text("0-127\n")
    mounts = after_mounting(
        "mount -t tmpfs -o size=64m tmpfs /dev/shm;"
        f"mount --bind {tmp_path}/possible /sys/devices/system/cpu/possible"
    )
    with Job(tmp_path, [workload(), "calls=1000", "wait"], prefix=mounts) as job:
        space = os.statvfs(f"/proc/{job.ready().program}/root/dev/shm")
        assert space.f_bavail * space.f_frsize > 60 << 20
        assert_recorded(job, 1000)
        assert list(job.trace.rglob("calls_127"))


@needs_mounts
def test_a_process_that_finds_shared_memory_full_is_still_checked(tmp_path):
    mount = after_mounting("mount -t tmpfs -o size=64m tmpfs /dev/shm")
    # The first process keeps its buffers while the second runs.
    script = """
        "$0" calls=2 wait | {
        read -r ready; cat /dev/zero >/dev/shm/hog; "$0" overflow >&2; echo "$ready"; cat; }"""
    with Job(tmp_path, ["sh", "-c", script, workload()], prefix=mount) as job:
        assert job.ready().finish() == 1
        assert rules_of(job.report) == ["out-of-bounds"]
        assert job.report["complete"] is False
        job.assert_nothing_is_left()


@needs_root
@pytest.mark.parametrize("user", [NOBODY, NO_PASSWD_ENTRY])
@pytest.mark.parametrize("home", ["/usr", "/nonexistent", ""])
def test_a_user_without_a_usable_home(public, user, home):
    with start(public, user, "calls=1000", "wait", env={"HOME": home}) as job:
        assert_recorded(job.ready(), 1000)


@pytest.mark.skipif(not can_unshare("--map-root-user"), reason="needs a user namespace")
def test_root_in_a_container_that_has_no_other_id(tmp_path):
    with Job(tmp_path, [workload(), "calls=1000", "wait"], prefix=["unshare", "-r"]) as job:
        assert_recorded(job.ready(), 1000)


@needs_mounts
@pytest.mark.parametrize("uid", [0, NO_PASSWD_ENTRY])
def test_the_machines_own_daemon_is_left_alone(public, uid):
    folder, cuwarden, program = public
    # That daemon lives and dies with a private set of namespaces.
    machine = ["unshare", "--mount-proc", "--net", "--pid", "--kill-child", "sh", "-ec"]
    script = """
        mount -t tmpfs tmpfs /run; mount -t tmpfs tmpfs /dev/shm
        lttng-sessiond --no-kernel --daemonize
        "$@"
        lttng list"""
    member = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--groups=tracing"]
    prefix = [*machine, script, "sh", *member]
    with Job(folder, [program, "calls=1000"], cuwarden=cuwarden, prefix=prefix) as job:
        assert_recorded(job, 1000)
        assert "no available recording session" in job.stdout


@pytest.mark.parametrize("user", USERS)
def test_sixteen_runs_at_once_do_not_mix(public, user):
    counts = [1000 * (1 + number) for number in range(16)]
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(start(public, user, "calls=2", "wait", f"calls={count - 2}"))
            for count in counts
        ]
        assert len({job.ready().home for job in jobs}) == 16
        for job in jobs:
            job.resume()
        for job, count in zip(jobs, counts):
            assert_recorded(job, count)


def tcp_listeners_of(pid):
    sockets = {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


@needs_root
@pytest.mark.parametrize("user", USERS)
def test_another_user_can_reach_neither_the_trace_nor_the_daemon(public, user):
    mask = os.umask(0)
    try:
        job = start(public, user, "calls=1000", "wait")
    finally:
        os.umask(mask)
    with job:
        job.ready()
        ask = ["env", f"LTTNG_HOME={job.home}", "lttng", "--no-sessiond", "list"]
        owner, stranger = as_user(job.home.stat().st_uid), as_user(NOBODY)
        assert "cuwarden" in execute([*owner, *ask]).stdout
        assert "cuwarden" not in execute([*stranger, *ask]).stdout
        for folder in [job.trace, job.trace / "ctf", job.trace / "journal", job.home]:
            assert "denied" in execute([*stranger, "ls", folder], env={"LC_ALL": "C"}).stderr
            assert execute([*stranger, "touch", folder / "file"]).returncode != 0
        assert tcp_listeners_of(job.helper("lttng-sessiond")) == []
        assert_recorded(job, 1000)


@needs_mounts
def test_no_shared_memory_is_left(tmp_path):
    listing = ["sh", "-c", '"$@" && ls /dev/shm', "sh"]
    prefix = [*after_mounting("mount -t tmpfs tmpfs /dev/shm"), *listing]
    with Job(tmp_path, [workload(), "calls=1000"], prefix=prefix) as job:
        assert_recorded(job, 1000)
        # LTTng-UST's own two pages, which every traced program on a machine shares.
        assert job.stdout.split() == ["done", "lttng-ust-wait-8", "lttng-ust-wait-8-0"]


def test_ten_million_calls_from_eight_threads_are_all_recorded(tmp_path):
    with Job(tmp_path, [workload(), "threads=10000000"]) as job:
        try:
            assert_recorded(job, 10_000_000)
        finally:
            shutil.rmtree(job.trace, ignore_errors=True)
