"""A tensor that a spawned process changes through CUDA IPC."""

import torch
import torch.multiprocessing


def double(inbox, outbox):
    tensor = inbox.get()
    tensor *= 2
    outbox.put(tensor.sum().item())


if __name__ == "__main__":
    context = torch.multiprocessing.get_context("spawn")
    inbox, outbox = context.Queue(), context.Queue()
    child = context.Process(target=double, args=(inbox, outbox))
    child.start()
    shared = torch.arange(1000, device="cuda")
    inbox.put(shared)
    print(outbox.get(), shared.cpu().sum().item())
    child.join()
