"""Scopes: name a stretch of a program, and assert what it does with CUDA's memory.

    with cuwarden.scope("step", cuwarden.NO_ALLOCATIONS | cuwarden.NO_COPIES):
        step()

They do nothing unless the program runs under `cuwarden run`.
"""

import contextlib
import ctypes
import gc
from collections.abc import Iterator, Sequence
from typing import Final

__all__ = [
    "NO_ALLOCATIONS",
    "NO_COPIES",
    "NO_LEAKS",
    "THIS_THREAD",
    "ScopeViolation",
    "active",
    "scope",
]

NO_LEAKS: Final = 1
"""Every block that begins in the scope is freed by its end. Libraries' own memory is left out."""
NO_COPIES: Final = 2
"""Nothing is copied, in any direction. Fills are not copies."""
NO_ALLOCATIONS: Final = 4
"""No memory is allocated, by the program or by a library."""
THIS_THREAD: Final = 8
"""The scope covers only the thread that begins it, and not the whole process."""

_process = ctypes.CDLL(None)

active: Final = hasattr(_process, "cuwarden_v1_begin")
"""Whether this process runs under cuwarden."""

if active:
    _process.cuwarden_v1_begin.argtypes = [ctypes.c_char_p, ctypes.c_uint]
    _process.cuwarden_v1_begin.restype = ctypes.c_uint64
    _process.cuwarden_v1_expect.argtypes = [ctypes.c_uint64, ctypes.c_char_p]
    _process.cuwarden_v1_expect.restype = None
    _process.cuwarden_v1_end.argtypes = [ctypes.c_uint64]


class ScopeViolation(AssertionError):
    """An assertion of a scope does not hold. cuwarden's finding says where it was broken."""


@contextlib.contextmanager
def scope(name: str, flags: int = 0, expect: str | Sequence[str] = ()) -> Iterator[None]:
    """A context manager or decorator that raises ScopeViolation if an assertion does not hold.

    `expect` names the rules of mistakes that the scope makes on purpose. Those findings are not
    reported, and it is a violation if one of the rules has none.
    """
    if not active:
        yield
        return
    rules = [rule.encode() for rule in ([expect] if isinstance(expect, str) else expect)]
    handle = _process.cuwarden_v1_begin(name.encode(errors="replace"), flags)
    for rule in rules:
        _process.cuwarden_v1_expect(handle, rule)
    try:
        yield
    finally:
        if flags & NO_LEAKS or b"leak" in rules:
            gc.collect()  # garbage in a cycle still holds its memory
        broken = _process.cuwarden_v1_end(handle)
    if broken:
        raise ScopeViolation(f"{name} breaks its scope's assertions; see cuwarden's finding")
