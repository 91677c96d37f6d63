"""Runs one scenario of this folder's programs, on the stand-in or on a GPU."""

import functools
from pathlib import Path

import pytest
from harness import compile_program, needs_gpu, run

HERE = Path(__file__).resolve().parent

everywhere = pytest.mark.parametrize(
    "gpu", [pytest.param(False, id="standin"), pytest.param(True, id="gpu", marks=needs_gpu)]
)


@functools.cache
def program(source, *flags):
    return compile_program(HERE / source, "-w", *flags)


def play(folder, source, name, form, *flags, **options):
    return run(folder, [program(source), name, form], "--strict", *flags, **options)


def assert_clean(result):
    assert (result.rules, result.status) == ([], 0), result.stderr


def only_finding(result, rule):
    assert result.rules == [rule] and result.status != 3, result.stderr
    return result.findings[0]


def fires(folder, source, name, rule, *flags, **options):
    """The scenario's mistake gives one finding, and its twin none. Returns what was printed."""
    assert_clean(play(folder, source, name, "ok", *flags, **options))
    result = play(folder, source, name, "bug", *flags, **options)
    only_finding(result, rule)
    return result.stderr
