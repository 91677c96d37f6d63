"""`tensor_jobs.py NAME [bug]` runs one job and prints what PyTorch itself knows, as JSON.

Nothing here needs cuBLAS or a kernel's result, so the jobs also run on the stand-in.
"""

import collections
import contextlib
import ctypes
import json
import os
import signal
import sys

import torch

MIB = 1 << 20
BUG = sys.argv[2:] == ["bug"]


def block(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def batch(rows=256):
    return torch.ones(rows, 512, device="cuda")  # batch


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(512, device="cuda"))

    def forward(self, x):
        x = torch.relu(x * self.weight)
        return torch.tanh(x * self.weight)


class Model(torch.nn.Module):
    def __init__(self, depth=3):
        super().__init__()
        self.layers = torch.nn.ModuleList(Layer() for _ in range(depth))

    def forward(self, x):
        x = x * 2
        for layer in self.layers:
            x = layer(x)
        return x * 3  # output


def train(model, steps, keep=lambda output: None):
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(steps):
        output = model(batch())
        output.mean().backward()  # backward
        optimizer.step()
        optimizer.zero_grad()
        keep(output.detach())


def tell(**more):
    """Bytes in live tensors by this file's innermost line, and the cache's totals."""
    lines, free = collections.Counter(), [0]
    for segment in torch.cuda.memory._snapshot()["segments"]:
        for piece in segment["blocks"]:
            own = [frame["line"] for frame in piece["frames"] if frame["filename"] == __file__]
            if piece["state"] == "active_allocated":
                lines[own[0] if own else 0] += piece["requested_size"]
            else:
                free.append(piece["size"])
    stats = torch.cuda.memory_stats()
    totals = {
        "lines": lines,
        "free": sum(free),
        "largest_free": max(free),
        "peak": stats["requested_bytes.all.peak"],
        "rounded_peak": torch.cuda.max_memory_allocated(),
        "reserved_peak": torch.cuda.max_memory_reserved(),
    }
    print(json.dumps({**totals, **more}), flush=True)


def holders():
    model = Model()
    train(model, 3)
    model(batch()).sum().backward()  # gradients
    odd = [block(1001) for _ in range(5)]
    with torch.cuda.stream(side := torch.cuda.Stream()):
        large = block(50 * MIB + 3)
    pinned = torch.empty(777, dtype=torch.uint8, pin_memory=True)  # pinned
    tell(stream=side.cuda_stream)
    return odd, large, pinned


def statistics():
    """record_stream must still hold the block back."""
    tensor, side = block(MIB), torch.cuda.Stream()
    tensor.record_stream(side)
    del tensor
    states = [piece["state"] for piece in torch.cuda.memory_snapshot()[0]["blocks"]]
    train(Model(), 2)
    print(states, torch.cuda.memory_stats())


def limit_to(size):
    torch.cuda.set_per_process_memory_fraction(size / torch.cuda.mem_get_info()[1])


def exhaust(size):
    try:
        block(size)
    except torch.cuda.OutOfMemoryError:
        tell()
        if BUG:
            raise
        block(MIB)


def full():
    for _ in range(4):
        torch.empty(300 * MIB, dtype=torch.uint8, device="cuda")  # long gone
    torch.cuda.empty_cache()
    kept = [torch.empty(100 * MIB, dtype=torch.uint8, device="cuda") for _ in range(3)]  # kept
    exhaust(1 << 40)
    return kept


def beside_cupy():
    import cupy

    cupy.empty(64 * MIB, dtype="uint8")
    return full()


def fragmented():
    limit_to(430 * MIB)
    large, small = [], []
    for _ in range(20):
        small.append(torch.empty(2 * MIB, dtype=torch.uint8, device="cuda"))  # small
        large += [block(9 * MIB), block(9 * MIB)]
    large.clear()
    exhaust(100 * MIB)


def kept_outputs():
    kept = collections.deque(maxlen=None if BUG else 30)
    train(Model(), 100, kept.append)
    tell()


def kept_graphs():
    model, total = Model(), 0
    train(model, 60)
    for _ in range(40):
        output = model(batch())  # call
        total = total + (output if BUG else output.detach()).sum()
    tell()


def kept_graphs_each_epoch():
    model, losses = Model(), []
    for _ in range(4):
        train(model, 20)
        for _ in range(10):
            loss = model(batch()).sum()  # call
            losses.append(loss if BUG else loss.detach())
    tell()


def kept_graphs_each_step():
    model = Model()
    return [model(batch(4096)).sum() for _ in range(40)]


def long_evaluation():
    model, kept = Model(), []
    train(model, 30, kept.append if BUG else id)
    tell()
    with torch.no_grad():
        for _ in range(600):
            model(batch())


def terminated():
    kept = []
    train(Model(), 60, kept.append if BUG else id)
    tell()
    os.kill(os.getpid(), signal.SIGTERM)


@torch.no_grad()
def sorted_lengths():
    model = Model()
    for rows in range(6000, 14000, 100):
        model(batch(rows))


@torch.no_grad()
def kv_cache():
    model, cache = Model(), [batch(1) for _ in range(8)]
    for _ in range(100):
        for layer, old in enumerate(cache):
            cache[layer] = torch.cat([old, model(batch(64))])


def deep_model():
    model = Model(48)
    return model(batch(2048))


def download(pointer, size):
    buffer = ctypes.create_string_buffer(size)
    copy = ctypes.CDLL("libcuda.so.1").cuMemcpyDtoH_v2
    assert not copy(buffer, ctypes.c_void_p(pointer), ctypes.c_size_t(size))  # copy


def overrun():
    tensor = torch.zeros(1001, dtype=torch.uint8, device="cuda")  # made
    download(tensor.data_ptr(), 1001 + BUG)
    tell(address=tensor.data_ptr())


def stale_copy():
    tensor = torch.zeros(1001, dtype=torch.uint8, device="cuda")  # made
    pointer = tensor.data_ptr()
    tell(address=pointer)
    if BUG:
        del tensor  # died
    download(pointer, 1001)


def stale_replay(work=lambda tensor: (tensor * 2 + 1).sum()):
    tensor = torch.ones(1000, device="cuda")  # made
    tell(address=tensor.data_ptr())
    work(tensor)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work(tensor)
    graph.replay()
    if BUG:
        del tensor  # died
    successor = torch.zeros(1000, device="cuda")
    graph.replay()  # replay
    return result.cpu(), successor


def stale_replayed_copy():
    stale_replay(lambda tensor: tensor.clone().clone())


def scoped():
    cuwarden, no_leaks, kept = ctypes.CDLL(None), 1, []
    cuwarden.cuwarden_v1_begin.restype = ctypes.c_uint64
    scope = cuwarden.cuwarden_v1_begin(b"test", no_leaks)
    with contextlib.suppress(RuntimeError):  # cuBLAS keeps a workspace, and needs a GPU
        batch(512) @ batch(512)
    kept.append(torch.ones(10, device="cuda"))  # kept
    if not BUG:
        kept.clear()
    print(cuwarden.cuwarden_v1_end(ctypes.c_uint64(scope)))


torch.cuda.memory._record_memory_history(stacks="python")
result = globals()[sys.argv[1]]()
