"""Kernels of Python frameworks, each with one overrun or without: SCRIPT NAME bug|ok"""

import sys


def triton_kernel(bug):
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def fill(out, count, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + at, 1.0, mask=at < count)  # at: triton_kernel

    out, neighbour = torch.zeros(1024, device="cuda"), torch.zeros(1024, device="cuda")
    fill[(5,)](out, 1024 + 64 * bug, BLOCK=256)
    assert out.sum().item() == 1024 and neighbour.sum().item() == 64 * bug


def one_of_two_tensors(bug):
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def fill(even, odd, turn, count, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        out = tl.where(turn % 2 == 0, even, odd)
        tl.store(out + at, 1.0, mask=at < count)  # at: one_of_two_tensors

    even, odd = torch.zeros(1000, device="cuda"), torch.zeros(1000, device="cuda")
    fill[(1,)](even, odd, 3, 1000 + bug, BLOCK=1024)
    assert odd.sum().item() == 1000 and even.sum().item() == 0


def cupy_kernel(bug):
    import cupy

    source = 'extern "C" __global__ void fill(float *out) { out[threadIdx.x] = 1; }'
    out = cupy.zeros(100 - bug, dtype=cupy.float32)
    cupy.RawKernel(source, "fill")((1,), (100,), (out,))  # at: cupy_kernel
    assert float((out * 2).sum()) == 2 * out.size


def numba_kernel(bug):
    import numpy

    numpy.row_stack = numpy.vstack  # Numba asks for it, and NumPy 2.5 has none
    from numba import cuda

    @cuda.jit(lineinfo=True)
    def fill(out):
        out[cuda.grid(1)] = 1  # at: numba_kernel

    out = cuda.to_device(numpy.zeros(100 - bug, dtype=numpy.float32))
    fill[1, 100](out)
    assert out.copy_to_host().sum() == out.size


def matmul_without_wait(bug):
    import torch

    weight, side = torch.ones(512, 512, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        product = weight @ weight
    if not bug:
        torch.cuda.current_stream().wait_stream(side)
    result = product + 1  # at: matmul_without_wait
    torch.cuda.synchronize()
    assert bug or result[0, 0].item() == 513


def small_download(bug):
    """The pinned cache rounds these 12 bytes up to 16."""
    import torch

    losses = torch.ones(3, device="cuda")
    on_host = losses.to("cpu", non_blocking=True)
    if not bug:
        torch.cuda.synchronize()
    values = on_host.tolist()  # at: small_download
    assert bug or values == [1, 1, 1]


def prefetching(_):
    import torch

    model = torch.nn.Sequential(
        torch.nn.Linear(256, 256), torch.nn.GELU(), torch.nn.Linear(256, 8)
    ).cuda()
    optimizer, side = torch.optim.AdamW(model.parameters()), torch.cuda.Stream()
    main = torch.cuda.current_stream()

    def fetch():
        with torch.cuda.stream(side):
            return (torch.randn(64, 512).pin_memory().cuda(non_blocking=True)[:, ::2] - 0.5) * 2

    coming = fetch()
    for _ in range(60):
        main.wait_stream(side)
        batch, coming = coming, fetch()
        batch.record_stream(main)
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()


def compiled(_):
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(96, 4, 200, dropout=0, batch_first=True).cuda()
    batch = torch.randn(3, 37, 96, device="cuda")
    expected, fast = layer(batch).square().mean().item(), torch.compile(
        layer, mode="reduce-overhead"
    )
    for _ in range(5):
        loss = fast(batch).square().mean()
        loss.backward()
        assert abs(loss.item() - expected) < 1e-3
        layer.zero_grad()


globals()[sys.argv[1]](sys.argv[2] == "bug")
