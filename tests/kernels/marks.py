"""Runs this folder's scenarios under --kernels, and finds the lines that they mark."""

import re
from pathlib import Path

from harness import compile_program, run

HERE = Path(__file__).resolve().parent
USUAL = ("-arch=sm_90", "-lineinfo")
ON_STAND_IN = {"gpu": False, "runtime": "shared"}


def play(folder, source, name, form, *flags, build=USUAL, runtime="static", gpu=True, **options):
    program = compile_program(HERE / source, "-w", *build, runtime=runtime)
    return run(folder, [program, name, form], "--kernels", *flags, gpu=gpu, **options)


def marked(name):
    for path in sorted([*HERE.glob("*.cu"), *HERE.glob("*.h"), *HERE.glob("*_script.py")]):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if name in re.findall(r"at: (\w+)", line):
                return path.name, number
    raise KeyError(name)


def place(frame):
    return Path(frame["file"]).name, frame["line"]


def assert_clean(result):
    assert (result.rules, result.status) == ([], 0), result.stderr


def fires(folder, source, name, rule, *flags, **options):
    """The mistake gives one finding, and its twin none. Returns the run and the finding."""
    assert_clean(play(folder, source, name, "ok", *flags, **options))
    result = play(folder, source, name, "bug", *flags, **options)
    assert result.rules == [rule] and result.status != 3, result.stderr
    return result, result.findings[0]
