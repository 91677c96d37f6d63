#!/usr/bin/env python3
"""Times the analyzers beside a Babeltrace sink that does nothing, on a trace and on one ten times
as long. It records on the stand-in, so it needs no GPU."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SINK = "do-nothing sink"


def measure(command: list[str]) -> tuple[float, float]:
    """CPU seconds, which a busy machine changes least, and the most MiB in memory."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(cuwarden: str, load: str, calls: int, repeats: int, scratch: Path) -> None:
    trace, page = str(scratch / "trace"), scratch / "page.html"
    record = [cuwarden, "run", "--no-gpu", "--trace-limit=0", "-o", trace, "--", load, str(calls)]
    subprocess.run(record, check=True, stderr=subprocess.DEVNULL)
    readers = {
        SINK: ["babeltrace2", trace, "--component=sink.utils.dummy"],
        **{name: [cuwarden, name, trace] for name in ("report", "leaks", "transfers")},
        "report --html": [cuwarden, "report", trace, "--html", str(page)],
    }
    rounds = [{name: measure(line) for name, line in readers.items()} for _ in range(repeats)]
    size = sum(path.stat().st_size for path in Path(trace, "ctf").rglob("*") if path.is_file())
    print(f"\n{calls:,} calls: {size / calls:.1f} bytes each;", end=" ")
    print(f"the page has {page.stat().st_size / 1e6:.2f} MB")
    print(f"{'':16} {'seconds':>8} {'range':>13} {'speed/sink':>11} {'MiB':>6}")
    for name in readers:
        seconds = [one[name][0] for one in rounds]
        speed = statistics.median(one[SINK][0] / one[name][0] for one in rounds)
        spread = f"{min(seconds):.2f}-{max(seconds):.2f}"
        memory = max(one[name][1] for one in rounds)
        print(
            f"{name:16} {statistics.median(seconds):8.2f} {spread:>13} {speed:11.2f} {memory:6.1f}"
        )
    shutil.rmtree(trace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--calls", type=int, default=1_000_000, help="in the shorter trace")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        load, source = f"{scratch}/load", HERE / "analyzers_load.c"
        subprocess.run(["nvcc", "-g", "-cudart", "shared", source, "-o", load], check=True)
        for calls in options.calls, 10 * options.calls:
            compare(str(options.build / "cuwarden"), load, calls, options.repeats, Path(scratch))


if __name__ == "__main__":
    main()
