"""A block that is lost is an error, and one that the program still reaches is a warning."""

import pytest
from harness import compile_program, needs_gpu, run
from scenarios import HERE, assert_clean, only_finding

targets = pytest.mark.parametrize(
    "gpu, runtime",
    [
        (False, "shared"),
        pytest.param(True, "shared", marks=needs_gpu),
        pytest.param(True, "static", marks=needs_gpu),
    ],
)


def play(folder, name, form, *flags, gpu=False, runtime="shared"):
    program = compile_program(HERE / "kept.cu", "-w", runtime=runtime)
    return run(folder, [program, name, form], *flags, gpu=gpu)


@targets
@pytest.mark.parametrize(
    "name",
    [
        "in_a_global",
        "by_an_inner_pointer",
        "in_a_thread_local",
        "through_heap_objects",
        "through_a_heap_object_that_was_freed",
        "beside_a_library_handle",
    ],
)
@pytest.mark.parametrize(
    "form, expected", [("ok", ("warning", True, 0)), ("bug", ("error", False, 1))]
)
def test_kept_or_lost(tmp_path, gpu, runtime, name, form, expected):
    done = play(tmp_path, name, form, gpu=gpu, runtime=runtime)
    leak = only_finding(done, "leak")
    assert (leak["severity"], leak["reachable"], done.status) == expected
    assert ("still reachable" in leak["message"]) == leak["reachable"]


@pytest.mark.parametrize("form, reachable", [("ok", True), ("bug", False)])
def test_cuwardens_own_tables_keep_no_block(tmp_path, form, reachable):
    leak = only_finding(play(tmp_path, "beside_dangling_pointers", form), "leak")
    assert (leak["reachable"], leak["blocks"]) == (reachable, 8)


@pytest.mark.parametrize("form, status", [("ok", 0), ("bug", 1)])
def test_the_same_under_strict(tmp_path, form, status):
    done = play(tmp_path, "through_heap_objects", form, "--strict")
    assert (done.rules, done.status) == (["leak"], status)


def test_a_severity_makes_it_an_error_again(tmp_path):
    assert play(tmp_path, "in_a_global", "ok", "--severity=leak=error").status == 1


@targets
def test_cubs_cache_is_its_own(tmp_path, gpu, runtime):
    done = play(tmp_path, "by_cub", "ok", gpu=gpu, runtime=runtime)
    assert_clean(done)
    assert [library["name"] for library in done.summary["libraries"]] == ["CUB"]
