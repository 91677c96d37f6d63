"""`cuwarden doctor` tells a working machine from a broken one."""

import shutil

from harness import CUWARDEN, ON_STAND_IN, TESTS, execute
from jobs import after_mounting, copy_build, needs_mounts, workload


def doctor(*words, prefix=(), cuwarden=CUWARDEN, **options):
    done = execute([*prefix, cuwarden, "doctor", *words], **options)
    lines = [line for line in done.stdout.splitlines() if not line.startswith(" ")]
    return done, {line[9:23].strip(): line[:8].strip() for line in lines}


def test_a_working_machine():
    done, verdicts = doctor(env=ON_STAND_IN)
    assert done.returncode == 0, done.stdout
    for subject in ["libraries", "LTTng", "Babeltrace", "CUDA driver"]:
        assert verdicts[subject] == "ok"
    assert "CUPTI" in verdicts


def test_no_lttng_tools(tmp_path):
    done, verdicts = doctor(env={"PATH": tmp_path})
    assert (done.returncode, verdicts["LTTng"]) == (0, "limited")
    assert "Install lttng-tools" in done.stdout


def test_a_daemon_that_does_not_start(tmp_path):
    done, verdicts = doctor(env={"LTTNG_SESSION_CONFIG_XSD_PATH": tmp_path})
    assert (done.returncode, verdicts["LTTng"]) == (1, "broken")


def test_a_missing_library(tmp_path):
    cuwarden, _ = copy_build(tmp_path / "copy")
    (tmp_path / "copy/libcuwarden-trace.so").unlink()
    done, verdicts = doctor(cuwarden=cuwarden)
    assert (done.returncode, verdicts["libraries"], verdicts["LTTng"]) == (1, "broken", "broken")


@needs_mounts
def test_little_shared_memory():
    done, verdicts = doctor(prefix=after_mounting("mount -t tmpfs -o size=1m tmpfs /dev/shm"))
    assert (verdicts["shared memory"], verdicts["LTTng"]) == ("limited", "ok")
    assert "--shm-size" in done.stdout


def test_a_shared_runtime():
    done, verdicts = doctor(workload())
    assert "shared CUDA runtime, libcudart.so." in done.stdout and "line numbers" not in verdicts


def test_a_stripped_static_runtime(tmp_path):
    program = shutil.copy(workload(runtime="static"), tmp_path)
    assert execute(["strip", program]).returncode == 0
    done, verdicts = doctor(program)
    assert "runtime statically" in done.stdout and verdicts["line numbers"] == "limited"


def test_a_script(tmp_path):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    assert "it is a script" in doctor(tmp_path / "script")[0].stdout


def test_a_cupti_that_is_newer_than_the_driver_is_passed_over(tmp_path):
    for name, flags in {"libcupti.so.13": [], "libcupti.so.12": ["-DOLD"]}.items():
        command = ["cc", "-shared", *flags, TESTS / "cli/fake_cupti.c", "-o", tmp_path / name]
        assert execute(command).returncode == 0
    done, _ = doctor(env={"LD_LIBRARY_PATH": f"{tmp_path}:{ON_STAND_IN['LD_LIBRARY_PATH']}"})
    assert f"{tmp_path}/libcupti.so.12" in done.stdout
