"""`correct_jobs.py NAME` runs a job as people write them, and prints PyTorch's peak in tensors."""

import os
import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def llama():
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=4000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=4,
        max_position_embeddings=4096,
    )
    return transformers.LlamaForCausalLM(config)


def lora():
    import peft

    adapters = peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM")
    base = llama()
    base.gradient_checkpointing_enable()
    model = peft.get_peft_model(base, adapters).cuda().train()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad])
    data = TensorDataset(torch.randint(4000, (120, 128)))
    losses = []
    for _ in range(2):
        for (tokens,) in DataLoader(data, batch_size=4, num_workers=2, pin_memory=True):
            tokens = tokens.cuda(non_blocking=True)
            with torch.autocast("cuda", dtype=torch.bfloat16):
                loss = model(input_ids=tokens, labels=tokens).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())


def generate():
    prompts = torch.randint(4000, (64, 64), device="cuda")
    llama().cuda().eval().generate(prompts, min_new_tokens=200, max_new_tokens=200)


@torch.no_grad()
def sorted_lengths():
    model = llama().cuda().eval()
    for length in range(256, 1024, 16):
        model(torch.randint(4000, (16, length), device="cuda")).logits.max().item()


def network():
    return nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512))


def reduce_overhead():
    model = network().cuda()
    compiled = torch.compile(model, mode="reduce-overhead")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(60):
        loss = compiled(torch.randn(1024 >> step // 30, 512).cuda()).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    with torch.no_grad():
        for _ in range(20):
            compiled(torch.randn(8, 512, device="cuda")).cpu()


def graphed_step():
    model, batch = network().cuda(), torch.randn(256, 512, device="cuda")
    optimizer = torch.optim.Adam(model.parameters(), capturable=True)

    def step():
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        earlier = [step().detach() for _ in range(3)]
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = step()
    earlier.clear()
    for _ in range(30):
        batch.copy_(torch.randn(256, 512))
        graph.replay()
        loss.item()


def lightning_ddp():
    import lightning

    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = network()

        def training_step(self, batch):
            loss = self.model(batch[0]).square().mean()
            self.log("loss", loss, on_epoch=True, sync_dist=True)
            return loss

        def validation_step(self, batch):
            self.log("validation", self.model(batch[0]).square().mean(), sync_dist=True)

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    data = DataLoader(TensorDataset(torch.randn(2560, 512)), batch_size=64)
    # Two ranks share one GPU, which NCCL does not allow.
    strategy = lightning.pytorch.strategies.DDPStrategy(
        parallel_devices=[torch.device("cuda", 0)] * 2, process_group_backend="gloo"
    )
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        max_epochs=3, strategy=strategy, enable_model_summary=False, **quiet
    )
    trainer.fit(Regression(), data, data)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    if not int(os.environ.get("LOCAL_RANK", 0)):
        print(torch.cuda.memory_stats()["requested_bytes.all.peak"])
