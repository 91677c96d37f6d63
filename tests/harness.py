"""What the whole-program tests share: building programs and running them under cuwarden."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("CUWARDEN_BUILD", ROOT / "build")).resolve()
CUWARDEN = BUILD / "cuwarden"
PRELOAD = BUILD / "libcuwarden.so"
STANDIN = BUILD / "cuwarden-standin"
# The stand-in comes first; cuwarden's own libraries may need what the variable already holds.
ON_STAND_IN = {
    "LD_LIBRARY_PATH": ":".join(filter(None, [str(STANDIN), os.environ.get("LD_LIBRARY_PATH")]))
}
BIN = BUILD / "tests/bin"
NVCC = Path(os.environ.get("CUWARDEN_NVCC") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
CUDA = NVCC.resolve().parents[1]
SANITIZERS = list(filter(None, os.environ.get("CUWARDEN_SANITIZE", "").split(",")))


@functools.cache
def has_gpu():
    return bool(shutil.which("nvidia-smi")) and execute(["nvidia-smi", "-L"]).returncode == 0


def execute(command, env=None, timeout=180, **options):
    return subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="needs a GPU")


def compile_program(source, *flags, runtime="shared"):
    """Builds a .c, .cpp or .cu file against the real toolkit, once for each content and flags."""
    source = Path(source)
    # A sanitizer's runtime must come with the program, before the core that needs it.
    flags += tuple(f"-Xcompiler=-fsanitize={name}" for name in SANITIZERS)
    inputs = [source, *sorted(source.parent.glob("*.h")), *sorted(ROOT.glob("include/*/*.h"))]
    key = b"".join(path.read_bytes() for path in inputs) + repr((flags, runtime)).encode()
    program = BUILD / "tests/programs" / hashlib.sha256(key).hexdigest()[:12] / source.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    # No two builds have one build id, so a second would cost the first's running tests their lines.
    with (program.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            unfinished = program.with_name("unfinished")
            built = execute(
                [NVCC, source, "-g", "-cudart", runtime, f"-I{ROOT}/include", *flags]
                + [f"-L{CUDA}/lib64/stubs", "-lcuda", "-o", unfinished]
            )
            assert built.returncode == 0, built.stderr
            unfinished.rename(program)
    return program


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    report: dict
    trace: Path

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def rules(self):
        return sorted(finding["rule"] for finding in self.findings)

    @property
    def summary(self):
        return self.report["summary"]


def run(folder, command, *flags, gpu=False, trace=False, **options):
    """`cuwarden run`, on the stand-in and with no trace unless asked otherwise."""
    scratch = Path(tempfile.mkdtemp(dir=folder))
    report = scratch / "report.json"
    flags = [*flags] + ["--no-gpu"] * (not gpu) + ["--no-trace"] * (not trace)
    done = execute(
        [CUWARDEN, "run", *flags, "-o", scratch / "trace", "--json", report, "--", *command],
        **options,
    )
    assert report.exists(), done.stderr
    parsed = json.loads(report.read_text())
    return Run(done.returncode, done.stdout, done.stderr, parsed, scratch / "trace")
