"""cuwarden's scopes, to copy where pip has not installed it. Without cuwarden they do nothing."""

import contextlib
import ctypes
import gc
from collections.abc import Iterator, Sequence

NO_LEAKS, NO_COPIES, NO_ALLOCATIONS, THIS_THREAD = 1, 2, 4, 8

_process = ctypes.CDLL(None)
active = hasattr(_process, "cuwarden_v1_begin")
if active:
    _process.cuwarden_v1_begin.argtypes = [ctypes.c_char_p, ctypes.c_uint]
    _process.cuwarden_v1_begin.restype = ctypes.c_uint64
    _process.cuwarden_v1_expect.argtypes = [ctypes.c_uint64, ctypes.c_char_p]
    _process.cuwarden_v1_expect.restype = None
    _process.cuwarden_v1_end.argtypes = [ctypes.c_uint64]


@contextlib.contextmanager
def scope(name: str, flags: int = 0, expect: Sequence[str] = ()) -> Iterator[None]:
    """Raises AssertionError at its end if an assertion does not hold."""
    if not active:
        yield
        return
    handle = _process.cuwarden_v1_begin(name.encode(errors="replace"), flags)
    for rule in expect:
        _process.cuwarden_v1_expect(handle, rule.encode())
    try:
        yield
    finally:
        if flags & NO_LEAKS:
            gc.collect()  # garbage in a cycle still holds its memory
        broken = _process.cuwarden_v1_end(handle)
    if broken:
        raise AssertionError(f"{name} breaks its scope's assertions; see cuwarden's finding")
