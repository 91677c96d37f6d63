"""Makes and drops tensors of changing sizes, and prints the resident memory as it goes.

    cuwarden run --tensors -- python3 bench/tensor_memory.py MILLIONS
"""

import collections
import random
import sys
from pathlib import Path

import torch

BATCH = 1000
shapes = [torch.empty(random.randrange(1, 1 << 16), device="cuda") for _ in range(2 * BATCH)]
live: collections.deque[object] = collections.deque(maxlen=3)
for million in range(1, int(sys.argv[1]) + 1):
    for _ in range(1_000_000 // BATCH):
        first = random.randrange(BATCH)
        live.append([torch.empty_like(shape) for shape in shapes[first:][:BATCH]])
    resident = Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]
    print(f"{million} million tensors: {int(resident):,} KiB", flush=True)
