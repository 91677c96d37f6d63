"""Forks, closed descriptors, unwinding, unloading and the end of the process."""

import pytest
from preloaded import HERE, alone, everywhere, library, program, rules, without_cuda
from harness import ON_STAND_IN, execute, needs_gpu, run

OWNERS = pytest.mark.parametrize(
    "gpu, runtime",
    [
        (False, "shared"),
        pytest.param(True, "shared", marks=needs_gpu),
        pytest.param(True, "static", marks=needs_gpu),
    ],
)


@everywhere
def test_status_errno_and_last_error_are_kept(machine):
    command = [program("habits.c"), "overrun"]
    watched = alone(command, machine)
    assert watched.stdout == execute(command, env=machine).stdout
    assert watched.stdout.startswith("status 1, ") and rules(watched) == ["out-of-bounds"]


@everywhere
def test_exceptions_and_pthread_exit_in_a_c_program(machine):
    done = alone([program("habits.c"), "unwinds", library("unwinder.cpp")], machine)
    assert (done.returncode, done.stdout) == (0, "destroyed\ncaught\ndestroyed\n")


@everywhere
def test_forks_while_other_threads_are_in_calls(tmp_path, machine):
    done = run(tmp_path, [program("habits.c"), "forks"], gpu=machine != ON_STAND_IN, trace=True)
    assert (done.status, done.stdout, done.findings) == (0, "30 children\n", []), done.stderr
    assert done.summary["lost_events"] == 0


@pytest.mark.parametrize("handlers", ["0", "1", "2", "012"])
def test_fork_handlers_that_call_cuda(tmp_path, handlers):
    command = ["timeout", "-sKILL", "30", program("habits.c"), "atfork", handlers]
    done = run(tmp_path, command, trace=True)
    assert (done.status, done.stdout, done.findings) == (0, "child 0\n", []), done.stderr
    assert (done.summary["processes"], done.summary["lost_events"]) == (1, 0)


@everywhere
def test_children_are_followed(tmp_path, machine):
    done = run(tmp_path, [program("habits.c"), "family"], gpu=machine != ON_STAND_IN, trace=True)
    assert (done.status, done.rules) == (1, ["leak", "out-of-bounds"])
    assert len(done.report["processes"]) == 3 and done.report["complete"]


@pytest.mark.parametrize("how", ["close", "close_range", "closefrom"])
@pytest.mark.parametrize("trace", [True, False])
def test_a_program_that_closes_every_descriptor(tmp_path, how, trace):
    done = run(tmp_path, [program("habits.c"), "closes", how, tmp_path], trace=trace)
    assert (done.status, done.stdout) == (0, "64 untouched\n"), done.stderr
    assert (done.summary["calls"], done.summary["lost_events"]) == (300003, 0)


@pytest.mark.parametrize("attempt", range(6))
def test_exit_from_a_signal_handler_in_the_middle_of_a_call(tmp_path, attempt):
    done = run(tmp_path, [program("habits.c"), "exits"], trace=True, timeout=60)
    assert done.status == 7, done.stderr
    assert set(done.rules) <= {"leak"}  # the signal may fall between two calls


def test_a_pending_cancellation_waits_for_the_programs_own_point(tmp_path):
    done = run(tmp_path, [program("habits.c"), "cancels"], trace=True, timeout=60)
    assert (done.status, done.stdout) == (0, "cancelled at its own point\n"), done.stderr


def test_a_thread_that_outlives_the_main_one(tmp_path):
    done = run(tmp_path, [program("habits.c"), "leaves-main"], trace=True)
    assert (done.status, done.rules) == (1, ["out-of-bounds"]), done.stderr
    assert done.findings[0]["stack"][0]["function"] == "overrun"


def test_a_finding_on_a_small_stack(tmp_path):
    done = run(tmp_path, [program("habits.c"), "fiber"], trace=True)
    assert (done.status, done.rules) == (1, ["out-of-bounds"]), done.stderr
    assert done.findings[0]["stack"][0]["line"]


def test_a_finding_leaves_the_signal_mask():
    assert alone([program("habits.c"), "mask"]).stdout.endswith("blocked 1 0\n")


def test_a_program_that_ends_with_no_descriptor_to_spare(tmp_path):
    done = run(tmp_path, [program("habits.c"), "hoards"], trace=True)
    assert (done.stdout, done.findings) == ("done\n", [])
    assert done.status < 128, done.stderr


def owning(tmp_path, where, runtime, flags):
    if where == "program":
        return [program("owner.cpp", "-DMAIN", *flags, runtime=runtime)]
    owner = library("owner.cpp", *flags, runtime=runtime)
    if where == "linked":
        return [without_cuda(tmp_path, "linked.c", owner, "-Wl,--allow-shlib-undefined")]
    return [program("habits.c"), "loads", "keep", owner]


@OWNERS
@pytest.mark.parametrize("where", ["program", "linked", "opened"])
@pytest.mark.parametrize("flags, expected", [([], []), (["-DFORGETS"], ["leak"])])
def test_leaks_are_judged_after_static_destructors(tmp_path, gpu, runtime, where, flags, expected):
    command = owning(tmp_path, where, runtime, flags)
    done = run(tmp_path, command, "--severity", "leak=error", gpu=gpu, trace=True)
    assert (done.rules, done.status) == (expected, len(expected)), done.stderr


@OWNERS
@pytest.mark.parametrize("where", ["program", "linked", "opened"])
def test_a_free_in_a_destructor_function_is_no_error(tmp_path, gpu, runtime, where):
    command = owning(tmp_path, where, runtime, ["-DDESTRUCTOR_FUNCTION"])
    done = run(tmp_path, command, gpu=gpu, trace=True)
    assert done.status == 0, done.stderr
    assert runtime == "static" or done.findings == []


def test_a_library_that_takes_anothers_place_gets_its_own_lines(tmp_path):
    owners = [library("owner.cpp", "-DFORGETS", f"-DSECOND={second}") for second in (0, 1)]
    done = run(tmp_path, [program("habits.c"), "loads", "unload", *owners])
    source = (HERE / "owner.cpp").read_text().splitlines()
    blamed = {f["bytes"]: source[f["stack"][0]["line"] - 1].split()[-1] for f in done.findings}
    assert blamed == {1000: "first", 2000: "second"}
