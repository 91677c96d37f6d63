"""Names resolve as they would without cuwarden, and CUDA is seen however it is reached."""

import os
import re
import struct
from pathlib import Path

import pytest
from preloaded import alone, everywhere, findings, program, rules, without_cuda
from harness import BUILD, CUDA, ON_STAND_IN, PRELOAD, STANDIN, execute, needs_gpu

DT_DEBUG = 21
SHARED = ["-shared", "-fPIC"]


def same_as_without(command, machine=ON_STAND_IN):
    watched, native = alone(command, machine), execute(command, env=machine)
    assert (watched.returncode, watched.stdout) == (0, native.stdout), watched.stderr
    return watched


def test_a_probe_for_cuda_finds_none(tmp_path):
    done = same_as_without([without_cuda(tmp_path, "lookups.c"), "probe"])
    assert done.stdout == "absent, an error\n" * 4


def test_a_probe_for_cuda_finds_what_is_linked(tmp_path):
    linked = ["-Wl,--no-as-needed", STANDIN / "libcuda.so.1", STANDIN / "libcudart.so.13"]
    done = same_as_without([without_cuda(tmp_path, "lookups.c", *linked), "probe"])
    assert done.stdout == "found, no error\n" * 4


def test_a_lookup_by_handle_stays_in_its_library(tmp_path):
    namesake = without_cuda(tmp_path, "namesake.c", *SHARED)
    done = same_as_without([without_cuda(tmp_path, "lookups.c"), "namesake", namesake])
    assert done.stdout == "42, absent\n"


@everywhere
def test_a_runtime_opened_with_dlopen(tmp_path, machine):
    command = [without_cuda(tmp_path, "lookups.c"), "runtime", "libcudart.so.13"]
    done = same_as_without(command, machine)
    assert done.stdout == "no error, stable\n1\n"
    assert findings(done) == [
        ("out-of-bounds", "cudaMemset writes 1 byte past the end of its destination")
    ]


@everywhere
def test_a_driver_reached_through_get_proc_address(tmp_path, machine):
    done = same_as_without([without_cuda(tmp_path, "lookups.c"), "proc-address"], machine)
    assert findings(done) == [
        ("out-of-bounds", "cuMemsetD8 writes 1 byte past the end of its destination")
    ]


@everywhere
@pytest.mark.parametrize("options, home", [("", "libcuda"), ("kernels=1", "libcuwarden")])
def test_a_call_that_no_checker_wants_goes_straight_to_the_driver(tmp_path, machine, options, home):
    command = [without_cuda(tmp_path, "lookups.c"), "homes", "cuKernelGetAttribute", "cuMemAlloc"]
    done = alone(command, machine, options)
    assert [line.split(".")[0] for line in done.stdout.split()] == [home, "libcuwarden"]


def second_copy(runtime, folder):
    """Python wheels bring renamed copies. With no soname, the loader takes this for one."""
    content = bytearray(runtime.read_bytes())
    listing = execute(["readelf", "-d", runtime]).stdout
    start = int(re.search(r"at offset (\w+)", listing)[1], 16)
    index = re.findall(r"^ 0x\w+ \((\w+)\)", listing, re.M).index("SONAME")
    struct.pack_into("<q", content, start + 16 * index, DT_DEBUG)
    copy = folder / runtime.name.replace("libcudart", "libcudart-1a2b")
    copy.write_bytes(content)
    return copy


@everywhere
def test_each_library_reaches_its_own_runtime(tmp_path, machine):
    twelve = Path(os.environ.get("CUWARDEN_CUDA12", "/nonexistent"), "lib/libcudart.so.12")
    runtimes = [STANDIN / "libcudart.so.12", STANDIN / "libcudart.so.13"]
    if not machine:
        runtimes = [twelve] * twelve.exists() + [CUDA / "lib64/libcudart.so.13"]
    runtimes.append(second_copy(runtimes[-1], tmp_path))
    plugins = [
        without_cuda(tmp_path, "plugin.c", *SHARED, runtime, f"-Wl,-rpath,{runtime.parent}")
        for runtime in runtimes
    ]
    done = same_as_without([without_cuda(tmp_path, "lookups.c"), "plugins", *plugins], machine)
    assert done.stdout == "".join(f"runtime {path.name[-2:]}: 1\n" for path in runtimes)
    assert [text.split()[0] for _, text in findings(done)] == ["cudaMemset"] * len(runtimes)


@everywhere
@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_a_second_preloaded_library(tmp_path, machine, order):
    other = without_cuda(tmp_path, "interposer.c", *SHARED)
    done = alone([program("habits.c"), "overrun"], machine, preload=[PRELOAD, other][::order])
    lines = done.stdout.splitlines()
    assert (lines[0], lines[-1], done.returncode) == ("interposed 100", "next is another", 0)
    assert rules(done) == ["out-of-bounds"]


@needs_gpu
@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("flags", [[], ["-DLINKED", "-lcupti"]], ids=["opened", "linked"])
def test_a_program_that_uses_cupti_keeps_it(runtime, flags):
    done = same_as_without([program("profiled.c", *flags, runtime=runtime)], {})
    assert done.stdout == "status 0, 4 callbacks\n"
    assert rules(done) == ["out-of-bounds"]


@needs_gpu
@pytest.mark.parametrize("flags, call", [([], "cudaMemset"), (["-DEMBEDS_CUPTI"], "cuMemsetD8")])
def test_a_program_with_a_static_cupti_keeps_the_subscription(flags, call):
    done = alone([program("habits.c", *flags, runtime="static"), "overrun"], {})
    assert [text.split()[0] for _, text in findings(done)] == [call]


@needs_gpu
@pytest.mark.parametrize("options, call", [("", "cudaMemset"), ("cupti=0", "cuMemsetD8")])
def test_a_stripped_static_runtime(options, call):
    stripped = program("habits.c", "-Xlinker=-s", runtime="static")
    done = alone([stripped, "overrun"], {}, options)
    assert [text.split()[0] for _, text in findings(done)] == [call]


def exports(library):
    listing = execute(["nm", "-D", "--defined-only", library]).stdout
    return set(re.findall(r" [^A] ([\w.]+)", listing))


@pytest.mark.parametrize("names, has_lines", [("JSON", True), ("DWARF", False)])
def test_a_programs_own_functions_are_not_taken_for_cuwardens(tmp_path, names, has_lines):
    library = without_cuda(tmp_path, "borrowed_names.c", f"-D{names}", *SHARED)
    done = alone([program("habits.c"), "overrun"], preload=(PRELOAD, library))
    assert (done.returncode, rules(done)) == (0, ["out-of-bounds"]), done.stderr
    assert ("habits.c:" in done.stderr, "libdwarf" in done.stderr) == (has_lines, not has_lines)


def test_only_hooks_are_exported_and_only_libc_is_linked():
    others = {name for name in exports(PRELOAD) if not re.match(r"cu(da|pti)?[A-Z]", name)}
    told = {
        name for name in others if re.match("cuwarden_v1_|InitializeInj|_ZN(3c10|5torch)", name)
    }
    assert others - told <= {
        "dlsym",
        "dlclose",
        "close",
        "close_range",
        "closefrom",
        "kill",
        "killpg",
        "exit",
        "_exit",
        "setenv",
    }
    assert re.findall(r"NEEDED.*\[(.*)\]", execute(["readelf", "-d", PRELOAD]).stdout) == [
        "libc.so.6"
    ]
    for private in ["core", "trace", "symbols"]:
        names = exports(BUILD / f"libcuwarden-{private}.so")
        assert names and all(re.match("cuwarden_|Initialize", name) for name in names)
