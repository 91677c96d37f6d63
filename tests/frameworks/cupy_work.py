"""CuPy's allocator, streams, pinned memory and libraries."""

import cupy
import cupyx
import numpy

values = numpy.random.default_rng(1).random((512, 512), dtype=numpy.float32)
matrix = cupy.asarray(values)
pinned = cupyx.empty_pinned(values.shape, values.dtype)
cupy.cuda.Device().synchronize()
with cupy.cuda.Stream(non_blocking=True) as stream:
    for _ in range(50):
        (matrix @ matrix.T + 1).get(out=pinned)
    stream.synchronize()
print(pinned.sum())
print(abs(cupy.fft.fft2(matrix)).max(), cupy.sort(matrix, axis=None)[7])
print(cupy.linalg.solve(matrix + 512 * cupy.eye(512), matrix[0]).sum())
print(cupy.random.default_rng(2).random(1000).sum(), matrix[::2, 3:100].get().sum())
cupy.get_default_memory_pool().free_all_blocks()
