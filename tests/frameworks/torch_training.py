"""A small, deterministic PyTorch training loop. The argument picks a way of running it."""

import os
import sys

VARIANT = sys.argv[1]
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
os.environ["PYTORCH_CUDA_ALLOC_CONF"] = {
    "expandable": "expandable_segments:True",
    "malloc_async": "backend:cudaMallocAsync",
}.get(VARIANT, "")

import torch  # noqa: E402
import torch.distributed  # noqa: E402
from torch import nn  # noqa: E402


def batches():
    data = torch.utils.data.TensorDataset(torch.randn(640, 3, 32, 32), torch.randint(10, (640,)))
    loading = {"num_workers": 2, "pin_memory": True} if VARIANT == "loader" else {}
    for _ in range(3):
        for images, labels in torch.utils.data.DataLoader(data, batch_size=32, **loading):
            yield images.cuda(non_blocking=True), labels.cuda(non_blocking=True)


def step(model, optimizer, images, labels):
    optimizer.zero_grad()
    loss = (model(images) - nn.functional.one_hot(labels, 10)).square().mean()
    loss.backward()
    optimizer.step()
    return loss


def train(model, optimizer):
    return [step(model, optimizer, *batch).item() for batch in batches()]


def train_with_graph(model, optimizer):
    inputs = next(batches())
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(model, optimizer, *inputs)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step(model, optimizer, *inputs)
    losses = []
    for batch in batches():
        for static, fresh in zip(inputs, batch):
            static.copy_(fresh)
        graph.replay()
        losses.append(loss.item())
    return losses


def train_with_profiler(model, optimizer):
    train(model, optimizer)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        losses = train(model, optimizer)
        torch.cuda.synchronize()
    on_device = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    assert on_device
    return [*losses, len(on_device)]


def main():
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(14400, 256), nn.Linear(256, 10)
    ).cuda()
    if VARIANT == "nccl":
        store = torch.distributed.HashStore()
        torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
        model = nn.parallel.DistributedDataParallel(model)
    loop = {"graph": train_with_graph, "profiler": train_with_profiler}.get(VARIANT, train)
    results = loop(model, torch.optim.SGD(model.parameters(), lr=0.001))
    if VARIANT == "nccl":
        torch.distributed.destroy_process_group()
    torch.cuda.empty_cache()
    print(results)


if __name__ == "__main__":
    main()
