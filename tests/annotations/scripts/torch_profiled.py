"""Prints the size of a tensor as PyTorch's profiler has it."""

import torch
from torch.profiler import ProfilerActivity, profile

with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as recording:
    tensor = torch.empty(4 << 20, dtype=torch.uint8, device="cuda")
print(max(event.device_memory_usage for event in recording.key_averages()))
