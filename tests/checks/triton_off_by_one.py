"""A Triton kernel that writes one element too many, if asked to."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def ones(out, last, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 1.0, mask=i <= last)


values = torch.empty(1000, device="cuda")
ones[(4,)](values, values.numel() - (sys.argv[1] == "ok"), BLOCK=256)  # the launch
print(values.cpu().sum().item())
