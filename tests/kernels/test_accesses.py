"""Accesses inside kernels, on a GPU."""

import json

import pytest
from harness import compile_program, needs_gpu, run
from marks import HERE, USUAL, assert_clean, fires, marked, place, play

pytestmark = needs_gpu
OVERFLOW, FAULT, FREED = "kernel-overflow", "kernel-fault", "use-after-free"
MARKS = {"past_the_end": "set", "freed_argument": "set", "reads_unwritten": "twice"}


@pytest.mark.parametrize(
    "name, rule, severity, text",
    [
        (
            "past_the_end",
            OVERFLOW,
            "error",
            "24 accesses at this line were outside it, at offsets 4,000 to 4,095",
        ),
        (
            "before_the_start",
            OVERFLOW,
            "error",
            "reads 4 bytes just before the start of its argument 1",
        ),
        ("atomic", OVERFLOW, "error", "atomically updates 4 bytes just past the end"),
        ("vector_across_the_end", OVERFLOW, "error", "writes 16 bytes across the end"),
        ("asynchronous_copy", OVERFLOW, "error", "reads 4 bytes"),
        ("the_first_of_two", OVERFLOW, "error", "just past the end of its argument 1"),
        ("the_second_of_two", OVERFLOW, "error", "just past the end of its argument 2"),
        ("both_of_two", OVERFLOW, "error", "just past the end of its argument 2"),
        ("into_a_neighbour", OVERFLOW, "warning", "It lands in: 4,096 bytes"),
        ("through_a_struct", OVERFLOW, "error", "a block that its argument 1 points to"),
        ("through_memory", OVERFLOW, "error", "The block: 200 bytes"),
        ("host_pointer", OVERFLOW, "error", "the host's pageable memory"),
        ("variable", OVERFLOW, "error", "the end of the variable table"),
        ("one_thread_past_a_variable", OVERFLOW, "warning", "the end of the variable table"),
        ("shared_array", OVERFLOW, "error", "::first"),
        ("dynamic_shared", OVERFLOW, "error", "offset 80,000 of 80,000 bytes"),
        ("local_array", OVERFLOW, "error", "its local arrays"),
        ("not_inlined", OVERFLOW, "error", "In thread 31 of block 0"),
        ("freed_argument", FREED, "error", "through its argument 1"),
        ("freed_through_memory", FREED, "error", "It was freed by cudaFree"),
        ("misaligned", FAULT, "error", "8 bytes off their alignment"),
        ("assertion", FAULT, "error", "fails an assertion: rank() < limit"),
        ("reads_unwritten", "uninitialized-read", "warning", "that nothing has written"),
        ("sums_in_a_loop", "uninitialized-read", "warning", "that nothing has written"),
        ("staged_in_a_tile", "uninitialized-read", "warning", "that nothing has written"),
        ("unwritten_halves", "uninitialized-read", "warning", "that nothing has written"),
        ("unwritten_pairs_of_halves", "uninitialized-read", "warning", "that nothing has written"),
        ("accumulates", "uninitialized-read", "error", "that nothing has written"),
        ("a_key_equals_the_pattern", "uninitialized-read", "error", "that nothing has written"),
        ("one_counter_in_a_new_block", "uninitialized-read", "error", "offset 20,000"),
    ],
)
def test_the_line_inside_the_kernel(tmp_path, name, rule, severity, text):
    result, finding = fires(tmp_path, "accesses.cu", name, rule)
    assert text in result.stderr and finding["severity"] == severity, result.stderr
    assert place(finding["site"]) == marked(MARKS.get(name, name)) and finding["site"]["device"]
    assert any(
        frame["function"].startswith(name) for frame in finding["stack"] if "device" not in frame
    )


@pytest.mark.parametrize("name", ["unwritten_index", "unwritten_count", "unwritten_pointer"])
def test_an_address_from_unwritten_bytes_has_both_lines(tmp_path, name):
    result, finding = fires(tmp_path, "accesses.cu", name, "uninitialized-read")
    assert place(finding["site"]) == marked(name) and finding["severity"] == "error", result.stderr
    read = result.stderr.split("Those bytes are read\n")[1]
    assert "%s:%d\n" % marked(f"read_of_{name}") in read


def test_inlined_callers_and_the_thread(tmp_path):
    _, finding = fires(tmp_path, "accesses.cu", "before_the_start", OVERFLOW, runtime="shared")
    inner, outer = (frame for frame in finding["stack"] if frame.get("device"))
    assert inner["function"].startswith("left_of") and outer["function"].startswith("shift")
    assert (HERE / "accesses.cu").read_text().splitlines()[outer["line"] - 1].endswith("the caller")
    assert finding["thread"]["index"] == [0, 0, 0] and finding["thread"]["block_size"] == [64, 1, 1]
    assert finding["access"] == {"action": "read", "bytes": 4, "argument": 1}


def test_a_million_threads_are_one_finding(tmp_path):
    assert fires(tmp_path, "accesses.cu", "a_million_threads", OVERFLOW)[1]["count"] == 1


def test_without_lines_the_launch_is_the_site(tmp_path):
    result, finding = fires(tmp_path, "accesses.cu", "past_the_end", OVERFLOW, build=())
    assert "compile it with -lineinfo" in result.stderr
    assert finding["site"]["function"].startswith("past_the_end")


def test_the_kernels_line_in_sarif_suppressions_and_baselines(tmp_path):
    sarif, known, baseline = tmp_path / "sarif", tmp_path / "known", tmp_path / "baseline"
    flags = ("--write-suppressions", known, "--write-baseline", baseline)
    play(tmp_path, "accesses.cu", "past_the_end", "bug", *flags)
    play(tmp_path, "accesses.cu", "past_the_end", "bug", "--sarif", sarif, trace=True)
    (result,) = json.loads(sarif.read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == marked("set")[1]
    for flags in (("--suppressions", known), ("--baseline", baseline)):
        assert play(tmp_path, "accesses.cu", "past_the_end", "bug", *flags).status == 0
        assert play(tmp_path, "accesses.cu", "atomic", "bug", *flags).status == 1


def test_separate_compilation(tmp_path):
    build = (*USUAL, "-rdc=true", HERE / "linked_part.cu")
    _, finding = fires(tmp_path, "linked.cu", "in_another_file", OVERFLOW, build=build)
    assert place(finding["site"]) == marked("in_another_file")
    assert finding["kernel"] == "store_all(int*)"


@pytest.mark.parametrize(
    "name",
    [
        "cooperative",
        "in_clusters",
        "packed_arguments",
        "after_a_reset",
        "in_a_green_stream",
        "after_green_contexts",
        "captured",
        "node_updated",
        "graph_updated",
        "in_a_child_graph",
        "block_of_a_graph",
    ],
)
def test_every_kind_of_launch(tmp_path, name):
    result, finding = fires(tmp_path, "launches.cu", name, OVERFLOW)
    assert place(finding["site"]) == marked("set") and not result.summary["kernels_unchecked"]


@pytest.mark.parametrize("flags", [[], ["--strict"], ["--device-times"]])
def test_green_contexts_end_quietly_at_lower_levels(tmp_path, flags):
    command = [compile_program(HERE / "launches.cu", "-w", *USUAL), "after_green_contexts", "ok"]
    assert_clean(run(tmp_path, command, *flags, gpu=True, trace=True))


def test_ptx_that_the_driver_links(tmp_path):
    assert fires(tmp_path, "launches.cu", "linked_by_the_driver", OVERFLOW)[1]["kernel"] == "poke"


def test_a_fault_without_ptx_names_its_one_kernel(tmp_path):
    build = ("-gencode=arch=compute_90,code=sm_90",)
    result, finding = fires(tmp_path, "launches.cu", "fault_among_others", OVERFLOW, build=build)
    assert finding["kernel"].startswith("set(") and "there is no PTX" in result.stderr


@pytest.mark.parametrize("pattern", ["*", "-meet"])
def test_a_fault_after_many_twins_names_its_one_launch(tmp_path, pattern):
    name = "fault_after_many"
    _, finding = fires(tmp_path, "launches.cu", name, FAULT, f"--kernel-filter={pattern}")
    assert finding["kernel"].startswith("meet(")
    assert marked(name) in [place(frame) for frame in finding["stack"] if "file" in frame]


@pytest.mark.parametrize(
    "name",
    [
        "offset_to_another_block",
        "biased_and_end_pointers",
        "mapped_and_managed",
        "adjacent_mappings",
        "heap_of_the_device",
        "pool_blocks_in_flight",
        "a_grid_that_fills_the_device",
        "constant_tables",
        "sort_and_scan",
        "widened_loads",
        "narrow_atomics",
        "length_within_a_local_array",
        "row_with_the_lower_half_of_a_local_array",
        "a_full_queue",
    ],
)
def test_correct_programs_are_checked_and_quiet(tmp_path, name):
    result = play(tmp_path, "quiet.cu", name, "ok")
    assert_clean(result)
    assert (
        result.summary["kernels_checked"] and not result.summary["kernels_unchecked"]
    ), result.stderr


def test_a_recursive_kernel_runs_unchanged(tmp_path):
    result = play(tmp_path, "quiet.cu", "recursion", "ok")
    assert_clean(result)
    assert result.summary["kernels_unchecked"] == 1 and "(recursion)" in result.stderr


@pytest.mark.parametrize("env", [{}, {"CUDA_MODULE_LOADING": "EAGER"}], ids=["lazy", "eager"])
def test_kernels_that_wait_for_each_other_do_not_hang(tmp_path, env):
    result = play(
        tmp_path, "quiet.cu", "kernels_that_wait_for_each_other", "ok", env=env, timeout=30
    )
    assert (result.status, result.summary["errors"]) == (0, 0), result.stderr
