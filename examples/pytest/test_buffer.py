"""Per-test checks in pytest. test_leaks is in error under cuwarden, on purpose.

    pytest --cuwarden
"""

import ctypes

import cuwarden
import pytest

SIZE = ctypes.c_size_t(4096)
cuda = ctypes.CDLL("libcuda.so.1")


def allocate():
    block = ctypes.c_uint64()
    assert cuda.cuMemAlloc_v2(ctypes.byref(block), SIZE) == 0
    return block


@pytest.fixture(scope="session", autouse=True)
def context():
    handle = ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0) == 0
    assert cuda.cuCtxSetCurrent(handle) == 0


@pytest.fixture
def buffer():
    block = allocate()
    yield block
    assert cuda.cuMemFree_v2(block) == 0


def test_clears_in_place(buffer):
    with cuwarden.scope("clear", cuwarden.NO_COPIES | cuwarden.NO_ALLOCATIONS):
        assert cuda.cuMemsetD8_v2(buffer, 0, SIZE) == 0


def test_refuses_a_fill_that_is_too_long(buffer):
    with cuwarden.scope("too long", expect=["out-of-bounds"]):
        assert cuda.cuMemsetD8_v2(buffer, 0, ctypes.c_size_t(SIZE.value + 1)) != 0


def test_leaks():
    assert allocate().value
