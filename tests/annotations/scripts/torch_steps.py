"""A training loop in NVTX ranges. With the argument `keep` it keeps every step's output."""

import sys

import torch

LARGE = 256 << 20

with torch.cuda.nvtx.range("set-up"):
    model = torch.nn.Linear(1000, 1200).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(1024, 1000).pin_memory()
    source = torch.empty(LARGE, dtype=torch.uint8, pin_memory=True)
    target = torch.empty_like(source, device="cuda")

history = []
for step in range(200):
    with torch.cuda.nvtx.range("step"):
        with torch.cuda.nvtx.range("load"):
            inputs = batch.cuda(non_blocking=True)
        output = model(inputs)  # output
        output.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    if "keep" in sys.argv:
        history.append(output.detach())

before, after = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
before.record()
for _ in range(8):
    target.copy_(source, non_blocking=True)
after.record()
after.synchronize()
print(before.elapsed_time(after) * 1e6)
