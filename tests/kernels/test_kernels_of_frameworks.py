"""Triton, CuPy, Numba and PyTorch under --kernels, on a GPU."""

import importlib.util
import sys

import pytest
from harness import needs_gpu, run
from marks import HERE, assert_clean, marked, place

pytestmark = needs_gpu


def play(folder, package, name, form):
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    command = [sys.executable, HERE / "frameworks_script.py", name, form]
    return run(folder, command, "--kernels", gpu=True, timeout=300)


@pytest.mark.parametrize(
    "package, name, rule",
    [
        ("triton", "triton_kernel", "kernel-overflow"),
        ("triton", "one_of_two_tensors", "kernel-overflow"),
        ("triton", "atomics_into_an_old_tensor", "uninitialized-read"),
        ("triton", "sum_into_an_old_tensor", "uninitialized-read"),
        ("cupy", "cupy_kernel", "kernel-overflow"),
        ("numba", "numba_kernel", "kernel-overflow"),
        ("torch", "matmul_without_wait", "stream-race"),
        ("torch", "small_download", "host-buffer-race"),
    ],
)
def test_the_python_line(tmp_path, package, name, rule):
    assert_clean(play(tmp_path, package, name, "ok"))
    result = play(tmp_path, package, name, "bug")
    assert result.rules == [rule], result.stderr
    assert place(result.findings[0]["site"]) == marked(name), result.stderr


def test_old_tensors_that_are_written(tmp_path):
    assert_clean(play(tmp_path, "triton", "old_tensors_that_are_written", "ok"))


def test_prefetching_done_right(tmp_path):
    assert_clean(play(tmp_path, "torch", "prefetching", "ok"))


def test_a_compiled_model(tmp_path):
    result = play(tmp_path, "torch", "compiled", "ok")
    assert_clean(result)
    assert result.summary["kernels_checked"], result.stderr
