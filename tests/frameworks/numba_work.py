"""Numba's device, pinned and managed arrays, on a stream."""

import numpy
from numba import cuda

# Some Numba releases still look for this alias, which NumPy has dropped.
numpy.row_stack = numpy.vstack


@cuda.jit
def scale(values, factor):
    index = cuda.grid(1)
    if index < values.size:
        values[index] *= factor


stream = cuda.stream()
pinned = cuda.pinned_array(100_000, numpy.float32)
pinned[:] = numpy.arange(pinned.size)
for _ in range(40):
    on_device = cuda.to_device(pinned, stream=stream)
    scale[400, 256, stream](on_device, 1.01)
    on_device.copy_to_host(pinned, stream=stream)
    stream.synchronize()
managed = cuda.managed_array(1000, numpy.float32)
managed[:] = 2
scale[4, 256](managed, 3)
cuda.synchronize()
print(pinned.sum(), managed.sum())
