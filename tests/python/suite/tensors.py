"""A user's tests on the likeness of PyTorch. Their names say what should become of them."""

import subprocess
import sys

import pytest

LIBRARIES = ["./libtorch_cpu.so", "./libc10_cuda.so"]
sys.argv[1:] = LIBRARIES
from cached_jobs import Tensor, train  # noqa: E402


def test_passes_though_it_collects():
    train(100, [].append)


def test_passes_as_the_growth_ends():
    train(1000)


def test_passes_with_a_refusal():
    assert Tensor(1 << 40).address is None


def test_passes_as_memory_is_found_again():
    Tensor()


@pytest.mark.parametrize("bug", [["bug"], []], ids=["fails", "passes"])
def test_a_killed_child(bug):
    subprocess.run([sys.executable, "cached_jobs.py", *LIBRARIES, "terminated", *bug])


@pytest.mark.cuwarden(expect="growth")
def test_errs_by_not_growing():
    train(100)


@pytest.mark.cuwarden(expect="growth")
@pytest.mark.parametrize("steps", [20, 300])
def test_passes_as_expected(steps):
    train(steps, [].append)
