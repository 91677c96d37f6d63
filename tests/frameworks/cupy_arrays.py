"""Arrays from CuPy's pool, on two threads and under a hook. With `bug`, one step's are kept."""

import ctypes
import sys
import threading

import cupy

BUG = sys.argv[1:] == ["bug"]


class Counter(cupy.cuda.MemoryHook):
    name, count = "counter", 0

    def malloc_postprocess(self, **_):
        self.count += 1


def work():
    kept = []
    for _ in range(50):
        kept.append(cupy.zeros(100_001, dtype="uint8"))  # kept
        if not BUG:
            kept.clear()


with Counter() as counter:
    first = cupy.empty(1001, dtype="uint8")
worker = threading.Thread(target=work)
worker.start()
worker.join()
first.data.copy_to_host(ctypes.addressof(host := ctypes.create_string_buffer(1024)), 1001 + BUG)
print(counter.count, cupy.get_default_memory_pool().used_bytes())
