"""For each line of stdin, trains a 6-layer transformer and prints the microseconds of one step."""

import sys
import time

import torch


def main() -> None:
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(32, 256, 512).pin_memory()

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        return (time.perf_counter() - start) * 1e6

    for _ in sys.stdin:
        print(sorted(step() for _ in range(3))[1], flush=True)


main()
