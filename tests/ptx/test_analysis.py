"""What the passes conclude from small pieces of PTX."""

import re

import pytest
from twins import assemble, make_twins

PREAMBLE = ".version 8.7\n.target sm_90a\n.address_size 64\n"
# %a and %b point to global memory, %n is a parameter that may be anything, %i is an integer.
FRAME = """
.extern .shared .align 16 .b8 dynamic[];
%s
.entry k(.param .u64 a, .param .u64 b, .param .u64 n, .param .u32 i) .maxntid 64 {
    .reg .b64 %%a, %%b, %%n, %%x, %%y, %%z, %%SPL;
    .reg .b32 %%i, %%r<8>;
    .reg .f32 %%f<8>;
    .reg .pred %%p, %%q;
    .shared .align 16 .b8 s[256], t[256];
    .local .align 16 .b8 frame[96];
    { .reg .b64 t; ld.param.u64 t, [a]; cvta.to.global.u64 %%a, t; }
    { .reg .b64 t; ld.param.u64 t, [b]; cvta.to.global.u64 %%b, t; }
    ld.param.u64 %%n, [n]; ld.param.u32 %%i, [i]; setp.eq.u32 %%p, %%i, 0;
    %s
    ret;
}
"""


@pytest.fixture
def twin_of(tmp_path):
    def make(body, module="", flags=()):
        (tmp_path / "k.ptx").write_text(PREAMBLE + FRAME % (module, body))
        return make_twins([tmp_path / "k.ptx"], ["k"], *flags)["k"]

    return make


def origins(twin):
    def name(site):
        if site["origin"] == "pointer":
            among = {site["index"], site["alternative"] or site["index"]}
            return " or ".join(sorted("abn"[twin["pointers"][index][0]] for index in among))
        return site["array"] or site["origin"]

    return [name(site) for site in twin["sites"]]


@pytest.mark.parametrize(
    "address, origin",
    [
        ("mad.wide.s32 %x, %i, 4, %a;", "a"),
        ("add.s64 %x, %n, %b;", "b"),
        ("mul.wide.u32 %y, %i, 4; add.s64 %x, %y, %n;", "n"),
        ("add.s64 %y, %a, 15; and.b64 %x, %y, -16;", "a"),
        ("add.s64 %y, %a, 64; selp.b64 %x, %y, %a, %p;", "a"),
        ("add.s64 %y, %a, 64; sub.s64 %z, %y, %a; add.s64 %x, %b, %z;", "b"),
        ("selp.b64 %x, %a, %b, %p;", "a or b"),
        ("selp.b64 %y, %a, %b, %p; add.s64 %x, %n, %y;", "a or b"),
        (
            "selp.b64 %y, %n, %b, %p; cvta.to.global.u64 %z, %y; mad.wide.s32 %x, %i, 4, %z;",
            "b or n",
        ),
        ("ld.param.u64 %x, [n]; @%p ld.param.u64 %x, [a];", "a or n"),
        (
            "mov.b64 %x, %a; mov.b64 %y, %b; L: mov.b64 %z, %x; mov.b64 %x, %y; mov.b64 %y, %z;"
            "@%q bra L;",
            "a or b",
        ),
        ("selp.b64 %y, %a, %b, %p; selp.b64 %x, %y, %n, %q;", "unknown"),
        ("selp.b64 %x, %a, %b, %p; @%q ld.local.u64 %x, [frame];", "unknown"),
        ("selp.b64 %y, %a, %b, %p; sub.s64 %z, %b, %a; add.s64 %x, %y, %z;", "unknown"),
        ("selp.b64 %x, %a, 0, %p;", "unknown"),
        ("sub.s64 %y, %b, %a; add.s64 %x, %a, %y;", "unknown"),
        ("sub.s64 %y, %b, %a; shr.s64 %z, %y, 2; mad.lo.s64 %x, %z, 4, %a;", "unknown"),
        ("ld.local.u64 %y, [frame]; add.s64 %x, %y, %n;", "unknown"),
        ("mov.b64 %x, %a; L: @%p mov.b64 %x, %b; @%q bra L;", "a or b"),
        ("xor.b64 %x, %a, %n;", "unknown"),
    ],
)
def test_global_origin(twin_of, address, origin):
    assert origins(twin_of(address + "st.global.u32 [%x], 0;")) == [origin]


@pytest.mark.parametrize(
    "offset, checked",
    [
        ("mov.u32 %r0, %tid.x; shl.b32 %r1, %r0, 2;", False),
        ("mov.u32 %r0, %tid.x; mad.lo.s32 %r1, %r0, 4, 4;", True),
        ("mov.u32 %r0, %tid.x; mad.lo.s32 %r1, %r0, 4, -4;", True),
        ("and.b32 %r1, %i, 252;", False),
        ("and.b32 %r1, %i, 254;", True),
        ("and.b32 %r1, %i, 256;", True),
        ("rem.u32 %r0, %i, 64; mul.lo.s32 %r1, %r0, 4;", False),
        ("rem.s32 %r0, %i, 64; mul.lo.s32 %r1, %r0, 4;", True),
        ("min.u32 %r0, %i, 63; shl.b32 %r1, %r0, 2;", False),
        ("min.s32 %r0, %i, 63; shl.b32 %r1, %r0, 2;", True),
        ("mov.u32 %r1, 0; L: add.s32 %r1, %r1, 4; @%p bra L;", True),
    ],
)
def test_only_what_cannot_miss_is_dropped(twin_of, offset, checked):
    twin = twin_of(offset + "mov.u32 %r2, s; add.s32 %r3, %r2, %r1; st.shared.u32 [%r3], 0;")
    assert origins(twin) == ["s"] * checked


@pytest.mark.parametrize(
    "body, expected",
    [
        ("mov.u32 %r0, s; mov.u32 %r1, t; selp.b32 %r2, %r0, %r1, %p;", ["shared"]),
        ("mov.u32 %r0, s; xor.b32 %r2, %r0, 256;", ["shared"]),
        ("mov.u32 %r0, dynamic; xor.b32 %r2, %r0, 256;", ["dynamic"]),
        ("mov.u32 %r0, s; mapa.shared::cluster.u32 %r2, %r0, 1;", []),
    ],
)
def test_shared_origin(twin_of, body, expected):
    assert origins(twin_of(body + "st.shared.u32 [%r2], 0;")) == expected


@pytest.mark.parametrize("offset, checked", [(28, False), (32, True), (-4, True)])
def test_a_local_array_ends_where_the_next_begins(twin_of, offset, checked):
    arrays = "mov.u64 %SPL, frame; add.u64 %x, %SPL, 32; add.u64 %y, %SPL, 64;"
    assert origins(twin_of(f"{arrays} st.local.u32 [%x+{offset}], 0;")) == ["local"] * checked


@pytest.mark.parametrize("other, expected", [("%y", ["local"]), ("%a", [])])
def test_either_of_two_local_arrays_is_held_to_the_frame(twin_of, other, expected):
    arrays = "mov.u64 %SPL, frame; add.u64 %x, %SPL, 0; add.u64 %y, %SPL, 64;"
    swaps = f"mov.b64 %z, %x; L: st.local.u32 [%z+4], 0; mov.b64 %z, {other};"
    twin = twin_of(arrays + swaps + "@%p bra L;")
    assert origins(twin) == expected
    assert re.findall(r"mov.u32 %cw_size, (\d+);", twin["text"]) == ["96"] * len(expected)
    assemble(twin["text"])


@pytest.mark.parametrize("array", ["cvta.shared.u64 %x, s;", "cvta.local.u64 %x, frame;"])
def test_a_length_within_an_array_is_no_address_in_it(twin_of, array):
    length = array + "ld.global.v2.u64 {%y, %z}, [%a]; sub.s64 %x, %x, %y;"
    assert origins(twin_of(length + "add.s64 %z, %z, %x; st.u8 [%z], 0;")) == ["a", "unknown"]


def test_a_kernels_shared_array_is_known_in_the_functions_that_it_calls(twin_of):
    function = """.func f(.param .b64 p) {
        .reg .b64 %d; .reg .b32 s; ld.param.u64 %d, [p]; atom.add.u32 s, [%d], 1; ret; }"""
    call = "cvta.shared.u64 %x, s; add.s64 %y, %x, %n; st.shared.u32 [t], 0;"
    twin = twin_of(call + "{ .param .b64 q; st.param.b64 [q], %y; call f, (q); }", function)
    assert origins(twin) == ["s"] and "512 bytes smem" in assemble(twin["text"])


@pytest.mark.parametrize(
    "pragma, width",
    [
        ('.pragma "used_bytes_mask 4095";', 12),
        ('.pragma "used_bytes_mask 0x3ff0";\n.loc 1 5 0\n', 14),
        ('.pragma "used_bytes_mask 0xfffff";', 16),
        ('.pragma "used_bytes_mask 0";', 16),
        ('.pragma "used_bytes_mask 0xfff"; mov.u32 %r0, 0;', 16),
        ('.pragma "nounroll";', 16),
    ],
)
def test_a_load_that_the_compiler_widened_ends_with_its_last_used_byte(twin_of, pragma, width):
    twin = twin_of(pragma + "ld.shared.v4.f32 {%f0, %f1, %f2, %f3}, [dynamic+16];")
    assert [(site["width"], site["alignment"]) for site in twin["sites"]] == [(width, 16)]
    assemble(twin["text"])


@pytest.mark.parametrize(
    "instruction, sites",
    [
        ("ldu.global.v2.f32 {%f0, %f1}, [%a];", [("read", 8)]),
        ("red.global.add.u64 [%a], %n;", [("atomic", 8)]),
        ("atom.global.cas.b32 %r0, [%a], 1, 2;", [("atomic", 4)]),
        ("cp.async.ca.shared.global [s], [%a], 8;", [("read", 8)]),
        ("cp.async.ca.shared.global [s], [%a], 8, 3;", [("read", 3)]),
        ("cp.async.ca.shared.global [s], [%a], 8, 0;", []),
        ("cp.async.ca.shared.global [s], [%a], 8, %i;", [("read", 0)]),
        ("cp.async.ca.shared.global.L2::cache_hint [s], [%a], 8, %p, %n;", [("read", 8)]),
        (
            "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%a], [s], 272;",
            [("read", 272), ("atomic", 272)],
        ),
        ("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%i], {%r0, %r1};", [("write", 16)]),
        ("prefetch.global.L2 [%a];", []),
    ],
)
def test_instruction(twin_of, instruction, sites):
    twin = twin_of(instruction)
    assert [(site["action"], site["width"]) for site in twin["sites"]] == sites
    assemble(twin["text"])


@pytest.mark.parametrize(
    "body, facts",
    [
        ("membar.gl;", {"has_fences"}),
        ("st.release.gpu.global.u32 [%a], 1;", {"has_fences"}),
        ("membar.cta; fence.proxy.async;", set()),
        ("tex.1d.v4.f32.s32 {%f0, %f1, %f2, %f3}, [%n, {%i}];", {"partial"}),
        ("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%n, {%i}], [s];", {"partial"}),
    ],
)
def test_facts(twin_of, body, facts):
    twin = twin_of(body)
    assert {fact for fact in ("has_fences", "partial", "needs_table") if twin[fact]} == facts


def test_addresses_are_looked_up_also_where_the_device_has_a_heap(twin_of):
    malloc = ".extern .func (.param .b64 r) malloc(.param .b64 n);"
    twin = twin_of("ld.global.u64 %x, [%a]; st.u32 [%x], 0;", malloc)
    assert origins(twin) == ["a", "unknown"] and twin["has_heap"] and not twin["partial"]
    assert not twin_of("ld.global.u64 %x, [%a];")["has_heap"]


def test_origins_pass_through_calls(twin_of):
    function = ".func f(.param .b64 p) { .reg .b64 %d; ld.param.u64 %d, [p]; st.u32 [%d], 0; ret; }"
    call = "{ .param .b64 q; st.param.b64 [q], %s; call f, (q); }"
    assert origins(twin_of(call % "%b" + call % "%b", function)) == ["b"]
    assert origins(twin_of(call % "%b" + call % "%a", function)) == ["unknown"]


@pytest.mark.parametrize(
    "body, branches",
    [
        ("ld.global.u32 %r0, [%a]; bar.sync 0; mad.wide.u32 %x, %i, 4, %b; st.u32 [%x], %r0;", 1),
        ("ld.global.u32 %r0, [%a]; mad.wide.u32 %x, %r0, 4, %b; st.u32 [%x], 0;", 2),
        ("ld.global.u32 %r0, [%a]; @%p ret; st.u32 [%b], %r0;", 2),
        ("@%p bra X; st.u32 [%a], 0; X: @!%p bra Y; st.u32 [%b], 0; Y:", 1),
        ("mov.b64 %x, %a; @%p bra X; st.u32 [%a], 0; add.s64 %x, %a, 8; X: st.u32 [%x], 0;", 2),
        ("@%p bra X; st.u32 [%a], 0; bra Y; X: st.u32 [%b], 0; Y:", 1),
        ("@%p bra X; st.u32 [%a], 0; bra Y; X: @%q bra Y; st.u32 [%b], 0; Y:", 2),
        # What the first arm computes is not there for the second.
        ("@%p bra X; add.s64 %a, %a, 8; st.u32 [%a], 0; bra Y; X: st.u32 [%a], 0; Y:", 2),
    ],
)
def test_checks_share_a_branch(twin_of, body, branches):
    assert len(re.findall(r"bra \$cw_miss", twin_of(body)["text"])) == branches


@pytest.mark.parametrize(
    "body, conditions",
    [
        ("@%p bra X; A; X: @!%p bra Y; B; Y:", ["not", "mov"]),
        ("@%p bra X; A; bra Y; X: B; Y:", ["not", "mov"]),
        ("@!%p bra X; A; bra Y; X: B; Y:", ["mov", "not"]),
        ("@%p bra W; bra X; W: A; bra Y; X: B; Y:", ["mov", "not"]),
        ("@%p bra W; bra X; W: A; X: @!%p bra Y; bra Z; Y: B; Z:", ["mov", "not"]),
    ],
)
def test_an_arm_is_checked_only_for_the_threads_that_take_it(twin_of, body, conditions):
    text = twin_of(body.replace("A", "st.u32 [%a], 0").replace("B", "st.u32 [%b], 0"))["text"]
    first_check = text.split("bra $cw_miss")[0]
    assert re.findall(r"(\w+)\.pred %cw_active, \S+;", first_check) == conditions


@pytest.mark.parametrize(
    "use, takes_int32",
    [
        ("ld.global.b32 %r0, [%a]; add.s32 %r1, %r0, 1; st.b32 [%b], %r1;", True),
        ("ld.global.b32 %r0, [%a]; cvt.rn.f32.s32 %r1, %r0; st.b32 [%b], %r1;", True),
        ("ld.global.b32 %r0, [%a]; add.f32 %r1, %r0, %r0; st.b32 [%b], %r1;", False),
        ("ld.global.b64 %x, [%a]; add.s64 %y, %x, 1; st.b64 [%b], %y;", False),
        ("red.global.add.u32 [%a], 1;", True),
        ("red.global.add.f32 [%a], %f0;", False),
    ],
)
def test_which_words_could_equal_the_poison_by_chance(twin_of, use, takes_int32):
    assert twin_of(use, flags=["-p"])["sites"][0]["takes_int32"] == takes_int32


@pytest.mark.parametrize("flags, size, told", [(["-a"], 16, 1), (["-a"], 12, 0), ([], 16, 0)])
def test_only_a_variable_that_is_known_to_be_aligned_is_said_to_be(twin_of, flags, size, told):
    twin = twin_of("ld.const.u32 %r0, [v+4];", f".const .align 4 .b8 v[{size}];", flags)
    assert len(re.findall(r"and.b64 %cw_variable.*-16", twin["text"])) == told


@pytest.mark.parametrize("other_use, products", [("", 2), ("st.f32 [%b], %f2;", 1)])
def test_a_product_is_repeated_only_if_it_was_fused(twin_of, other_use, products):
    gather = "ld.u32 %r0, [%a]; mad.wide.u32 %x, %r0, 4, %b; ld.f32 %f3, [%x];"
    body = f"mul.f32 %f2, %f0, %f1; {gather} add.f32 %f4, %f2, %f3; st.f32 [%a], %f4; {other_use}"
    assert twin_of(body)["text"].count("mul.f32") == products


SQUARE_OF_S = "ld.shared.f32 %f2, [s+4]; mul.f32 %f3, %f2, %f2; st.f32 [%b], %f3;"


@pytest.mark.parametrize(
    "use, tested",
    [
        ("add.f32 %f2, %f0, %f0; st.f32 [%b], %f2;", ["%f0"]),
        ("red.add.f32 [s], %f1;", ["%f1"]),
        ("st.v2.f32 [%b], {%f0, %f1};", []),
        ("add.f32 %f2, %f0, %f0; selp.f32 %f3, %f2, %f4, %p; st.f32 [%b], %f3;", []),
        ("st.shared.f32 [s], %f1; ld.shared.f32 %f2, [s+4]; st.f32 [%b], %f2;", []),
        (f"st.shared.v2.f32 [s], {{%f0, %f1}}; {SQUARE_OF_S}", ["%f0", "%f1"]),
        (f"st.shared.f32 [t], %f1; {SQUARE_OF_S}", []),
        ("atom.exch.b32 %f2, [%b], %f0;", []),
        ("atom.add.u32 %r0, [%b], 1;", ["%cw_old32"]),
        ("red.or.b32 [%b], 1;", ["%cw_old32"]),
        ("@%p red.or.b32 [%b], 1; @!%p red.and.b32 [%b], -2;", []),
        ("setp.lt.f32 %q, %f1, %f4; @%q st.f32 [%b], %f4;", ["%f1"]),
        ("setp.lt.f32 %q, %f1, %f4; and.pred %p, %p, %q; @%p st.f32 [%b], %f4;", []),
    ],
)
def test_poison_counts_only_if_it_is_computed_with(twin_of, use, tested):
    body = "ld.global.v2.f32 {%f0, %f1}, [%a];" + use
    assert re.findall(r"(\S+), 0x7ffa7fd5", twin_of(body, flags=["-p"])["text"]) == tested
    assert "0x7ffa7fd5" not in twin_of(body)["text"]


LOAD, STORE = "ld.global.f32 %f0, [%a];", "st.global.f32 [%a], %f1;"
USE = LOAD + "add.f32 %f1, %f0, %f0; st.global.f32 [%b], %f1;"


@pytest.mark.parametrize(
    "body, count",
    [
        (USE, 1),
        ("red.global.add.f32 [%a], %f1;", 1),
        ("ld.global.u8 %r0, [%a]; setp.eq.u32 %q, %r0, 0; @%q st.global.u8 [%a], 1;", 1),
        (USE + STORE, 1),
        (f"L: {USE} {STORE} @%p bra L;", 1),
        (f"@%p bra L; {USE} L: {STORE}", 1),
        ("bar.sync 0; @%p " + USE + STORE, 1),
        (f"@%p bra L; bar.sync 0; {USE} ret; L: {STORE} bar.sync 0;", 0),
        ("L: atom.global.add.u32 %r0, [%b], 0; setp.eq.u32 %q, %r0, 0; @%q bra L;" + USE, 0),
        (STORE + USE, 0),
        (STORE + "red.global.add.f32 [%a], %f1;", 0),
        (LOAD + "st.global.f32 [%b], %f0;", 0),
        (LOAD + "@%p bra L; add.f32 %f1, %f0, %f0; st.global.f32 [%b], %f1; L:", 0),
        (f"L: @%p bra M; {USE} M: {STORE} @%q bra L;", 0),
        (f"L: @%p {USE} {STORE} @%q bra L;", 0),
        (f"@%p bra L; {STORE} L: {USE} {STORE}", 0),
        ("selp.b64 %x, %b, %a, %p; st.global.f32 [%x], %f1;" + USE, 0),
        ("ld.global.u64 %x, [%b]; st.global.f32 [%x], %f1;" + USE, 0),
        ("L: ld.volatile.global.u32 %r0, [%b]; setp.eq.u32 %q, %r0, 0; @%q bra L;" + USE, 0),
    ],
)
def test_which_reads_need_what_was_there_before_the_launch(twin_of, body, count):
    sites = twin_of(body, flags=["-p"])["sites"]
    assert sum(site["is_first_read"] for site in sites) == count


def test_a_widened_word_is_tested_for_poison(twin_of):
    body = "ld.global.s32 %x, [%a]; mul.lo.s64 %y, %x, 3; st.b64 [%b], %y;"
    text = twin_of(body, flags=["-p"])["text"]
    assert "setp.eq.b64 %cw_p, %x, 0x7ffa7fd5;" in text
    assemble(text)


GATHER = "mad.wide.s32 %x, %r0, 4, %b; st.global.u32 [%x], 0;"


@pytest.mark.parametrize(
    "body, index_site",
    [
        (f"ld.global.u32 %r0, [%a]; {GATHER}", 1),
        (f"ld.global.u32 %r1, [%a]; mad.lo.s32 %r0, %r1, 768, 5; {GATHER}", 1),
        (f"mov.u32 %r0, 0; @%p ld.global.u32 %r0, [%a]; {GATHER}", 1),
        (f"atom.global.add.u32 %r0, [%a], 1; {GATHER}", 1),
        ("ld.global.s32 %y, [%a]; add.s64 %x, %b, %y; st.global.u8 [%x], 0;", 1),
        ("ld.global.u64 %x, [%a]; st.u32 [%x+8], 0;", 1),
        (f"ld.global.u32 %r1, [%a]; and.b32 %r0, %r1, 255; {GATHER}", 0),
        (f"ld.global.u8 %r0, [%a]; {GATHER}", 0),
    ],
)
def test_the_load_that_an_address_comes_from(twin_of, body, index_site):
    twin = twin_of(body, flags=["-p"])
    assert [site["index_site"] for site in twin["sites"]] == [0, index_site]
    assemble(twin["text"])


PAIR = "ld.global.b32 %r0, [%a]; mov.b32 {h, k}, %r0;"
KEPT = "st.f32 [%b], %f0;"


@pytest.mark.parametrize(
    "body, tested",
    [
        (f"ld.global.u16 h, [%a]; cvt.f32.f16 %f0, h; {KEPT}", ["h", "h"]),
        ("ld.global.u16 h, [%a]; add.bf16 k, h, h; st.b16 [%b], k;", ["h", "h"]),
        (f"ld.global.u16 h, [%a]; cvt.rn.f32.s16 %f0, h; {KEPT}", []),
        ("ld.global.u16 h, [%a]; cvt.rn.f16.s16 k, h; st.b16 [%b], k;", []),
        ("ld.global.u16 h, [%a]; st.b16 [%b], h;", []),
        (f"{PAIR} cvt.f32.bf16 %f0, k; {KEPT}", ["%r0"]),
        (f"{PAIR} st.b16 [%b], k;", []),
        ("red.global.add.noftz.f16 [%a], h;", ["old16", "old16"]),
        ("red.global.add.noftz.v2.f16 [%a], {h, k};", ["old32"]),
    ],
)
def test_two_bytes_are_tested_for_poison_only_as_a_float(twin_of, body, tested):
    text = twin_of("{ .reg .b16 h, k;" + body + "}", flags=["-p"])["text"]
    assert re.findall(r"([^\s_]+), 0x7f(?:fa|d5)", text) == tested
    assemble(text)


def order_of_poison_tests(text, labels):
    marked = re.sub(".*0x7ffa7fd5", "test", text)
    return " ".join(re.findall(rf"^([{labels}]|test)\b", marked, re.M))


SUM = "add.f32 %f0, %f0, %f1;"


@pytest.mark.parametrize(
    "middle, order",
    [
        (f"L: {SUM} @%p bra L;", "test L"),
        (f"@%q bra E; L: {SUM} @%p bra L; E: @%q bra F; M: {SUM} @%p bra M; F:", "test L test M"),
        (f"@%q bra E; {SUM} E:", "test"),
        (f"L: @%q bra E; {SUM} E: @%p bra L;", "L"),
        (f"@%q ld.global.f32 %f0, [%b]; L: {SUM} @%p bra L;", "L"),
        (f"@%q ld.shared.f32 %f0, [s]; L: {SUM} @%p bra L;", "L"),
    ],
)
@pytest.mark.parametrize(
    "load", ["ld.global.f32 %f0, [%a];", "ld.global.f32 %f2, [%a]; mov.f32 %f0, %f2;"]
)
def test_a_sum_is_tested_for_poison_before_its_loop(twin_of, load, middle, order):
    text = twin_of(f"{load} {middle} st.global.f32 [%a], %f0;", flags=["-p"])["text"]
    assert order_of_poison_tests(text, "LM") == order
    assemble(text)


@pytest.mark.parametrize(
    "way_in, order", [("", "test L"), ("@%q bra L;", "L test"), ("bra M;", "L test")]
)
def test_a_value_from_before_a_loop_is_tested_for_poison_once(twin_of, way_in, order):
    loop = "L: add.f32 %f1, %f1, %f0; M: @%p bra L; st.global.f32 [%a], %f1;"
    text = twin_of(f"ld.global.f32 %f0, [%a]; {way_in} {loop}", flags=["-p"])["text"]
    assert order_of_poison_tests(text, "L") == order


@pytest.mark.parametrize("second, samples", [("%a+4", 1), ("%b+4", 2)])
def test_accesses_with_one_base_are_sampled_at_once(twin_of, second, samples):
    text = twin_of(f"st.global.u32 [%a], 0; st.global.u32 [{second}], 0;")["text"]
    assert text.split("$cw_examine")[1].count("red.global.add") == samples


@pytest.mark.parametrize("target, tests", [("%a, %b", 1), ("%b, %a", 2)])
def test_buffers_that_take_turns_have_a_rough_test_each(twin_of, target, tests):
    loads = "ld.global.u32 %r0, [%x]; add.s64 %z, %x, %n; ld.global.u32 %r1, [%z];"
    body = f"selp.b64 %x, %a, %b, %p; selp.b64 %y, {target}, %p; {loads} st.global.u32 [%y], 0;"
    assert twin_of(body)["text"].count("mov.u32 %cwr_farthest, 0") == tests


@pytest.mark.parametrize("bound, limit", [("", 80), (".maxntid 512", 80), (".maxntid 32, 32", 64)])
def test_a_limit_on_registers_leaves_room_for_the_largest_block(tmp_path, bound, limit):
    (tmp_path / "k.ptx").write_text(f"{PREAMBLE}.entry k() {bound} {{ ret; }}")
    twin = make_twins([tmp_path / "k.ptx"], ["k"], "-r", "80")["k"]
    assert f".maxnreg {limit}\n" in twin["text"]


def test_scopes_keep_their_own_registers_and_labels(twin_of):
    wait = "W: ld.volatile.u32 v, [%a]; setp.eq.u32 %p, v, 0; @%p bra W;"
    scope = "{ .reg .pred %p; .reg .b32 v;" + wait + "}"
    twin = twin_of(2 * scope + "@%p st.u32 [%b], 0;", flags=["-r", "40"])
    assert [site["synchronizes"] for site in twin["sites"]] == [True, True, False]
    assert "@%p st.u32" in twin["text"] and ".maxnreg 40" in twin["text"]
    assemble(twin["text"])


@pytest.mark.parametrize(
    "module, body, detail",
    [
        ("", "{ p: .callprototype _ (); call %n, (), p; }", "an indirect call"),
        (".func f() { call f, (); ret; }", "call f, ();", "recursion"),
        (
            ".func g(); .func f() { call g, (); ret; } .func g() { call f, (); ret; }",
            "call f, ();",
            "recursion",
        ),
        (".func f() { ret; }", "mov.u64 %x, f;", "the address of the function f"),
        (".entry child() { ret; }", "mov.u64 %x, child;", "a launch from the device"),
        (".extern .func f();", "call f, ();", "a call of f, which has no PTX"),
        (".global .texref image;", "mov.u64 %x, image;", "the texture or surface reference image"),
        ("", "teleport.global.b32 [%a];", "the instruction teleport.global"),
    ],
)
def test_unsupported(twin_of, module, body, detail):
    assert twin_of(body, module) == {"problem": "unsupported", "detail": detail}


def test_a_function_that_is_called_by_two_ways_is_no_recursion(twin_of):
    functions = ".func f() { ret; } .func g() { call f, (); call f, (); ret; }"
    assert twin_of("call f, (); call g, ();", functions)["sites"] == []


@pytest.mark.parametrize("other", ["count", "total"])
def test_a_variable_needs_a_name_of_its_own_among_linked_files(tmp_path, other):
    (tmp_path / "k.ptx").write_text(
        PREAMBLE + FRAME % (".global .u32 count;", "st.u32 [count], 0;")
    )
    (tmp_path / "other.ptx").write_text(f"{PREAMBLE}.global .u32 {other};")
    twin = make_twins([tmp_path / "k.ptx", tmp_path / "other.ptx"], ["k"])["k"]
    assert twin.get("detail") == {"count": "one of several variables called count"}.get(other)


@pytest.mark.parametrize("line, address_line", [(0, 7), (9, 0)])
def test_an_access_with_no_line_has_its_pointers(twin_of, line, address_line):
    body = f"""
    .loc 1 7 0
    add.s64 %x, %a, 8; cvt.u64.u32 %y, %i;
    .loc 1 0 0
    add.s64 %z, %y, %x;
    .loc 1 {line} 0
    st.global.u8 [%z], 0;"""
    (site,) = twin_of(body, '.file 1 "k.cu"')["sites"]
    assert site["address_line"] == address_line


def test_limits(twin_of):
    assert twin_of("{" * 64 + "}" * 64)["sites"] == []
    assert twin_of("{" * 65 + "}" * 65)["detail"] == "more than 64 nested scopes"
    assert twin_of("st.u8 [%a], 0;" * 65537)["detail"] == "more than 65536 accesses"
    assert twin_of("ret;" * 500000)["detail"] == "more than 500000 statements"


@pytest.mark.parametrize(
    "mask, use, hidden", [(2, True, True), (8, True, False), (2, False, False)]
)
def test_some_masks_of_a_ballot_are_hidden(twin_of, mask, use, hidden):
    body = f"and.b32 %r0, %i, {mask}; setp.ne.u32 %q, %r0, 0;"
    twin = twin_of(body + "vote.sync.ballot.b32 %r1, %q, -1;" * use)
    assert ("and.b32 %r0, %i, %cw_hidden" in twin["text"]) == hidden


def test_a_kernel_that_moves_registers_between_warps_keeps_its_number(twin_of):
    assert (
        ".maxnreg" not in twin_of("setmaxnreg.dec.sync.aligned.u32 40;", "", ["-r", "64"])["text"]
    )
