"""Correct framework programs give their usual results under cuwarden, and earn no finding."""

from pathlib import Path

import pytest
from harness import execute, needs_gpu, run
from installed import PYTHON, need

HERE = Path(__file__).parent
TRAINING = ["plain", "loader", "graph", "expandable", "malloc_async", "nccl", "profiler"]
PROGRAMS = [
    *[("torch", "torch_training.py", variant) for variant in TRAINING],
    ("torch", "torch_sharing.py", ""),
    ("cupy", "cupy_work.py", ""),
    ("jax", "jax_work.py", ""),
    ("numba", "numba_work.py", ""),
]
LEVELS = [[], ["--strict"], ["--tensors"], ["--kernels"]]


@needs_gpu
@pytest.mark.parametrize("package, script, variant", PROGRAMS)
def test_same_results_and_no_finding(tmp_path, package, script, variant):
    need(package)
    command = [PYTHON, HERE / script, variant]
    alone = execute(command)
    assert alone.returncode == 0, alone.stderr
    for flags in LEVELS:
        watched = run(tmp_path, command, *flags, gpu=True, trace=True)
        print(script, variant, flags, watched.stderr)
        assert watched.stdout == alone.stdout
        assert (watched.status, watched.findings) == (0, [])
        assert watched.summary["peak_device_bytes"] > 0
        assert watched.summary["lost_events"] == 0
