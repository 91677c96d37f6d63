"""Scopes: name a stretch of a program, and assert what it does with CUDA's memory.

    with cuwarden.scope("step", cuwarden.NO_ALLOCATIONS | cuwarden.NO_COPIES):
        step()

They do nothing unless the program runs under `cuwarden run`.
"""

import ctypes
import functools
import gc
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Final, TypeVar, cast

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

_Function = TypeVar("_Function", bound=Callable[..., Any])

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


class scope:
    """A context manager or decorator that raises ScopeViolation if an assertion does not hold.

    `expect` names the rules of mistakes that the scope makes on purpose. Those findings are not
    reported, and it is a violation if one of the rules has none.

    Around a coroutine or a generator it lasts from the first step to the last, and so covers
    whatever else runs in between.
    """

    def __init__(self, name: str, flags: int = 0, expect: str | Sequence[str] = ()) -> None:
        self._name, self._flags = name, flags
        self._rules = [expect] if isinstance(expect, str) else list(expect)
        self._handles: list[int] = []

    def __enter__(self) -> None:
        if not active:
            return
        handle = _process.cuwarden_v1_begin(self._name.encode(errors="replace"), self._flags)
        self._handles.append(handle)
        for rule in self._rules:
            _process.cuwarden_v1_expect(handle, rule.encode())

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if not active:
            return
        if self._flags & NO_LEAKS or "leak" in self._rules:
            gc.collect()  # garbage in a cycle still holds its memory
        if _process.cuwarden_v1_end(self._handles.pop()) and not raised:
            raise ScopeViolation(
                f"{self._name} breaks its scope's assertions; see cuwarden's finding"
            )

    def __call__(self, function: _Function) -> _Function:
        # One for each call, since calls can overlap.
        fresh = functools.partial(scope, self._name, self._flags, self._rules)

        def call(*words: Any, **named: Any) -> Any:
            with fresh():
                return function(*words, **named)

        def generate(*words: Any, **named: Any) -> Any:
            with fresh():
                return (yield from function(*words, **named))

        async def wait(*words: Any, **named: Any) -> Any:
            with fresh():
                return await function(*words, **named)

        if inspect.isasyncgenfunction(function):
            raise TypeError("cuwarden.scope cannot decorate an async generator; use `with` in it")
        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = wait
        return cast(_Function, functools.wraps(function)(wrapper))
