"""Builds the likeness of PyTorch's caches that annotations/scripts/cached_jobs.py runs on."""

import shutil

from harness import TESTS, compile_program

SHARED = ["-shared", "-Xcompiler", "-fPIC", "-std=c++17"]


def like_pytorch(folder):
    """The paths of its two libraries, under PyTorch's names in the folder."""
    sources = TESTS / "annotations"
    c10 = compile_program(sources / "like_c10.cpp", *SHARED, "-Xlinker", "-soname=libtorch_cpu.so")
    linking = ["-Xlinker", f"{c10},-soname=libc10_cuda.so"]
    cache = compile_program(sources / "like_c10_cuda.cpp", *SHARED, *linking)
    return shutil.copy(c10, folder / "libtorch_cpu.so"), shutil.copy(
        cache, folder / "libc10_cuda.so"
    )
