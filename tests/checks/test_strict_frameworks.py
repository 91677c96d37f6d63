"""Off-by-one kernels in Python are caught by following docs/python.md."""

import os

import pytest
from harness import execute, needs_gpu, run
from scenarios import HERE, assert_clean, only_finding

PYTHON = os.environ.get("CUWARDEN_PYTHON", "python3")


@needs_gpu
@pytest.mark.parametrize("package", ["cupy", "triton"])
@pytest.mark.parametrize("form", ["ok", "bug"])
def test_off_by_one(tmp_path, package, form):
    if execute([PYTHON, "-c", f"import {package}"]).returncode:
        pytest.skip(f"needs {package}")
    script = HERE / f"{package}_off_by_one.py"
    environment = {"PYTORCH_NO_CUDA_MEMORY_CACHING": 1}
    result = run(tmp_path, [PYTHON, script, form], "--strict", gpu=True, env=environment)
    assert result.stdout == "1000.0\n", result.stderr
    if form == "ok":
        assert_clean(result)
        return
    finding = only_finding(result, "kernel-overflow")
    assert finding["message"] == "kernel ones wrote 4 bytes past the end of a block"
    lines = script.read_text().splitlines()
    own = [frame for frame in finding["stack"] if (frame["file"] or "").endswith(script.name)]
    assert lines[own[0]["line"] - 1].endswith("# the launch")
