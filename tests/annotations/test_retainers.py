"""A cache's growth is reported where the kept memory is made."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import compile_program, run
from traced import marks

HERE = Path(__file__).parent
SHARED = ["-shared", "-Xcompiler", "-fPIC"]


@pytest.fixture
def command(tmp_path):
    profiler = compile_program(HERE / "like_c10.cpp", *SHARED)
    cache = compile_program(HERE / "like_c10_cuda.cpp", *SHARED, "-Xlinker", str(profiler))
    library = shutil.copy(cache, tmp_path / "libc10_cuda.so")
    return [sys.executable, HERE / "scripts/cached_steps.py", library]


def test_the_line_that_makes_what_is_kept_is_blamed(tmp_path, command):
    done = run(tmp_path, [*command, "keep"])
    (finding,) = done.findings
    assert (finding["rule"], marks([finding["site"]])) == ("growth", ["output"])
    assert ["gradient"] in [marks(detail.get("stack") or []) for detail in finding["details"]]
    assert done.stdout == "240\n"


def test_a_cache_that_levels_off_is_quiet(tmp_path, command):
    done = run(tmp_path, command)
    assert (done.rules, done.stdout) == ([], "40\n")
