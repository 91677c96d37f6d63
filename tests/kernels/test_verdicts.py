"""What the host makes of a twin's reports and records, on the stand-in."""

import itertools
import json

import pytest
from harness import ROOT, execute, run
from marks import HERE, ON_STAND_IN, assert_clean, fires, marked, place, play

OVERFLOW, RACE = "kernel-overflow", "stream-race"


def source_of(name):
    (source,) = [path for path in HERE.glob("played_*.cu") if f"({name})\n" in path.read_text()]
    return source.name


def play_twin(folder, name, form, *flags, **options):
    return play(folder, source_of(name), name, form, *flags, **ON_STAND_IN, **options)


def twin_fires(folder, name, rule, **options):
    return fires(folder, source_of(name), name, rule, **ON_STAND_IN, **options)


@pytest.mark.parametrize(
    "name, rule, severity, text",
    [
        (
            "overrun",
            OVERFLOW,
            "error",
            "3 accesses at this line were outside it, at offsets 128 to 139",
        ),
        ("narrow_atomic", OVERFLOW, "error", "at offsets 124 to 131"),
        ("load_for_a_narrow_atomic", OVERFLOW, "error", "reads 4 bytes"),
        ("load_beside_another_atomic", OVERFLOW, "error", "reads 4 bytes"),
        ("narrow_atomic_in_a_freed_block", "use-after-free", "error", "that was freed"),
        ("narrow_sum", OVERFLOW, "error", "across the end"),
        ("narrow_atomic_load", OVERFLOW, "error", "reads 2 bytes"),
        ("narrow_atomic_in_an_array", OVERFLOW, "error", "shared"),
        ("far_from_an_array", OVERFLOW, "error", "shared"),
        ("fault_far_from_an_array", OVERFLOW, "error", "shared"),
        ("graph_on_each_steps_block", "use-after-free", "error", "that was freed"),
        ("one_of_two_blocks", OVERFLOW, "error", "past the end of its argument 1"),
        ("one_of_two_halves", OVERFLOW, "error", "past the end of a block"),
        ("one_of_two_is_freed", "use-after-free", "error", "that the kernel loads or picks"),
        ("race_through_one_of_two", RACE, "error", "offsets 0 to 127"),
        ("race_through_tables", RACE, "error", "The first was seen at offset 127."),
        ("table_then_fill", RACE, "error", "at offset 127"),
        ("table_after_many_fills", RACE, "error", "that cudaMemsetAsync may still be writing"),
        ("fill_then_table", RACE, "error", "that cudaMemsetAsync may still be writing"),
        ("table_then_free", "stream-order", "error", "cudaFreeAsync frees memory that kernel poke"),
        ("tables_in_a_graph", RACE, "error", "no path between the two nodes"),
        ("biased", OVERFLOW, "error", "just before the start"),
        ("in_a_neighbour", OVERFLOW, "warning", "It lands in: 128 bytes"),
        ("offset_then_overrun", OVERFLOW, "error", "just past the end"),
        ("freed", "use-after-free", "error", "writes 4 bytes of a block that was freed"),
        ("unwritten", "uninitialized-read", "error", "offset 124"),
        ("unwritten_bytes", "uninitialized-read", "warning", "has been given that block before"),
        ("unwritten_after_twins", "uninitialized-read", "error", "offset 0"),
        ("unwritten_index", "uninitialized-read", "error", "are read\n    at poke poke.cu:5"),
        ("null", OVERFLOW, "error", "through a null pointer"),
        ("null_beside_a_heap", OVERFLOW, "error", "through a null pointer"),
        ("freed_beside_a_heap", "use-after-free", "error", "of a block that was freed"),
        ("freed_after_a_late_block", "use-after-free", "error", "that was freed"),
        ("race_beside_many_slices", RACE, "error", "offsets 0 to 127"),
        ("race_after_many_innocent_places", RACE, "error", "offsets 0 to 127"),
        ("race_beside_a_changed_kernel", RACE, "error", "no path between the two nodes"),
        ("race_beside_a_disabled_kernel", RACE, "error", "no path between the two nodes"),
        ("two_streams", RACE, "error", "The missing wait"),
        ("interleaved", RACE, "error", "offsets 0 to 251"),
        ("against_a_fill", RACE, "error", "that cudaMemsetAsync may still be writing"),
        ("against_a_free", "stream-order", "error", "cudaFreeAsync frees memory that kernel poke"),
        ("in_a_graph", RACE, "error", "no path between the two nodes"),
        ("graph_waits_for_an_event", RACE, "error", "The missing wait"),
        ("destroyed_graphs", RACE, "error", "offsets 0 to 127"),
        ("graph_in_a_loop", RACE, "warning", "offsets 0 to 127"),
        ("kernels_beside_a_changed_fill", RACE, "error", "no path between the two nodes"),
        ("placeholder_in_a_graph", RACE, "error", "no path between the two nodes"),
    ],
)
def test_mistake_and_twin(tmp_path, name, rule, severity, text):
    result, finding = twin_fires(tmp_path, name, rule)
    assert text in result.stderr and finding["severity"] == severity, result.stderr
    sites = [side["site"] for side in finding.get("sides", [finding])]
    assert ("poke.cu", 7) in map(place, sites)
    assert result.summary["kernels_checked"] and not result.summary["kernels_unchecked"]


@pytest.mark.parametrize(
    "name",
    [
        "empty_fill_during_a_capture",
        "advice_during_a_capture",
        "address_from_another_stream",
        "tables_of_alternate_blocks",
        "tables_of_alternate_slices",
        "table_with_an_address_from_another_stream",
        "sampling_grows_shallow",
        "written_unseen",
        "one_of_two_is_biased",
        "readers_of_a_later_upload",
        "graphs_with_their_own_blocks",
        "halves_swapped_in_flight",
        "readers_of_an_exported_block",
        "narrow_atomic_after_an_offset",
        "held_up_for_many_launches",
    ],
)
def test_correct_programs(tmp_path, name):
    assert_clean(play_twin(tmp_path, name, "ok"))


def test_no_twin_outlives_the_context_of_its_kernel(tmp_path):
    two_devices = {"CUWARDEN_STANDIN_DEVICES": 2}
    assert_clean(play_twin(tmp_path, "handles_of_an_ended_context", "ok", env=two_devices))


@pytest.mark.parametrize("name", ["consumer_queued_first", "producer_queued_first"])
def test_work_behind_a_wait_for_a_value_may_be_ordered(tmp_path, name):
    (finding,) = play_twin(tmp_path, name, "ok").findings
    assert (finding["rule"], finding["severity"]) == (RACE, "warning")


@pytest.mark.parametrize(
    "pattern, checked", [("poke", 1), ("p?ke,x", 1), ("-poke", 0), ("other", 0)]
)
def test_kernels_are_chosen_by_name(tmp_path, pattern, checked):
    result = play_twin(tmp_path, "overrun", "ok", f"--kernel-filter={pattern}")
    assert result.summary["kernels_checked"] == checked == 1 - result.summary["kernels_unchecked"]
    assert ("1 kernel (poke) ran unchecked" in result.stderr) == (not checked)


def test_the_finding_is_in_the_trace_and_fits_the_schema(tmp_path):
    jsonschema = pytest.importorskip("jsonschema")
    result = play_twin(tmp_path, "two_streams", "bug", trace=True)
    jsonschema.validate(result.report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert "kernel poke writes memory" in execute(["babeltrace2", result.trace]).stdout


def test_threads_that_first_launch_a_kernel_together_all_get_its_twin(tmp_path):
    summary = play_twin(tmp_path, "first_launches_together", "ok").summary
    assert (summary["kernels_checked"], summary["kernels_unchecked"]) == (40, 0)


def test_no_twin_is_loaded_while_the_device_is_held_up(tmp_path):
    result = play_twin(tmp_path, "held_up", "ok")
    assert (result.summary["kernels_checked"], result.summary["kernels_unchecked"]) == (1, 1)
    assert "only while no kernel runs" in result.stderr and result.status == 0


@pytest.mark.parametrize(
    "name",
    [
        "closed_fault_after_twins",
        "closed_fault_in_a_new_stream",
        "closed_fault_after_many_launches",
    ],
)
def test_a_fault_is_not_laid_on_the_twins_before_it(tmp_path, name):
    _, finding = twin_fires(tmp_path, name, OVERFLOW)
    assert finding["kernel"] == "closed"


def test_a_twin_that_stops_with_no_report_is_told_from_those_before_it(tmp_path):
    name = "twin_stops_after_twins"
    _, finding = twin_fires(tmp_path, name, "kernel-fault")
    assert marked(name) in [place(frame) for frame in finding["stack"] if "file" in frame]


def test_a_fault_is_not_laid_on_another_threads_kernel(tmp_path):
    for call in itertools.count(1):
        options = {"env": {"INTERRUPT_AT": call}, **ON_STAND_IN}
        result = play(tmp_path, "two_threads.cu", "overtaken", "bug", **options)
        if "not interrupted" in result.stdout:
            break
        assert result.rules == [OVERFLOW] and "guilty" in result.stderr, result.stderr
        assert result.findings[0].get("kernel") != "innocent", result.stderr
    assert call > 2


def test_no_line_is_guessed_for_a_fault_beside_a_heap(tmp_path):
    (finding,) = play_twin(tmp_path, "fault_beside_a_heap", "bug").findings
    assert "poke" in json.dumps(finding["kernel"]) and place(finding["site"])[0] != "poke.cu"


def test_a_warning_of_a_race_does_not_stand_for_an_error(tmp_path):
    for form, severities in ("ok", ["warning"]), ("bug", ["error", "warning"]):
        findings = play_twin(tmp_path, "race_beside_a_doubtful_one", form).findings
        assert sorted(finding["severity"] for finding in findings) == severities


def test_new_memory_is_filled_while_another_device_is_busy(tmp_path):
    name, env = "unwritten_beside_a_busy_device", {"CUWARDEN_STANDIN_DEVICES": 2}
    twin_fires(tmp_path, name, "uninitialized-read", env=env)


@pytest.mark.parametrize(
    "name, rule",
    [("overrun_after_many_launches", OVERFLOW), ("freed_in_a_shared_lane", "use-after-free")],
)
def test_a_twin_keeps_its_line_beside_a_stream_that_is_held_up(tmp_path, name, rule):
    _, finding = twin_fires(tmp_path, name, rule)
    assert place(finding["site"]) == ("poke.cu", 7)


def test_queues_are_doubled_for_the_marks_unless_a_size_is_chosen(tmp_path):
    command = ["sh", "-c", "echo $CUDA_SCALE_LAUNCH_QUEUES"]
    flags = ["--kernels", "--allow-no-cuda"]
    assert run(tmp_path, command, *flags).stdout == "2x\n"
    assert run(tmp_path, command, *flags, env={"CUDA_SCALE_LAUNCH_QUEUES": "4x"}).stdout == "4x\n"
    assert run(tmp_path, command, "--strict", "--allow-no-cuda").stdout == "\n"
