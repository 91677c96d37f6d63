"""A workload for bench/scaling.py: prints the nanoseconds of a call under many Python frames."""

import ctypes
import time
from typing import Any

FRAMES, LINES, ROUNDS = 30, 25, 100_000

cuda = ctypes.CDLL("libcuda.so.1")


def time_calls() -> float:
    block, size = ctypes.c_uint64(), ctypes.c_size_t(256)
    start = time.perf_counter_ns()
    for _ in range(ROUNDS):
        if cuda.cuMemAlloc_v2(ctypes.byref(block), size) or cuda.cuMemFree_v2(block):
            raise RuntimeError("CUDA refused a call")
    return (time.perf_counter_ns() - start) / ROUNDS / 2


def main() -> None:
    context = ctypes.c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    # Before Python 3.12 a frame's cost grows with its function, so these have a usual length.
    body = "    x = max(x, len(str(x)))\n" * LINES
    functions: dict[str, Any] = {f"level_{FRAMES}": lambda x: time_calls()}
    for i in range(FRAMES):
        exec(f"def level_{i}(x):\n{body}    return level_{i + 1}(x)", functions)
    print(functions["level_0"](1))


if __name__ == "__main__":
    main()
