"""A user's tests, for test_plugin.py to run. Their names say what should become of them."""

import ctypes
import os
import subprocess
import sys
import unittest

import cuwarden
import pytest
from driver import allocate, free, released


def fill(block, size):
    return released.cuMemsetD8_v2(block, 0, ctypes.c_size_t(size))


def fill_new_block(size):
    block = allocate(64)
    status = fill(block, size)
    free(block)
    return status


class Buffer:
    def __init__(self):
        self.block = allocate(64)

    def __del__(self):
        free(self.block)


@pytest.fixture(scope="module")
def shared():
    block = allocate(64)
    yield block
    free(block)


@pytest.fixture
def owned():
    return Buffer()


@pytest.fixture
def overflowed():
    fill_new_block(70)


@pytest.fixture
def freed_twice():
    block = allocate(64)
    yield
    free(block)
    released.cuMemFree_v2(block)


def test_passes_with_fixtures(shared, owned):
    assert fill(shared, 64) == fill(owned.block, 64) == 0


def test_fails_by_overflow():
    fill_new_block(65)


@pytest.mark.parametrize("size", [66, 64, 67], ids=["fails_first", "passes", "fails_again"])
def test_sizes(size):
    fill_new_block(size)


def test_fails_by_both():
    buffer = Buffer()
    assert fill(buffer.block, 68) == 0, "its own assertion"


def test_fails_by_its_fixture(overflowed):
    pass


@pytest.mark.xfail
def test_fails_despite_xfail():
    assert fill_new_block(71) == 0


def test_fails_by_a_child():
    code = "import mistakes; mistakes.fill_new_block(72)"
    subprocess.run([sys.executable, "-c", code], cwd=os.path.dirname(__file__), check=True)


def test_fails_by_a_grandchild():
    line = f"{sys.executable} -c 'import mistakes; mistakes.fill_new_block(78)'; true"
    subprocess.run(line, shell=True, cwd=os.path.dirname(__file__), check=True)


def test_fails_by_an_inner_scope():
    with cuwarden.scope("inner", cuwarden.NO_ALLOCATIONS):
        Buffer()


def test_fails_among_mocks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(subprocess, "Popen", None)
    fill_new_block(76)


def test_errs_once_the_file_system_is_back(monkeypatch):
    monkeypatch.setattr(os, "listdir", None)
    fill_new_block(77)


def test_errs_by_leaking():
    allocate(73)


def test_errs_in_teardown(freed_twice):
    pass


@pytest.mark.cuwarden(expect="out-of-bounds")
def test_passes_as_expected():
    fill_new_block(74)


@pytest.mark.cuwarden(expect=["out-of-bounds"])
def test_errs_by_earning_nothing():
    fill_new_block(64)


@pytest.mark.cuwarden(leaks=False)
def test_passes_keeping_memory(request):
    request.session.kept = buffer = Buffer()
    request.session.addfinalizer(lambda: delattr(request.session, "kept"))
    assert buffer.block


class TestClass:
    def setup_method(self):
        self.buffer = Buffer()

    def test_passes_with_an_attribute(self):
        assert fill(self.buffer.block, 64) == 0


class TestCase(unittest.TestCase):
    def setUp(self):
        self.buffer = Buffer()

    def test_passes_in_unittest(self):
        self.assertEqual(fill(self.buffer.block, 64), 0)

    def test_fails_in_unittest(self):
        fill(self.buffer.block, 75)
