"""Copies one element too many into a raw allocation."""

import cupy
import numpy
from cupy.cuda import runtime


def upload(block, values):
    runtime.memcpy(block, values.ctypes.data, values.nbytes, runtime.memcpyHostToDevice)  # copy


assert cupy.arange(10).sum() == 45
block = runtime.malloc(8000)  # block
upload(block, numpy.zeros(1000))
try:
    upload(block, numpy.zeros(1001))  # caller
except runtime.CUDARuntimeError:
    runtime.free(block)
