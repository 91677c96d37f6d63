"""A CuPy kernel that writes one element too many, if asked to."""

import sys

import cupy

cupy.cuda.set_allocator(None)
SOURCE = """
extern "C" __global__ void ones(float *out, int last) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= last)
        out[i] = 1;
}
"""
values = cupy.empty(1000, dtype=cupy.float32)
last = values.size - (sys.argv[1] == "ok")
cupy.RawKernel(SOURCE, "ones")((4,), (256,), (values, cupy.int32(last)))  # the launch
print(values.get().sum())
