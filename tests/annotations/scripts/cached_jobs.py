"""`cached_jobs.py C10 C10_CUDA NAME [bug]` runs one job on a likeness of PyTorch's caches."""

import collections
import ctypes
import os
import signal
import sys
import threading
import time
from ctypes import c_bool, c_size_t, c_void_p

MIB = 1 << 20
BUG = sys.argv[4:] == ["bug"]
c10, cache = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2])
for name in ["make_tensor", "backward", "end_capture", "use_new_stream"]:
    getattr(cache, name).restype = c_void_p
cache.make_tensor.argtypes = [c_size_t, c_bool]
cache.launch.argtypes = cache.enable_last.argtypes = [c_void_p, c_bool]
cache.download.argtypes = cache.launch_on_range.argtypes = [c_void_p, c_size_t]
for name in ["drop_tensor", "replay", "fill", "end_capture"]:
    getattr(cache, name).argtypes = [c_void_p]
cache.add.argtypes = [c_void_p] * 3
cache.set_argument.argtypes = [c_void_p, c_void_p]
cache.reported_balance.restype = ctypes.c_int64

# The frames of these are a framework's, by the names of their files.
TENSOR = """
class Tensor:
    def __init__(self, size=4 * MIB, pinned=False, saved=None, address=None):
        self.address, self.saved = address or cache.make_tensor(size, pinned), saved
        self.drop = cache.drop_tensor
        if self.address and not pinned:
            cache.launch(self.address, False)

    def parts(self):
        for offset in range(0, 4 * MIB, 1024):
            cache.download(self.address + offset, 8)

    def __del__(self):
        self.drop(self.address)
"""
MODULE = "def _call_impl(forward, *inputs):\n    return forward(*inputs)"
torch = {"cache": cache, "MIB": MIB}
exec(compile(TENSOR, "/site-packages/torch/_tensor.py", "exec"), torch)
exec(compile(MODULE, "/site-packages/torch/nn/modules/module.py", "exec"), torch)
Tensor, call = torch["Tensor"], torch["_call_impl"]


def forward(x, layers=2):
    x = Tensor(saved=x)
    for _ in range(layers):
        x = Tensor(saved=x)
        x = Tensor(saved=x)
    return x


def train(steps, keep=id):
    for _ in range(steps):
        call(forward, Tensor())
        keep(Tensor())  # output
        Tensor(address=cache.backward())


def holders():
    weights = [Tensor(1001) for _ in range(3)]  # weights
    stream = cache.use_new_stream()
    Tensor(30 * MIB)  # brief
    gradient = Tensor(address=cache.backward())  # backward
    pinned = Tensor(777, pinned=True)  # pinned
    print(stream, cache.reported_balance())
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(gradient))  # so that it outlives the script
    return weights, gradient, pinned


def kept_outputs():
    train(120, collections.deque(maxlen=None if BUG else 30).append)


def kept_scalars():
    kept = []
    for _ in range(100):
        kept.append(Tensor(4 << 20 * BUG))  # output
        Tensor(address=cache.backward())


def kept_graphs():
    train(60)
    results = []
    for _ in range(20):
        inputs = Tensor()  # inputs
        result = call(forward, inputs)  # call
        results.append(result if BUG else None)


def long_evaluation():
    train(20, [].append if BUG else id)
    for _ in range(300):
        call(forward, None)


def terminated():
    train(40, (kept := []).append if BUG else id)
    os.kill(os.getpid(), signal.SIGTERM)
    return kept


def sleeper():
    kept = [Tensor(1000), call(Tensor, 2000)]  # both
    time.sleep(2.5)
    os.kill(os.getpid(), signal.SIGTERM)
    return kept


def killed_after_a_refusal():
    assert Tensor(1 << 40).address is None
    kept = None if BUG else Tensor()
    os.kill(os.getpid(), signal.SIGTERM)
    return kept


def sorted_lengths():
    for size in range(21, 60):
        call(forward, Tensor(size * MIB))


def kv_cache():
    old = None
    for size in range(21, 60):
        old = Tensor(size * MIB)
    return old


def deep_model():
    return call(forward, None, 40)


def killed_in_first_call():
    state = call(lambda: [Tensor() for _ in range(100)])
    os.kill(os.getpid(), signal.SIGTERM)
    return state


def killed_in_inference():
    results = []
    for _ in range(40):
        inputs = Tensor()  # inputs
        result = call(forward, inputs)  # call
        results.append(result if BUG else None)
    os.kill(os.getpid(), signal.SIGTERM)


def unrolled():
    for _ in range(3):
        state = None
        for _ in range(40):
            state = call(forward, state)
        Tensor(address=cache.backward())


def cast_weights():
    """Autocast keeps what the first call makes for each layer."""
    cast = {}

    def linear(key):
        cast[key] = cast.get(key) or Tensor(MIB // 2)

    def layers():
        Tensor()
        for layer in range(24):
            linear((layer, "attention"))
            linear((layer, "up"))
            linear((layer, "down"))

    for _ in range(100):
        call(layers)


def collected_predictions():
    def detect():
        for line in range(40):
            exec("\n" * line + "Tensor(4096)")
        boxes = Tensor(1600)
        scores = Tensor(400)
        return boxes, scores, Tensor(800)

    weights = Tensor(100 * MIB)
    train(8000)
    return weights, [call(detect) for _ in range(400)]


def longer_sequences():
    state = None
    for length in range(10, 60):
        states = [state := call(Tensor, 65536) for _ in range(length)]
        Tensor(address=cache.backward())
        states.clear()
    return state


def in_replicas():
    source = "def parallel_apply(model):\n    return call(model)"
    parallel = {"call": call}
    exec(compile(source, "/site-packages/torch/nn/parallel/parallel_apply.py", "exec"), parallel)
    kept = collections.deque(maxlen=None if BUG else 2)
    for _ in range(100):
        call(parallel["parallel_apply"], lambda: kept.append(Tensor(MIB)))  # output


def exhaust(size):
    assert Tensor(size).address is None  # request
    if not BUG:
        Tensor(MIB)


def full():
    Tensor(80 * MIB)
    kept = [Tensor(19 * MIB) for _ in range(4)]  # kept
    exhaust(50 * MIB)
    return kept


def fragmented():
    small, large = [], []
    for _ in range(5):
        large.append(Tensor(19 * MIB))
        small.append(Tensor(MIB))  # small
    large.clear()
    exhaust(50 * MIB)


def full_beside_a_loader():
    kept = [Tensor(19 * MIB) for _ in range(4)]
    assert Tensor(50 * MIB).address is None  # request
    loader = threading.Thread(target=lambda: (Tensor(MIB, pinned=True), Tensor(512)))
    loader.start()
    loader.join()
    print("done")
    sys.exit(int(BUG and bool(kept)))


def refused_after_a_fault():
    kept = Tensor()
    cache.fault()
    assert Tensor(50 * MIB).address is None
    return kept


def overrun(pinned=False):
    tensor = Tensor(1001, pinned)  # made
    cache.download(tensor.address, 1001 + BUG)  # use


def pinned_overrun():
    overrun(pinned=True)


def stale_copy(pinned=False, use=lambda address: cache.download(address, 8)):
    tensor = Tensor(1001, pinned)  # made
    address = tensor.address
    if BUG:
        del tensor  # died
    use(address)  # use


def stale_pinned_copy():
    stale_copy(pinned=True)


def saved_segment():
    tensor = Tensor(1001)
    cache.download(tensor.address, 20 * MIB)


def stale_replay(padded=False):
    tensor = Tensor(1001)  # made
    cache.begin_capture()
    cache.launch(tensor.address, padded)
    in_pool = Tensor().address
    graph = cache.end_capture(None)
    cache.replay(graph)
    cache.download(in_pool, 8)
    if BUG:
        del tensor  # died
    successor = Tensor(1001)
    cache.replay(graph)  # use
    return successor


def stale_struct():
    stale_replay(padded=True)


def replay_after_a_change(change):
    old = Tensor(1001)
    cache.begin_capture()
    cache.launch(old.address, False)
    graph = cache.end_capture(None)
    cache.replay(graph)
    new = Tensor(1001)  # made
    change(graph, new.address)
    del old
    if BUG:
        del new  # died
    cache.replay(graph)  # use


def stale_after_a_new_argument():
    replay_after_a_change(cache.set_argument)


def stale_after_an_update():
    def update(graph, address):
        cache.begin_capture()
        cache.launch(address, False)
        cache.end_capture(graph)

    replay_after_a_change(update)


def stale_beside_a_changed_node():
    first, second = Tensor(1001), Tensor(1001)
    tensor = Tensor(1001)  # made
    cache.begin_capture()
    cache.launch(first.address, False)
    cache.launch(tensor.address, False)
    graph = cache.end_capture(None)
    if BUG:
        del tensor  # died
    successor = Tensor(1001)
    cache.set_argument(graph, second.address)
    cache.replay(graph)  # use
    return successor


def stale_second_operand():
    left = Tensor(1024)
    right = Tensor(1001)  # made
    assert right.address == left.address + 1024
    cache.begin_capture()
    cache.add(Tensor().address, left.address, right.address)
    graph = cache.end_capture(None)
    if BUG:
        del right  # died
    cache.replay(graph)  # use


def stale_once_enabled_again():
    first = Tensor(1001)
    tensor = Tensor(1001)  # made
    address = tensor.address
    cache.begin_capture()
    cache.launch(first.address, False)
    cache.launch(address, False)
    graph = cache.end_capture(None)
    cache.enable_last(graph, False)
    del tensor  # died
    successor = Tensor(1001)
    assert successor.address == address
    cache.set_argument(graph, address)
    cache.replay(graph)
    cache.enable_last(graph, BUG)
    cache.replay(graph)  # use


def updated_at_one_address():
    graph = None
    for _ in range(3):
        tensor = Tensor(20 * MIB)
        cache.begin_capture()
        cache.fill(tensor.address)
        cache.replay(graph := cache.end_capture(graph))
        del tensor


def range_up_to_a_dead_neighbour():
    tensor = Tensor(4096)
    assert Tensor(4096).address == tensor.address + 4096
    cache.begin_capture()
    cache.launch_on_range(tensor.address, 4096)
    cache.replay(cache.end_capture(None))


def small_copies():
    tensor = Tensor()
    tensor.parts()
    cache.launch(tensor.address, False)
    for offset in range(0, 4 * MIB, 1024):
        cache.download(tensor.address + offset, 8)  # own


def scoped():
    cuwarden, no_leaks = ctypes.CDLL(None), 1
    cuwarden.cuwarden_v1_begin.restype = ctypes.c_uint64
    scope = cuwarden.cuwarden_v1_begin(b"test", no_leaks)
    kept = [Tensor(40)]  # made
    cache.use_cublas()
    if not BUG:
        kept.clear()
    print(cuwarden.cuwarden_v1_end(ctypes.c_uint64(scope)))


if __name__ == "__main__":
    result = globals()[sys.argv[3]]()
    print("done")
