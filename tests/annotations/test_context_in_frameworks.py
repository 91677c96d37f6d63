"""Python lines, ranges and device times under the real frameworks."""

import importlib.util
import sys
from pathlib import Path

import pytest
from harness import needs_gpu, run
from traced import events, marks, paths_by_size

SCRIPTS = Path(__file__).parent / "scripts"
pytestmark = needs_gpu


def run_script(folder, framework, name, *arguments, flags=(), **options):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    done = run(folder, [sys.executable, SCRIPTS / name, *arguments], *flags, gpu=True, **options)
    print(done.stderr)
    return done


def test_cupy_copies_past_a_raw_allocation(tmp_path):
    (finding,) = run_script(tmp_path, "cupy", "cupy_overflow.py").findings
    assert finding["rule"] == "out-of-bounds"
    assert marks([finding["site"]]) == ["copy"] and marks(finding["stack"]) == ["copy", "caller"]
    assert ["block"] in [marks(detail.get("stack") or []) for detail in finding["details"]]


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorch_keeps_every_steps_tensor(tmp_path, allocator):
    env = {"PYTORCH_CUDA_ALLOC_CONF": allocator}
    done = run_script(tmp_path, "torch", "torch_steps.py", "keep", flags=["--tensors"], env=env)
    assert [(found["rule"], marks([found["site"]])) for found in done.findings] == [
        ("growth", ["output"])
    ]


def test_pytorchs_copies_have_ranges_and_device_times(tmp_path):
    done = run_script(tmp_path, "torch", "torch_steps.py", flags=["--device-times"], trace=True)
    assert (done.status, done.rules) == (0, [])
    assert paths_by_size(done, "copy")[1024 * 1000 * 4] == ["step", "load"]
    times = {ran["of"]: ran["duration"] for ran in events(done, "device_time")}
    copies = events(done, "copy")
    assert len(copies) > 200 and all(copy["sequence"] in times for copy in copies)
    large = sum(times[copy["sequence"]] for copy in copies[-8:])
    print(f"cuwarden {large} ns, the program {done.stdout}")
    assert large == pytest.approx(float(done.stdout), rel=0.05)


def test_pytorchs_profiler_still_hears_of_tensors(tmp_path):
    done = run_script(tmp_path, "torch", "torch_profiled.py")
    assert (done.status, done.stdout) == (0, f"{4 << 20}\n")
