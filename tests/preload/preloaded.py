"""Builds this folder's programs, and runs them with the preloaded library alone."""

import re
from pathlib import Path

import pytest
from harness import CUDA, ON_STAND_IN, PRELOAD, compile_program, execute, needs_gpu

HERE = Path(__file__).parent
everywhere = pytest.mark.parametrize(
    "machine",
    [pytest.param(ON_STAND_IN, id="stand-in"), pytest.param({}, id="gpu", marks=needs_gpu)],
)


def program(name, *flags, runtime="shared"):
    return compile_program(HERE / name, "-D_GNU_SOURCE", "-ldl", *flags, runtime=runtime)


def library(name, *flags, runtime="shared"):
    return program(name, "-shared", "-Xcompiler=-fPIC", *flags, runtime=runtime)


def without_cuda(folder, name, *flags):
    """Built by the host's compiler, so that no CUDA library is linked unless the flags say so."""
    output = folder / f"{Path(name).stem}-{len(list(folder.iterdir()))}"
    command = ["cc", "-g", "-D_GNU_SOURCE", f"-I{CUDA}/include", HERE / name, *flags, "-o", output]
    built = execute(command)
    assert built.returncode == 0, built.stderr
    return output


def alone(command, machine=ON_STAND_IN, options="", preload=(PRELOAD,), cwd=None):
    """Root's own LTTng daemon, if there is one, is kept out of it."""
    settings = {"LD_PRELOAD": ":".join(map(str, preload)), "CUWARDEN_OPTIONS": f"trace=0:{options}"}
    return execute(command, env={**machine, **settings}, cwd=cwd)


def findings(done):
    return re.findall(r"^cuwarden: (?:error|warning): ([\w-]+): (.*)", done.stderr, re.M)


def rules(done):
    return [rule for rule, _ in findings(done)]
