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


def old_tensor(bug, *shape):
    import torch

    torch.ones(*shape, device="cuda")  # leaves its memory to the next
    return (torch.empty if bug else torch.zeros)(*shape, device="cuda")


def atomics_into_an_old_tensor(bug):
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def sum_rows(rows, total, count, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        row = tl.load(rows + tl.program_id(0) * count + at, mask=at < count)
        tl.atomic_add(total + at, row, mask=at < count)  # at: atomics_into_an_old_tensor

    total = old_tensor(bug, 100)
    sum_rows[(8,)](torch.ones(8, 100, device="cuda"), total, 100, BLOCK=128)
    assert total[99].item() == 8 + bug


def sum_into_an_old_tensor(bug):
    global tl
    import triton
    import triton.language as tl

    @triton.jit
    def step(total, count, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        before = tl.load(total + at, mask=at < count)  # at: sum_into_an_old_tensor
        tl.store(total + at, before + 2, mask=at < count)

    total = old_tensor(bug, 5000)
    step[(5,)](total, 5000, BLOCK=1024)
    assert total[0].item() == 2 + bug


def old_tensors_that_are_written(_):
    """By the kernel itself, by a library, and through a table; and one that is never read."""
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def double(values, unused, turn, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        if turn > 5:
            tl.store(values + at, tl.load(unused + at) + 1)
        tl.store(values + at, tl.load(values + at) * 2)

    @triton.jit
    def through_scratch(scratch, out, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(scratch + at, 1.0)
        tl.debug_barrier()
        tl.store(out + at, tl.load(scratch + BLOCK - 1 - at) + 1)

    @triton.jit
    def total(values, out, BLOCK: tl.constexpr):
        tl.store(out, tl.sum(tl.load(values + tl.arange(0, BLOCK))))

    ones, out = torch.ones(32, 32, device="cuda"), torch.zeros(1024, device="cuda")
    double[(1,)](ones.clone(), old_tensor(True, 1024), 2, BLOCK=1024)
    through_scratch[(1,)](old_tensor(True, 1024), out, BLOCK=1024)
    total[(1,)](torch.mm(ones, ones, out=old_tensor(True, 32, 32)), out, BLOCK=1024)
    halves = [old_tensor(True, 16, 32), old_tensor(True, 16, 32)]
    torch.split_with_sizes_copy(ones, [16, 16], out=halves)
    total[(1,)](halves[1], out, BLOCK=512)
    assert out[0].item() == 512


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
