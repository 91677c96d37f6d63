#!/usr/bin/env python3
"""An ordinary program with Triton kernels. It prints the same lines as kernels.cu."""

import hashlib
import statistics
import sys
from collections.abc import Callable

import torch
import triton  # type: ignore[import]
import triton.language as tl  # type: ignore[import]


@triton.jit  # type: ignore[misc]
def gelu(x: tl.tensor, bias: tl.tensor, out: tl.tensor, count: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < count) + tl.load(bias + at % 4096, mask=at < count)
    tl.store(out + at, value * tl.sigmoid(1.702 * value), mask=at < count)


@triton.jit  # type: ignore[misc]
def softmax(x: tl.tensor, out: tl.tensor, width: int, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, mask=column < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + at, powers / tl.sum(powers, axis=0), mask=column < width)


@triton.jit  # type: ignore[misc]
def rms_norm(
    x: tl.tensor, weight: tl.tensor, out: tl.tensor, width: int, BLOCK: tl.constexpr
) -> None:
    start = tl.program_id(0) * width
    squares = tl.zeros([BLOCK], tl.float32)
    for first in range(0, width, BLOCK):
        column = first + tl.arange(0, BLOCK)
        value = tl.load(x + start + column, mask=column < width, other=0).to(tl.float32)
        squares += value * value
    scale = tl.rsqrt(tl.sum(squares, axis=0) / width + 1e-5)
    for first in range(0, width, BLOCK):
        column = first + tl.arange(0, BLOCK)
        value = tl.load(x + start + column, mask=column < width).to(tl.float32)
        value *= scale * tl.load(weight + column, mask=column < width)
        tl.store(out + start + column, value, mask=column < width)


@triton.jit  # type: ignore[misc]
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: int, TILE: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    depth = tl.arange(0, 64)
    left = a + rows[:, None] * n + depth[None, :]
    right = b + depth[:, None] * n + columns[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, n, 64):
        total = tl.dot(
            tl.load(left, mask=depth[None, :] < n - first, other=0),
            tl.load(right, mask=depth[:, None] < n - first, other=0),
            total,
        )
        left += 64
        right += 64 * n
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit  # type: ignore[misc]
def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: int) -> None:
    start = tl.program_id(1) * length * 64
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    own = start + tl.program_id(0) * 64 * 64 + tile
    query = tl.load(q + own)
    largest = tl.full([64], -float("inf"), tl.float32)
    total = tl.zeros([64], tl.float32)
    result = tl.zeros([64, 64], tl.float32)
    for first in range(0, length, 64):
        scores = tl.dot(query, tl.trans(tl.load(k + start + first * 64 + tile))) * 0.18
        larger = tl.maximum(largest, tl.max(scores, 1))
        shares = tl.exp2(scores - larger[:, None])
        shrink = tl.exp2(largest - larger)
        total = total * shrink + tl.sum(shares, 1)
        values = tl.load(v + start + first * 64 + tile)
        result = tl.dot(shares.to(tl.float16), values, result * shrink[:, None])
        largest = larger
    tl.store(out + own, (result / total[:, None]).to(tl.float16))


def median_time(launch: Callable[[], object]) -> float:
    times = []
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 21):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Keeps the device busy while the host queues what is timed.
        torch.cuda._sleep(1_000_000)
        start.record()
        launch()
        stop.record()
        stop.synchronize()
        times.append(1000 * float(start.elapsed_time(stop)))
    return statistics.median(times)


def hash_of(result: torch.Tensor) -> str:
    return hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest()[:16]


def measure(name: str, result: torch.Tensor, launch: Callable[[], object]) -> None:
    launch()
    print(f"triton-{name} {median_time(launch):.1f} {hash_of(result)}", flush=True)


def main() -> None:
    torch.manual_seed(0)
    n = 4096
    x, bias = torch.randn(n, n, device="cuda"), torch.randn(n, device="cuda")
    a, b, c = (torch.randn(n, n, device="cuda", dtype=torch.float16) for _ in range(3))
    y, out = torch.zeros_like(x), torch.zeros_like(a)
    measure("gelu", y, lambda: gelu[(n * n // 1024,)](x, bias, y, n * n, 1024))
    measure("softmax", y, lambda: softmax[(n,)](x, y, 4000, 4096, num_warps=8))
    measure("rms-norm", out, lambda: rms_norm[(n,)](a, bias, out, n, 1024))
    measure("matmul", out, lambda: matmul[(n // 128, n // 128)](a, b, out, n, 128, num_warps=8))
    measure("attention", out, lambda: attention[(2048 // 64, 128)](a, b, c, out, 2048))


if __name__ == "__main__":
    main()
