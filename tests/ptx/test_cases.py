"""Without a GPU: the twins of cases.cu assemble, and have a site wherever a miss is expected."""

import re

import pytest
from harness import CUDA, execute
from twins import CASES_TEXT, HERE, assemble, compile_image, make_twins, marks

KERNELS = re.findall(r"^KERNEL (?:\w+\(\d+\) )?(\w+)\(", CASES_TEXT, re.M)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    output = tmp_path_factory.mktemp("cases") / "cases.ptx"
    return compile_image(HERE / "cases.cu", output, "-ptx", "-arch=sm_90", "-lineinfo")


@pytest.fixture(scope="module")
def twins(ptx):
    return make_twins([ptx], KERNELS, "-p")


@pytest.fixture(scope="module")
def shared_bytes(ptx):
    accounts = assemble(ptx.read_text()).split("Compiling entry function '")[1:]
    return {text.split("'")[0]: re.findall(r"(\d+) bytes smem", text) for text in accounts}


@pytest.mark.parametrize("kernel", KERNELS)
def test_assembles_with_the_same_shared_memory(twins, shared_bytes, kernel):
    account = assemble(twins[kernel]["text"])
    assert "warning" not in account
    assert re.findall(r"(\d+) bytes smem", account) == shared_bytes[kernel]


def test_every_mark_has_its_site(twins):
    sites = [site for twin in twins.values() for site in twin["sites"]]
    found = {(site["origin"], site["frames"][-1][2]) for site in sites}
    assert len(marks()) > 20
    assert [mark for mark in marks() if (mark.origin, mark.line) not in found] == []


def test_a_cubin_gives_the_lines_that_its_text_has_lost(ptx, twins, tmp_path):
    cubin = tmp_path / "cases.cubin"
    done = execute([CUDA / "bin/ptxas", "-arch=sm_90", "-lineinfo", ptx, "-o", cubin])
    assert done.returncode == 0, done.stderr
    places = [
        (ours["frames"], theirs["frames"])
        for kernel, twin in make_twins([cubin], KERNELS).items()
        for ours, theirs in zip(twin["sites"], twins[kernel]["sites"], strict=True)
    ]
    assert any(len(ours) > 1 for ours, _ in places)
    assert [(ours, theirs) for ours, theirs in places if ours != theirs] == []


def test_the_facts_of_a_kernel(twins):
    twin = twins["tally"]
    assert twin["parameters"] == [[0, 24], [24, 64 + 2 * 16]]
    actions = {(site["action"], *twin["pointers"][site["index"]]) for site in twin["sites"]}
    assert actions == {("read", 0, 8), ("atomic", 0, 16)}
    assert not twin["needs_table"] and twins["rows"]["needs_table"]
    assert not twin["partial"] and twins["tiles"]["partial"]


def test_variables_stay_in_their_module_and_strings_are_copied(twins):
    twin = twins["variables"]
    assert dict(twin["variables"]) == {"history": 128, "alias": 8, "factors": 16, "bias": 4}
    assert "history" not in twin["text"] and "{116, 101, 120, 116}" in twin["text"]


def test_an_assertion_has_its_text(twins):
    stops = {(site["action"], site["assertion"]) for site in twins["asserts"]["sites"]}
    assert {("assert", "out[ME] <= most"), ("trap", None)} <= stops


def test_only_steady_loops_get_a_copy_without_checks(twins):
    copied = {kernel for kernel, twin in twins.items() if "$cw_unchecked" in twin["text"]}
    assert {"column", "lagging", "wrapping", "rows"} <= copied and "tally" not in copied


def test_a_debug_build(tmp_path):
    ptx = compile_image(HERE / "cases.cu", tmp_path / "debug.ptx", "-ptx", "-arch=sm_90", "-G")
    twins = make_twins([ptx], ["asserts", "callee", "contraction", "two_locals", "tally"], "-p")
    for twin in twins.values():
        assemble(twin["text"])
    (assertion,) = [site for site in twins["asserts"]["sites"] if site["action"] == "assert"]
    assert assertion["frames"][0][2] == next(m.line for m in marks() if m.case == "asserts")
    # Such a build is not optimised, so nothing in it was fused.
    assert "mul.rn.f32" in twins["contraction"]["text"]
