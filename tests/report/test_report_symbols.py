"""Stacks in words, however the program was built."""

import shutil
from pathlib import Path

import pytest
from harness import compile_program, execute, run

SOURCE = Path(__file__).with_name("frames.cu")
LINES = [n + 1 for n, line in enumerate(SOURCE.read_text().splitlines()) if "// in " in line]


def stack_of(done):
    (leak,) = done.findings
    return leak["stack"]


@pytest.fixture
def program(tmp_path):
    return Path(shutil.copy(compile_program(SOURCE), tmp_path))


@pytest.mark.parametrize("flags", [[], ["-O2"]])
def test_only_the_users_frames_with_inlined_ones_expanded(tmp_path, flags):
    stack = stack_of(run(tmp_path, [compile_program(SOURCE, *flags)]))
    assert [(frame["file"], frame["line"]) for frame in stack] == [(str(SOURCE), n) for n in LINES]
    assert stack[0]["function"] == "store::Image::reserve(int)"
    assert stack[2]["function"] == "store::load(store::Image&, int)"


def test_without_a_line_table_names_are_given_and_the_remedy_once(tmp_path, program):
    execute(["strip", "--strip-debug", program], check=True)
    done = run(tmp_path, [program])
    assert [frame["function"] for frame in stack_of(done)][1:] == [
        "store::load(store::Image&, int)",
        "main",
    ]
    assert done.stderr.count("nvcc -g") == 1


def test_a_separate_debug_file_is_found(tmp_path, program):
    execute(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
    execute(["objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program], check=True)
    assert [frame["line"] for frame in stack_of(run(tmp_path, [program]))] == LINES


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("when", [[], ["later"]])
def test_a_program_that_is_rebuilt_while_it_runs_keeps_its_lines(tmp_path, when, build_id):
    linked = f"-Xlinker=--build-id={build_id}"
    program = shutil.copy(compile_program(SOURCE, linked), tmp_path)
    other = shutil.copy(compile_program(SOURCE, linked, "-O2"), tmp_path / "other")
    stack = stack_of(run(tmp_path, [program, other, *when]))
    assert [frame["line"] for frame in stack] == LINES
    assert stack[0]["module"].startswith(program)


@pytest.mark.parametrize("launcher", [["/lib64/ld-linux-x86-64.so.2"], ["valgrind", "--tool=none"]])
def test_a_program_that_another_one_loads(tmp_path, program, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"needs {launcher[0]}")
    assert [frame["line"] for frame in stack_of(run(tmp_path, [*launcher, program]))] == LINES


def test_libdw_is_loaded_only_for_a_finding(tmp_path, program):
    correct = compile_program(Path(__file__).with_name("correct.cpp"))
    for command, loaded in (correct, False), (program, True):
        done = run(tmp_path, ["env", "LD_DEBUG=files", command])
        assert ("libdw.so" in done.stderr) == loaded


def test_an_owners_file_reaches_the_process(tmp_path, program):
    (tmp_path / "owners").write_text("Image store:^store::Image::\n")
    done = run(tmp_path, [program], "--owners", "owners", cwd=tmp_path)
    assert (done.status, "error:" in done.stderr) == (0, False)
    assert done.summary["libraries"] == [{"name": "Image store", "bytes": 100, "blocks": 1}]


def test_reading_symbols_keeps_no_descriptor_and_leaves_errno(tmp_path):
    done = run(tmp_path, [compile_program(Path(__file__).with_name("descriptors.cpp"))])
    assert done.status == 1 and stack_of(done)[0]["line"]
