"""NVTX's ranges and memory annotations."""

import os
from pathlib import Path

import pytest
from harness import ON_STAND_IN, PRELOAD, compile_program, execute, run
from traced import events, on_both, paths_by_size

HERE = Path(__file__).parent


def play(folder, source, scenario, *flags, **options):
    done = run(folder, [compile_program(HERE / source), scenario], *flags, **options)
    assert done.status in (0, 1), done.stderr
    return done


@on_both
def test_every_form_of_range_labels_the_calls_in_it(tmp_path, gpu):
    done = play(tmp_path, "ranges.cpp", "forms", trace=True, gpu=gpu)
    assert paths_by_size(done, "fill") == {
        1: ["before CUDA"],
        2: ["before CUDA", "größe 数"],
        3: [],
        4: ["before CUDA", "io:load"],
        5: [],
        6: ["second"],
        7: ["first"],
        8: [],
    }
    names = {known["id"]: known["name"] for known in events(done, "range")}
    spans = {names[span["range"]]: span for span in events(done, "range_span")}
    assert len(events(done, "range_span")) == len(spans) == 5
    wide, fill = spans["größe 数"], events(done, "fill")[1]
    assert wide["start"] < fill["start"] < wide["start"] + wide["duration"]
    assert spans["second"]["thread"] == fill["thread"]


def test_findings_name_their_ranges(tmp_path):
    done = play(tmp_path, "ranges.cpp", "findings")
    assert done.rules == ["leak", "out-of-bounds"]
    assert {finding["range"] for finding in done.findings} == {"epoch > step"}


def test_ever_new_names_are_bounded(tmp_path):
    done = play(tmp_path, "ranges.cpp", "endless_names", trace=True)
    assert paths_by_size(done, "fill") == {1: [], 2: ["(other ranges)"], 3: ["step 7"]}
    assert "different ranges" in done.stderr


def test_long_names_deep_nests_and_forks(tmp_path):
    paths = paths_by_size(play(tmp_path, "ranges.cpp", "extremes", trace=True), "fill")
    assert paths == {1: ["x" * 255] + ["(unnamed)"] * 63, 2: []}


@pytest.mark.parametrize("variable", ["NVTX_INJECTION64_PATH", "OWN_TOOL"])
def test_another_tool_keeps_its_place(tmp_path, variable):
    tool = compile_program(HERE / "other_tool.c", "-shared", "-Xcompiler", "-fPIC")
    assert play(tmp_path, "ranges.cpp", "which_tool", env={variable: tool}).stdout == "42\n"


def test_the_option_leaves_nvtx_alone(tmp_path, monkeypatch):
    for name in [name for name in os.environ if "NVTX" in name]:  # CUDA's images set a version
        monkeypatch.delenv(name)
    assert play(tmp_path, "ranges.cpp", "which_tool").stdout == "0\n"
    assert int(play(tmp_path, "ranges.cpp", "which_tool", "--no-nvtx").stdout) < 0
    done = run(tmp_path, ["env"], "--no-nvtx", "--allow-no-cuda")
    assert "LD_PRELOAD" in done.stdout and "NVTX" not in done.stdout


def test_the_library_alone_is_named_by_hand():
    env = {**ON_STAND_IN, "LD_PRELOAD": PRELOAD, "NVTX_INJECTION64_PATH": PRELOAD}
    done = execute([compile_program(HERE / "ranges.cpp"), "findings"], env=env)
    assert "epoch > step" in done.stderr


@on_both
@pytest.mark.parametrize(
    "scenario, rule",
    [
        ("overflow", "out-of-bounds"),
        ("overflow_after_shrinking", "out-of-bounds"),
        ("use_after_free", "use-after-free"),
        ("use_after_reset", "use-after-free"),
        ("double_free", "double-free"),
        ("leak", "leak"),
    ],
)
def test_a_piece_is_checked_like_a_block(tmp_path, gpu, scenario, rule):
    done = play(tmp_path, "pieces.cpp", scenario, gpu=gpu)
    assert done.rules == [rule]
    assert "sub-allocation" in done.stderr
    functions = [frame["function"] for frame in done.findings[0]["stack"]]
    assert scenario in functions[1], functions


@pytest.mark.parametrize("scenario", ["correct", "arena", "nested", "labels", "on_the_host"])
def test_what_nvtx_allows_stays_quiet(tmp_path, scenario):
    done = play(tmp_path, "pieces.cpp", scenario, trace=scenario == "arena")
    assert (done.status, done.rules) == (0, []), done.stderr


def test_pieces_are_not_counted_twice(tmp_path):
    done = play(tmp_path, "pieces.cpp", "leak")
    assert (done.summary["peak_device_bytes"], done.findings[0]["bytes"]) == (1 << 16, 77)
