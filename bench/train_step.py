"""For each line of stdin, trains the model that it names and prints the microseconds of one step.

`transformer` keeps the GPU busy; `compiled` is the same through torch.compile. `lora` has some 700
small kernels, so the launches set its pace.
`tiny` only makes and drops tensors, with no kernel: the worst case for following them.
"""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable

import torch

Step = Callable[[], None]
CORES = os.sched_getaffinity(0)


def transformer(compiled: bool = False) -> Step:
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    forward = torch.compile(model) if compiled else model
    batch = torch.randn(32, 256, 512).pin_memory()

    def step() -> None:
        optimizer.zero_grad()
        loss = forward(batch.cuda(non_blocking=True)).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def lora() -> Step:
    import peft
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=4000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=4,
        use_cache=False,
    )
    adapters = peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    model = peft.get_peft_model(transformers.LlamaForCausalLM(config), adapters).cuda()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-4)
    scaler = torch.amp.GradScaler()
    batch = torch.randint(0, 4000, (4, 128)).pin_memory()

    def step() -> None:
        tokens = batch.cuda(non_blocking=True)
        with torch.autocast("cuda", dtype=torch.float16):
            loss = model(input_ids=tokens, labels=tokens).loss
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return step


def tiny() -> Step:
    def step() -> None:
        for _ in range(1000):
            torch.empty(16, device="cuda")

    return step


def timed(step: Step) -> float:
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e6


def pin(cores: set[int]) -> None:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


@functools.cache
def warmed_up(name: str) -> Step:
    pin(CORES)
    models: dict[str, Callable[[], Step]] = {"transformer": transformer, "lora": lora, "tiny": tiny}
    step = transformer(compiled=True) if name == "compiled" else models[name]()
    for _ in range(3):
        step()
    # Where a process happens to run changes its speed by more than cuwarden does.
    pin({max(CORES)})
    return step


if "--history" in sys.argv:
    torch.cuda.memory._record_memory_history(max_entries=100_000)
for line in sys.stdin:
    print(sorted(timed(warmed_up(line.strip())) for _ in range(3))[1], flush=True)
pin(CORES)
