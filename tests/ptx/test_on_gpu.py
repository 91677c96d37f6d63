"""Twins compute what their kernels do, and report what they should. See cases.cu."""

import functools
import json
import re

import pytest
from harness import BUILD, NVCC, ROOT, compile_program, execute, has_gpu
from twins import CASES, HERE, marks

SOURCE = HERE / "cases.cu"
FLAGS = ("-arch=sm_90", "-lineinfo", f"-I{ROOT}/src")


def has_hopper():
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader", "--id=0"]
    return has_gpu() and float(execute(query).stdout) >= 9


pytestmark = pytest.mark.skipif(not has_hopper(), reason="needs a GPU of compute capability 9")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    library = (f"-L{BUILD}", "-lcuwarden-ptx", f"-Xlinker=-rpath={BUILD}")
    program = compile_program(SOURCE, *FLAGS, *library, runtime="static")
    fatbin = tmp_path_factory.mktemp("cases") / "cases.fatbin"
    assert execute([NVCC, "-fatbin", *FLAGS, SOURCE, "-o", fatbin]).returncode == 0

    @functools.cache
    def lines(case):
        done = execute([program, fatbin, case], timeout=60)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in re.findall(r"^\{.*", done.stdout, re.M)]

    return lambda case, bug, key: [x for x in lines(case) if x["bug"] == bug and key in x]


@pytest.mark.parametrize("case", CASES)
def test_case(run, case):
    assert run(case, 0, "status") == [{"bug": 0, "status": 0, "same": 1}]
    assert run(case, 0, "miss") == []
    reported = {(report["miss"], report["line"]) for report in run(case, 1, "miss")}
    assert reported == {(mark.miss, mark.line) for mark in marks() if mark.case == case}


@pytest.mark.parametrize(
    "case, fields",
    [
        ("past", {"block": 3, "thread": 232, "width": 4, "offset": 4000}),
        ("before", {"block": 0, "thread": 0, "offset": -4}),
        ("neighbours", {"thread": 63, "offset": 260}),
        ("fours", {"thread": 31, "width": 16, "offset": 496}),
        ("column", {"thread": 63, "offset": 400 * 64 * 4 - 4}),
        ("two_arrays", {"thread": 63, "offset": 256, "array_bytes": 256}),
        ("dynamic", {"thread": 63, "offset": 252, "array_bytes": 255}),
        ("two_locals", {"offset": 64, "array_bytes": 64}),
        ("async_copy", {"thread": 6, "width": 5, "offset": 96}),
        ("bulk_copy", {"width": 144, "offset": 0}),
    ],
)
def test_the_one_report_is_exact(run, case, fields):
    (report,) = run(case, 1, "miss")
    assert {key: report[key] for key in fields} == fields


def test_a_report_outlives_a_million_faults(run):
    assert run("wild", 1, "status")[0]["status"] == 700
    assert len(run("wild", 1, "miss")) == 1


def test_records_hold_the_sampled_threads_and_every_miss(run):
    # Of four blocks, the first, and in the last 233 threads that read and 232 that rightly write.
    inside = [x["inside"] for x in run("past", 1, "inside")]
    assert inside == [[0, 4004, (256 + 233) * 4], [0, 4000, (256 + 232) * 4]]
    assert [x["outside"] for x in run("past", 1, "outside")] == [[4000, 4004, 4]]


def test_a_steady_loop_is_recorded_whole(run):
    sampled = [x["inside"] for x in run("column", 0, "inside")]
    assert sampled[-1] == [0, 256, 256]
    assert sum(size for _, _, size in sampled[:-1]) == 64 * 400 * 4
    assert max(end for _, end, _ in sampled) == 400 * 64 * 4
