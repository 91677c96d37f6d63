"""The driver through ctypes: `released` lets go of the GIL in a call, and `held` keeps it."""

import ctypes

released = ctypes.CDLL("libcuda.so.1")
held = ctypes.PyDLL("libcuda.so.1")
context = ctypes.c_void_p()
assert released.cuInit(0) == 0
assert released.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0


def attach():
    assert released.cuCtxSetCurrent(context) == 0


def allocate(size, cuda=released):
    block = ctypes.c_uint64()
    assert cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(size)) == 0
    return block


def free(block):
    assert released.cuMemFree_v2(block) == 0


attach()
