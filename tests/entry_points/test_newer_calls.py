"""Entry points that are newer than the stand-in."""

from pathlib import Path

import pytest
from harness import compile_program, run

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "words, rules", [([], []), (["bug"], ["stream-race", "uninitialized-read"])]
)
def test_they_write_and_order(tmp_path, words, rules):
    driver = compile_program(
        HERE / "newer_driver.c", "-D_GNU_SOURCE", "-shared", "-Xcompiler=-fPIC"
    )
    program = compile_program(HERE / "newer_calls.c", f"-Xlinker={driver}")
    done = run(tmp_path, [program, *words], "--strict")
    assert done.rules == rules, done.stderr
