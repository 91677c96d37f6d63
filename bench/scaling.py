#!/usr/bin/env python3
"""Measures how cuwarden's cost grows with blocks, calls and threads. It runs on the stand-in."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Bench:
    def __init__(self, cuwarden: Path, scratch: str, repeats: int) -> None:
        self.cuwarden, self.scratch, self.repeats = cuwarden, scratch, repeats
        self.program = f"{scratch}/scaling"
        build = ["nvcc", "-O2", "-g", "-D_GNU_SOURCE", "-cudart", "shared", f"{HERE}/scaling.c"]
        subprocess.run([*build, "-o", self.program], check=True)

    def once(self, workload: str, watched: bool = True, flags: str = "") -> float:
        standin = {"LD_LIBRARY_PATH": str(self.cuwarden.parent / "cuwarden-standin")}
        with tempfile.TemporaryDirectory(dir=self.scratch) as trace:
            run = [str(self.cuwarden), "run", "--no-gpu", *flags.split(), "-o", trace, "--"]
            done = subprocess.run(
                run * watched + [self.program, *workload.split()],
                env={**os.environ, **standin},
                capture_output=True,
                text=True,
                check=True,
            )
        return float(done.stdout)

    def pair(self, title: str, first: str, second: str, first_watched: bool = True) -> None:
        pairs = [(self.once(first, first_watched), self.once(second)) for _ in range(self.repeats)]
        a, b = (statistics.median(column) for column in zip(*pairs))
        ratios = sorted(y / x for x, y in pairs)
        spread = f"{statistics.median(ratios):.2f} x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"| {title} | {a:,.0f}, then {b:,.0f}: {spread} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuwarden", type=Path, help="the command in a build folder")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calls", type=int, default=100_000_000, help="for the long run")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.cuwarden.resolve(), scratch, options.repeats)
        one_thread = "threads 1 2000000"
        print("| Measure | Result |\n| --- | --- |")
        bench.pair("ns a call, alone and watched", one_thread, one_thread, first_watched=False)
        bench.pair("ns a call, 1,000 and 1,000,000 live blocks", "live 1000", "live 1000000")
        bench.pair("ns a call, 1 and 8 threads", one_thread, "threads 8 2000000")
        bench.pair("µs a child with no CUDA, alone and watched", "spawn", "spawn", False)
        added = bench.once("memory 1000000") - bench.once("memory 1000000", watched=False)
        print(f"| heap bytes a live block | {added / 1e6:.0f} |")
        short, long = (
            bench.once(f"flat {calls}", flags="--no-trace")
            for calls in (options.calls // 100, options.calls)
        )
        title = f"resident KiB after {options.calls // 100:,} and {options.calls:,} calls"
        print(f"| {title} | {short:,.0f}, then {long:,.0f} |")


if __name__ == "__main__":
    main()
