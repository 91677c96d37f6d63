"""Races between kernels, copies and the CPU."""

import signal

import pytest
from harness import needs_gpu
from marks import assert_clean, fires, marked, place, play

RACE, ORDER, HOST = "stream-race", "stream-order", "host-buffer-race"
everywhere = pytest.mark.parametrize("gpu", [False, pytest.param(True, marks=needs_gpu)])


@needs_gpu
@pytest.mark.parametrize(
    "name, rule, first, second",
    [
        ("kernel_and_kernel", RACE, ("write", "set"), ("read", "twice")),
        ("one_of_two_buffers", RACE, ("write", "one_of_two_buffers"), ("read", "twice")),
        ("the_later_of_two_stores", RACE, ("write", "the_later_of_two_stores"), ("read", "twice")),
        ("late_in_a_loop", RACE, ("write", "late_in_a_loop"), ("write", None)),
        ("end_of_a_strided_loop", RACE, ("write", "set_by_strides"), ("write", None)),
        ("through_a_loaded_pointer", RACE, ("write", "clear_field"), ("read", "twice")),
        ("copy_then_a_loaded_pointer", RACE, ("read", None), ("write", "clear_field")),
        ("upload_then_kernel", RACE, ("write", None), ("read", "twice")),
        ("kernel_then_download", RACE, ("write", "set"), ("read", None)),
        ("on_a_variable", RACE, ("write", None), ("read", "on_a_variable")),
        ("variable_then_download", RACE, ("write", "publish"), ("read", None)),
        ("in_a_graph", RACE, ("write", "set"), ("read", "twice")),
        ("before_its_allocation", ORDER, ("allocate", None), ("write", "set")),
        ("freed_while_in_use", ORDER, ("write", "set"), ("free", None)),
        ("graph_frees_before_its_join", ORDER, ("write", "set"), ("free", None)),
    ],
)
def test_both_sides(tmp_path, name, rule, first, second):
    result, finding = fires(tmp_path, "races.cu", name, rule)
    assert sorted(side["action"] for side in finding["sides"]) == sorted([first[0], second[0]])
    for action, mark in (first, second):
        sides = [side for side in finding["sides"] if side["action"] == action]
        assert any(not mark or place(side["site"]) == marked(mark) for side in sides)
    assert finding["severity"] == "error", result.stderr


@needs_gpu
@pytest.mark.parametrize(
    "name", ["chunks_that_overlap", "bands_that_share_a_row", "fill_within_a_kernels_range"]
)
def test_dense_ranges_that_overlap_are_a_warning(tmp_path, name):
    result, finding = fires(tmp_path, "races.cu", name, RACE)
    assert finding["severity"] == "warning", result.stderr


@needs_gpu
@pytest.mark.parametrize(
    "name",
    [
        "slots_of_one_cache",
        "interior_and_boundary",
        "atomics_only",
        "a_pipeline_of_chunks",
        "batches_of_alternate_blocks",
    ],
)
def test_correct_programs(tmp_path, name):
    assert_clean(play(tmp_path, "races.cu", name, "ok"))


@everywhere
@pytest.mark.parametrize(
    "name",
    [
        "read_too_early",
        "rows_without_gaps",
        "registered_target",
        "target_in_a_batch",
        "written_to_a_file",
        "written_with_flags",
        "sent_in_a_batch",
        "written_by_number",
        "gathered_by_number",
        "written_in_the_background",
        "after_a_finished_host_function",
        "own_handler",
        "handler_of_standard_c",
    ],
)
def test_the_cpu_against_a_pending_copy(tmp_path, gpu, name):
    result, finding = fires(tmp_path, "buffers.cu", name, HOST, gpu=gpu, runtime="shared")
    assert place(finding["site"]) == marked(name) and finding["severity"] == "error", result.stderr


@everywhere
def test_a_download_in_a_graph_is_a_warning(tmp_path, gpu):
    name = "target_in_a_graph"
    result, finding = fires(tmp_path, "buffers.cu", name, HOST, gpu=gpu, runtime="shared")
    assert place(finding["site"]) == marked(name) and finding["severity"] == "warning"


def test_the_source_of_a_pending_batch_is_freed(tmp_path):
    name = "source_of_a_batch"
    result, finding = fires(tmp_path, "buffers.cu", name, HOST, gpu=False, runtime="shared")
    assert (
        place(finding["site"]) == marked("batch") and finding["severity"] == "error"
    ), result.stderr


@everywhere
def test_a_batch_that_happened_to_finish_is_a_warning(tmp_path, gpu):
    name = "source_of_a_finished_batch"
    result, finding = fires(tmp_path, "buffers.cu", name, HOST, gpu=gpu, runtime="shared")
    assert finding["severity"] == "warning" and "with no wait for the copy" in result.stderr
    assert place(finding["site"]) == marked("batch")


@everywhere
@pytest.mark.parametrize(
    "name",
    [
        "the_other_half",
        "between_the_rows",
        "event_in_a_graph",
        "flag_in_a_graph",
        "beside_a_registered_target",
        "behind_a_host_function",
        "behind_a_wait_for_a_value",
    ],
)
def test_what_is_still_the_cpus(tmp_path, gpu, name):
    assert_clean(play(tmp_path, "buffers.cu", name, "ok", gpu=gpu, runtime="shared"))


@everywhere
def test_a_handler_that_is_installed_past_the_hooks_stays(tmp_path, gpu):
    name = "handler_past_the_hooks"
    assert_clean(play(tmp_path, "buffers.cu", name, "ok", gpu=gpu, runtime="shared"))


@everywhere
def test_a_thread_that_blocks_its_signals_survives_its_race(tmp_path, gpu):
    assert_clean(play(tmp_path, "buffers.cu", "signals_blocked", "bug", gpu=gpu, runtime="shared"))


@everywhere
def test_a_stack_is_never_protected(tmp_path, gpu):
    name = "registered_on_the_stack"
    assert_clean(play(tmp_path, "buffers.cu", name, "ok", gpu=gpu, runtime="shared"))


def test_a_crash_is_still_a_crash(tmp_path):
    result = play(tmp_path, "buffers.cu", "crash", "ok", gpu=False, runtime="shared")
    assert result.report["runs"][0]["signal"] == signal.SIGSEGV
