"""The analyzers' figures beside what CUDA, PyTorch and a clock measure."""

import collections
import os
import shutil
import statistics


import pytest
from habits import ask, record
from harness import ROOT, compile_program, execute, needs_gpu, run

pytestmark = needs_gpu

TRAINING = """
import torch
model = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(4))).cuda()
optimizer = torch.optim.Adam(model.parameters())
for rows in (512, 8192, 1024):
    model(torch.randn(rows, 2048, device="cuda")).square().mean().backward()
    optimizer.step()
    torch.cuda.empty_cache()
print(torch.cuda.max_memory_reserved())
"""


def test_bandwidth_is_what_events_measure(tmp_path):
    done = record(tmp_path, "bandwidth", "--device-times", gpu=True)
    rows = ask("transfers", done.trace)["transfers"]["by_direction"]
    reported = [row["bytes_per_second"] for row in rows]
    measured = [float(line) for line in done.stdout.split()]
    print(f"bytes a second: cuwarden {reported}, CUDA events {measured}")
    assert [(row["timed_by"], row["timed_count"]) for row in rows] == [("device", 8)] * 2
    assert reported == pytest.approx(measured, rel=0.05)


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True"])
def test_the_peak_is_what_pytorch_reserved(tmp_path, allocator):
    python = os.environ.get("CUWARDEN_PYTHON", "python3")
    if execute(
        [python, "-c", "import importlib.util as u; assert u.find_spec('torch')"]
    ).returncode:
        pytest.skip("needs PyTorch")
    env = {"PYTORCH_CUDA_ALLOC_CONF": allocator}
    done = run(tmp_path, [python, "-c", TRAINING], gpu=True, trace=True, env=env)
    usage = ask("leaks", done.trace)["memory"][0]["usage"][0]
    held = collections.Counter()
    for holding in usage["at_peak"]:
        held[holding["library"]] += holding["bytes"]
    print(f"PyTorch says {done.stdout.strip()}; at cuwarden's peak: {dict(held)}")
    assert held["PyTorch"] == int(done.stdout)


def test_the_top_advice_saves_what_it_predicts(tmp_path):
    source = ROOT / "examples/wasteful.cu"
    patched = shutil.copy(source, tmp_path)
    assert execute(["patch", patched, ROOT / "examples/wasteful-pinned.patch"]).returncode == 0
    before, after = compile_program(source, "-O2"), compile_program(patched, "-O2")
    done = run(tmp_path, [before], "--device-times", gpu=True, trace=True)
    top = done.report["advice"][0]
    pairs = [[execute([program]).stdout.split() for program in (before, after)] for _ in range(3)]
    times = [(float(old[3]), float(new[3])) for old, new in pairs]
    saved = statistics.median(old - new for old, new in times)
    print(f"predicted {top['saved_seconds']:.4f} s, measured {saved:.4f} s, from {times}")
    assert all(old[1] == new[1] for old, new in pairs)
    assert top["kind"] == "pageable-async"
    assert top["saved_seconds"] / 2 < saved < top["saved_seconds"] * 2
