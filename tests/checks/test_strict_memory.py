"""The quarantine, the host's side, and bytes that were never written."""

import ctypes.util

import pytest
from harness import needs_gpu, run
from scenarios import assert_clean, everywhere, fires, only_finding, play, program

SOURCE = "memory.cu"
STALE, BOUNDS, HOST = "use-after-free", "out-of-bounds", "host-overflow"
UNWRITTEN, RACE = "uninitialized-read", "host-buffer-race"


@everywhere
@pytest.mark.parametrize(
    "name, rule, text",
    [
        ("stale_copy", STALE, "It was freed by cudaFree"),
        ("stale_pool_fill", STALE, "It was freed by cudaFreeAsync"),
        ("second_free", "double-free", "already freed"),
        ("copy_into_zone", BOUNDS, "1 byte past the end"),
        ("copy_starts_in_zone", BOUNDS, "starts 4 bytes past the end of a block"),
        ("fill_before_block", BOUNDS, "starts 8 bytes before a block"),
        ("node_into_zone", BOUNDS, "1 byte past the end"),
        ("fill_node_into_zone", BOUNDS, "1 byte past the end"),
        ("huge_heap_buffer", HOST, "The buffer: 209,715,200 bytes"),
        ("aligned_heap_buffer", HOST, "reads 1 byte past the end of a host buffer"),
        ("usable_size", HOST, "The buffer: 1 byte"),
        ("dead_vector", STALE, "reads a host buffer that was freed"),
        ("reallocated_buffer", STALE, "at reallocated_buffer"),
        ("unmapped_source", STALE, "a host buffer that was unmapped"),
        ("unmapped_while_registered", "freed-while-registered", "are unmapped while"),
        ("freed_while_registered", "freed-while-registered", "10,000 bytes of host memory"),
        ("download_of_unwritten", UNWRITTEN, "offsets 1,024 to 2,047"),
        ("written_through_other_memory", UNWRITTEN, "downloads 4,096 bytes"),
        ("padding_is_not_unwritten", UNWRITTEN, "to 2,559"),
        ("row_padding_is_not_unwritten", UNWRITTEN, "to 4,095"),
        ("refilled_without_waiting", RACE, "the CPU changed the source of cudaMemcpyAsync"),
    ],
)
def test_mistake_and_twin(tmp_path, gpu, name, rule, text):
    assert text in fires(tmp_path, SOURCE, name, rule, gpu=gpu)


@everywhere
def test_heap_buffers_of_each_size(tmp_path, gpu):
    name = "heap_buffers_of_each_size"
    assert_clean(play(tmp_path, SOURCE, name, "ok", gpu=gpu))
    assert only_finding(play(tmp_path, SOURCE, name, "bug", gpu=gpu), HOST)["count"] == 4


def test_a_range_that_has_ended_labels_no_finding(tmp_path):
    result = play(tmp_path, SOURCE, "freed_after_a_range", "bug")
    assert only_finding(result, "freed-while-registered")["range"] == "outer"


def test_address_is_reused_without_a_quarantine(tmp_path):
    result = play(tmp_path, SOURCE, "stale_copy", "bug", "--quarantine=0")
    assert STALE not in result.rules and "not so" in result.stderr


@needs_gpu
def test_change_of_a_pending_source_is_an_error(tmp_path):
    text = fires(tmp_path, SOURCE, "refilled_while_pending", RACE, gpu=True)
    assert f"error: {RACE}" in text and "still pending" in text


@everywhere
@pytest.mark.parametrize("name", ["source_written_by_the_stream", "source_filled_before_release"])
def test_source_that_may_change(tmp_path, gpu, name):
    assert_clean(play(tmp_path, SOURCE, name, "ok", gpu=gpu))


def test_steps_aside_for_address_sanitizer(tmp_path):
    sanitized = program(SOURCE, "-Xcompiler", "-fsanitize=address")
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    result = run(tmp_path, [sanitized, "dead_vector", "ok"], "--strict", env=environment)
    assert_clean(result)
    assert "heap buffers are not checked" in result.stderr and "libasan" in result.stderr


def test_steps_aside_for_another_allocator(tmp_path):
    environment = {"LD_PRELOAD": ctypes.util.find_library("jemalloc")}
    if not environment["LD_PRELOAD"]:
        pytest.skip("needs libjemalloc2")
    result = play(tmp_path, SOURCE, "aligned_heap_buffer", "bug", env=environment)
    assert_clean(result)
    assert "heap buffers are not checked" in result.stderr and "libjemalloc" in result.stderr
    fires(tmp_path, SOURCE, "unmapped_while_registered", "freed-while-registered", env=environment)


def test_follows_a_position_dependent_program(tmp_path):
    fixed = program(SOURCE, "-Xcompiler", "-fno-pie,-no-pie")
    only_finding(run(tmp_path, [fixed, "dead_vector", "bug"], "--strict"), STALE)
