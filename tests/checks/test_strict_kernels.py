"""Red zones, guard pages and kernel arguments."""

import pytest
from scenarios import HERE, assert_clean, everywhere, fires, only_finding, play

SOURCE = "kernels.cu"
OVERFLOW, STALE = "kernel-overflow", "use-after-free"
NO_LEAKS = "--severity=leak=off"


@everywhere
@pytest.mark.parametrize(
    "name, rule, text",
    [
        ("past_end", OVERFLOW, "kernel fill wrote 4 bytes past the end of a block"),
        ("before_start", OVERFLOW, "kernel fill wrote 8 bytes before the start of a block"),
        ("past_pitched", OVERFLOW, "offsets 3,584 to 3,587"),
        ("past_managed", OVERFLOW, "4 bytes past the end of a managed block"),
        ("past_pinned", OVERFLOW, "4 bytes past the end of a pinned block"),
        ("past_pool_block", OVERFLOW, "4 bytes past the end of a pool block"),
        ("cpu_past_pinned", "host-overflow", "the CPU wrote 1 byte past the end"),
        ("found_at_synchronisation", OVERFLOW, "kernel fill wrote 4 bytes"),
        ("through_a_struct", OVERFLOW, "kernel fill_boxed wrote 1 byte"),
        ("into_the_neighbour", OVERFLOW, "wrote at least 1,024 bytes past the end"),
        ("back_into_the_neighbour", OVERFLOW, "wrote at least 1,024 bytes before the start"),
        ("past_end_in_graph", OVERFLOW, "kernel fill wrote 1 byte"),
        ("freed_argument", STALE, "kernel fill is given a block that was freed"),
        ("freed_argument_in_graph", STALE, "Its argument 1 is"),
        ("freed_argument_in_updated_graph", STALE, "kernel fill is given"),
    ],
)
def test_mistake_and_twin(tmp_path, gpu, name, rule, text):
    assert text in fires(tmp_path, SOURCE, name, rule, gpu=gpu)


@everywhere
@pytest.mark.parametrize("name", ["found_at_exit", "found_at_reset"])
def test_block_that_is_never_freed(tmp_path, gpu, name):
    assert "through other memory" in fires(tmp_path, SOURCE, name, OVERFLOW, NO_LEAKS, gpu=gpu)


@everywhere
def test_finding_has_the_launch_stack(tmp_path, gpu):
    finding = only_finding(play(tmp_path, SOURCE, "past_end", "bug", gpu=gpu), OVERFLOW)
    functions = [frame["function"].split("(")[0] for frame in finding["stack"]]
    assert functions[-3:] == ["overrun", "past_end", "main"]


@everywhere
def test_places_that_launch_one_kernel_are_told_apart(tmp_path, gpu):
    finding = only_finding(play(tmp_path, SOURCE, "late_in_a_loop", "bug", gpu=gpu), OVERFLOW)
    lines = (HERE / SOURCE).read_text().splitlines()
    assert lines[finding["stack"][1]["line"] - 1].endswith("// the second place")


@everywhere
def test_each_launch_call(tmp_path, gpu):
    name = "freed_argument_in_each_call"
    assert_clean(play(tmp_path, SOURCE, name, "ok", gpu=gpu))
    result = play(tmp_path, SOURCE, name, "bug", gpu=gpu)
    assert result.rules == [STALE] * 3, result.stderr


@everywhere
def test_launches_in_a_series_are_counted_and_known_to_end(tmp_path, gpu):
    name = "faults_after_a_series"
    assert play(tmp_path, SOURCE, name, "ok", gpu=gpu).summary["kernels"] == 200
    assert only_finding(play(tmp_path, SOURCE, name, "bug", gpu=gpu), OVERFLOW)["kernel"] == "peek"


@everywhere
def test_suspects_and_the_one_kernel(tmp_path, gpu):
    text = fires(tmp_path, SOURCE, "one_of_several", OVERFLOW, gpu=gpu)
    assert all(f"kernel {name}, launched" in text for name in ("peek", "fill", "fill_boxed"))
    text = fires(tmp_path, SOURCE, "one_of_several", OVERFLOW, "--check-each-launch", gpu=gpu)
    assert "kernel fill wrote" in text and "fill_boxed" not in text and "peek" not in text


@everywhere
@pytest.mark.parametrize(
    "name, flag, rule, text",
    [
        ("reads_past_end", "--guard-pages", OVERFLOW, "It was given: 4,096 bytes"),
        ("reads_before_start", "--guard-start", OVERFLOW, "kernel peek read or wrote outside"),
        ("reads_past_odd_size", "--guard-alignment=16", OVERFLOW, "kernel peek read"),
        ("past_end", "--guard-pages", OVERFLOW, "wrote 4 bytes past the end"),
        ("before_start", "--guard-pages", OVERFLOW, "wrote 8 bytes before the start"),
        ("faults_through_stale_struct", "--guard-pages", OVERFLOW, "pointer to a freed block"),
        ("faults_unnoticed", "--guard-pages", OVERFLOW, "kernel peek read"),
        ("freed_argument", "--guard-pages", STALE, "kernel fill is given"),
        ("past_managed", "--guard-pages", OVERFLOW, "1 block had red zones in place of a guard"),
        ("past_end", "--guard-budget=1M", OVERFLOW, "1 block had red zones in place of a guard"),
    ],
)
def test_guard_pages(tmp_path, gpu, name, flag, rule, text):
    assert text in fires(tmp_path, SOURCE, name, rule, "--guard-pages", flag, gpu=gpu)


@everywhere
def test_red_zones_alone_miss_a_read(tmp_path, gpu):
    assert_clean(play(tmp_path, SOURCE, "reads_past_end", "bug", gpu=gpu))
