"""Compiles kernels, makes their twins, and assembles those."""

import json
import re
import tempfile
from collections import namedtuple
from pathlib import Path

from harness import BIN, CUDA, NVCC, ROOT, execute

HERE = Path(__file__).resolve().parent
CASES_TEXT = (HERE / "cases.cu").read_text()
CASES = re.findall(r"^CASE\((\w+)\)", CASES_TEXT, re.M)
Mark = namedtuple("Mark", "case miss origin line")


def marks():
    return [
        Mark(*found, number)
        for number, line in enumerate(CASES_TEXT.splitlines(), 1)
        for found in re.findall(r"miss ([a-z_]+): (\w+) (\w+)", line)
    ]


def compile_image(source, output, *flags):
    done = execute([NVCC, source, f"-I{ROOT}/src", "-o", output, *flags])
    assert done.returncode == 0, done.stderr
    return output


def make_twins(images, kernels, *flags, target=90):
    """From each kernel to its twin's facts, with its text, or to the problem."""
    with tempfile.TemporaryDirectory() as folder:
        command = [BIN / "make_twins", *flags, target, folder, *images]
        done = execute(command, input="".join(f"{name}\n" for name in kernels))
        assert done.returncode == 0, done.stderr
        twins = [json.loads(line) for line in done.stdout.splitlines()]
        for number, twin in enumerate(twins):
            if "problem" not in twin:
                twin["text"] = Path(folder, f"{number}.ptx").read_text()
    return dict(zip(kernels, twins, strict=True))


def assemble(text, *flags):
    """The assembler's account of the resources."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "twin.ptx").write_text(text)
        command = [CUDA / "bin/ptxas", "-v", "-arch=sm_90a", *flags, "twin.ptx"]
        done = execute(command, cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stderr
