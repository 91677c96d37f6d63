"""Python frames. CUWARDEN_TEST_PYTHONS lists more interpreters to try, separated by colons."""

import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import compile_program, run

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts"
PYTHONS = [sys.executable, *filter(None, os.environ.get("CUWARDEN_TEST_PYTHONS", "").split(":"))]
ENV = {"PYTHONDONTWRITEBYTECODE": 1, "PYTHONPATH": SCRIPTS}
each_python = pytest.mark.parametrize("python", PYTHONS)


def script_frames(finding):
    return [
        [frame["function"].rpartition(".")[2], frame["file"], frame["line"]]
        for frame in finding["stack"]
        if "module" not in frame
    ]


@each_python
def test_stacks_are_those_of_the_traceback_module(tmp_path, python):
    done = run(tmp_path, [python, SCRIPTS / "leaks_everywhere.py"], env=ENV)
    expected = json.loads(done.stdout)
    assert len(expected) == 8
    assert {str(leak["bytes"]): script_frames(leak)[1:] for leak in done.findings} == expected
    assert {script_frames(leak)[0][0] for leak in done.findings} == {"allocate"}


@each_python
def test_new_code_at_an_old_address_has_its_own_lines(tmp_path, python):
    done = run(tmp_path, [python, SCRIPTS / "compiled_again.py"], env=ENV)
    lines = {leak["bytes"]: script_frames(leak)[1][2] for leak in done.findings}
    assert lines == {line: line for line in range(1, 41)}, done.stderr


@each_python
def test_a_line_is_one_site_however_warm_the_interpreter(tmp_path, python):
    script = "import driver\nfor _ in range(3000): exec('driver.allocate(16)')"
    done = run(tmp_path, [python, "-c", script], env=ENV)
    assert [(leak["rule"], leak["blocks"]) for leak in done.findings] == [("leak", 3000)]


@each_python
def test_daemon_threads_outlive_the_interpreter(tmp_path, python):
    loop = 'for i in 1 2 3 4 5; do "$@" || exit; done'
    command = ["sh", "-c", loop, "sh", python, SCRIPTS / "daemons_at_exit.py"]
    done = run(tmp_path, command, "--fail-on=never", env=ENV)
    assert done.status == 0, done.stderr
    assert set(done.rules) <= {"leak"}


def test_a_file_name_in_any_script(tmp_path):
    script = tmp_path / "données 数据 🙂.py"
    script.write_text("import driver\ndriver.allocate(8)\n")
    (leak,) = run(tmp_path, [sys.executable, script], env=ENV).findings
    assert script_frames(leak)[1] == ["<module>", str(script), 2]


def test_the_option_turns_them_off(tmp_path):
    script = "import driver; block = driver.allocate(8); driver.free(block); driver.free(block)"
    env = {**ENV, "CUWARDEN_OPTIONS": "python=0"}
    (finding,) = run(tmp_path, [sys.executable, "-c", script], env=env).findings
    assert finding["rule"] == "double-free" and not script_frames(finding)


def test_an_unknown_version_gets_native_frames_and_a_note(tmp_path):
    program = compile_program(HERE / "future_python.c", "-Xlinker", "--export-dynamic")
    done = run(tmp_path, [program])
    assert done.findings[0]["stack"][0]["function"] == "main"
    assert "no Python frames: this is Python 3.99.0" in done.stderr


def test_an_interpreter_that_is_opened_after_cuda_has_started(tmp_path):
    library = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
    if ".so" not in library.name or not library.exists():
        pytest.skip("this Python has no shared library")
    program = compile_program(HERE / "embeds_python.c")
    (leak,) = run(
        tmp_path, [program, library, "import driver\ndriver.allocate(8)"], env=ENV
    ).findings
    assert script_frames(leak)[1] == ["<module>", "<string>", 2]


def test_endless_different_stacks_are_bounded(tmp_path):
    script = """
import ctypes, driver
block, one = driver.allocate(8), ctypes.c_size_t(1)
fill = compile("driver.released.cuMemsetD8_v2(block, 0, one)", "made.py", "exec")
for line in range(1, 140_000):
    exec(fill.replace(co_firstlineno=line))
driver.free(block)
driver.free(block)
"""
    done = run(tmp_path, [sys.executable, "-c", script], env=ENV)
    assert done.rules == ["double-free"] and "new ones have no Python frames" in done.stderr
