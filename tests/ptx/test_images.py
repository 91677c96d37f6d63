"""Every form in which nvcc hands over code."""

import re

import pytest
from harness import BUILD, CUDA, SANITIZERS, execute
from twins import HERE, assemble, compile_image, make_twins

SOURCE = """
__device__ float inner(const float *p) { return p[threadIdx.x]; }
extern "C" __global__ void k(float *out, const float *in) {
#if __CUDA_ARCH__ == 800
    *(short *)out = inner(in);
#elif defined(__CUDA_ARCH_FEAT_SM90_ALL)
    *(double *)out = inner(in);
#else
    *out = inner(in);
#endif
}
"""


@pytest.fixture
def build(tmp_path):
    source = tmp_path / "größe.cu"
    source.write_text(SOURCE)
    return lambda flags: compile_image(source, tmp_path / "image", *flags.split())


@pytest.mark.parametrize(
    "flags, target, width",
    [
        ("-fatbin -arch=sm_90", 90, 4),
        ("-fatbin -arch=sm_90 --compress-mode=speed", 90, 4),
        ("-fatbin -arch=sm_90 --compress-mode=none", 90, 4),
        ("-fatbin -arch=sm_90a", 90, 8),
        ("-fatbin -gencode arch=compute_80,code=compute_80 -arch=sm_90", 80, 2),
        ("-fatbin -gencode arch=compute_80,code=sm_86 -lineinfo -Xfatbin -compress-all", 80, 2),
        ("-cubin -arch=sm_90 -lineinfo", 90, 4),
        ("-ptx -arch=sm_90", 90, 4),
    ],
)
def test_the_code_of_the_target_is_found(build, flags, target, width):
    twin = make_twins([build(flags)], ["k"], target=target)["k"]
    assert [(site["action"], site["width"]) for site in twin["sites"]] == [
        ("read", 4),
        ("write", width),
    ]
    assemble(twin["text"])


@pytest.mark.parametrize(
    "flags",
    [
        "-fatbin -gencode arch=compute_90,code=sm_90",
        "-fatbin -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_90,code=compute_90",
        "-fatbin -arch=sm_80",
        "-cubin -arch=sm_90",
    ],
)
def test_other_code_is_not_taken_for_it(build, flags):
    assert make_twins([build(flags)], ["k"])["k"]["problem"] == "absent"


@pytest.mark.parametrize("form", ["-fatbin", "-cubin"])
def test_lines(build, tmp_path, form):
    twins = make_twins([build(f"{form} -arch=sm_90 -lineinfo")], ["k", "other"])
    file = str(tmp_path / "größe.cu")
    assert twins["k"]["sites"][0]["frames"] == [["_Z5innerPKf", file, 2], ["k", file, 9]]
    assert twins["other"]["problem"] == "absent"


def test_an_address_has_its_own_line(tmp_path):
    (tmp_path / "k.cu").write_text(
        'extern "C" __global__ void k(float4 *out, const float4 *in, int i) {\n'
        "    const float4 *from = in + i;\n"
        "    *out = *from;\n}\n"
    )
    ptx = compile_image(tmp_path / "k.cu", tmp_path / "k.ptx", "-ptx", "-lineinfo")
    read = make_twins([ptx], ["k"])["k"]["sites"][0]
    assert (read["address_line"], read["frames"][0][2]) == (2, 3)


def test_without_lines_a_site_has_its_function(build):
    twin = make_twins([build("-fatbin -arch=sm_90")], ["k"])["k"]
    assert twin["sites"][0]["frames"] == [["k", None, 0]]
    assert twin["sites"][0]["address_line"] == 0


@pytest.mark.parametrize("form", ["-fatbin", "-ptx"])
def test_an_image_that_is_cut_short(build, form):
    image = build(f"{form} -arch=sm_90")
    image.write_bytes(image.read_bytes()[:-40])
    failure = make_twins([image], ["k"])["k"]
    assert failure["problem"] == "damaged" and "cut short" in failure["detail"]


@pytest.mark.parametrize("option, opcode", [("true", "mul.f32"), ("false", "mul.rn.f32")])
def test_a_cubin_that_was_assembled_without_fusing(tmp_path, option, opcode):
    (tmp_path / "k.ptx").write_text(
        '.version 8.7\n.target sm_90\n.address_size 64\n.file 1 "k.py"\n'
        ".entry k(.param .u64 p) {\n.reg .b64 a;\n.reg .f32 x;\n.loc 1 7 0\nld.param.u64 a, [p];\n"
        "ld.f32 x, [a];\nmul.f32 x, x, x;\nst.f32 [a], x;\n}\n"
    )
    command = [CUDA / "bin/ptxas", "-arch=sm_90", "-lineinfo", f"--fmad={option}", "k.ptx"]
    assert execute([*command, "-o", "k.cubin"], cwd=tmp_path).returncode == 0
    assert opcode in make_twins([tmp_path / "k.cubin"], ["k"])["k"]["text"]


@pytest.mark.parametrize("bytes_, version", [(4000, "7.8"), (4096, "8.1"), (32760, None)])
def test_old_ptx_and_room_for_the_parameter(tmp_path, bytes_, version):
    (tmp_path / "k.ptx").write_text(
        f".version 6.4\n.target sm_52\n.address_size 64\n.entry k(.param .b8 p[{bytes_}]) {{}}"
    )
    twin = make_twins([tmp_path / "k.ptx"], ["k"], "-d12080")["k"]
    if version:
        assert twin["text"].startswith(f".version {version}\n.target sm_70\n")
        assemble(twin["text"])
    else:
        assert twin["problem"] == "parameters"


@pytest.mark.parametrize("driver, version", [(12080, "8.0"), (13000, "9.0")])
def test_only_a_driver_that_takes_them_gets_hints_of_frequency(tmp_path, driver, version):
    (tmp_path / "k.ptx").write_text(
        ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".entry k(.param .u64 p) {\n.reg .b64 a;\nld.param.u64 a, [p];\nst.u32 [a], 1;\n}\n"
    )
    text = make_twins([tmp_path / "k.ptx"], ["k"], f"-d{driver}")["k"]["text"]
    assert text.startswith(f".version {version}\n")
    assert ('.pragma "frequency' in text) == (driver >= 13000)
    assemble(text)


def test_units_that_were_linked(tmp_path):
    flags = ["-arch=sm_90", "-rdc=true"]
    callee = compile_image(HERE / "linked.cu", tmp_path / "callee.o", *flags, "-c", "-DCALLEE")
    flags += [f"-Xcompiler=-fsanitize={name}" for name in SANITIZERS]
    flags += [f"-L{BUILD}", "-lcuwarden-ptx", f"-Xlinker=-rpath={BUILD}"]
    flags += ["-Xlinker=--wrap=__cudaRegisterFatBinary", callee]
    done = execute([compile_image(HERE / "linked.cu", tmp_path / "linked", *flags)])
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("// 1 variables\n")
    assert len(set(re.findall(r"\.func .*?(\S*own\w*)\(", done.stdout))) == 2
    assemble(done.stdout)


def test_thrust_and_cub(tmp_path):
    flags = ["-ptx", "-arch=sm_90", "--extended-lambda"]
    ptx = compile_image(HERE / "library.cu", tmp_path / "library.ptx", *flags)
    kernels = re.findall(r"\.entry (\w*(?:Onesweep|transform)\w*)", ptx.read_text())
    assert len(kernels) >= 2 and any("Onesweep" in name for name in kernels)
    for twin in make_twins([ptx], kernels, "-p").values():
        assert twin["sites"]
        assert not twin["needs_table"]
        assemble(twin["text"])
