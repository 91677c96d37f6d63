#!/usr/bin/env python3
"""Measures how cuwarden's cost grows with blocks, calls and threads. It runs on the stand-in."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Bench:
    def __init__(self, cuwarden: Path, scratch: str, repeats: int) -> None:
        self.cuwarden, self.scratch, self.repeats = cuwarden, scratch, repeats
        self.program = f"{scratch}/scaling"
        build = ["nvcc", "-O2", "-g", "-D_GNU_SOURCE", "-cudart", "shared", f"{HERE}/scaling.c"]
        subprocess.run([*build, "-o", self.program], check=True)

    def once(self, workload: str, watched: bool = True, flags: str = "") -> float:
        return self.output([self.program, *workload.split()], watched, flags)

    def output(self, command: list[str], watched: bool = True, flags: str = "") -> float:
        standin = {"LD_LIBRARY_PATH": str(self.cuwarden.parent / "cuwarden-standin")}
        with tempfile.TemporaryDirectory(dir=self.scratch) as trace:
            run = [str(self.cuwarden), "run", "--no-gpu", *flags.split(), "-o", trace, "--"]
            done = subprocess.run(
                run * watched + command,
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

    def with_sites(self, count: int, leaks: bool, *flags: str) -> str:
        """Builds a program that allocates in that many functions, and prints when it ends."""
        path = f"{self.scratch}/sites-{count}-{leaks}"
        body = "void *block; cudaMalloc(&block, 256);" + " cudaFree(block);" * (not leaks)
        lines = [f"#include <{name}.h>" for name in ["cuda_runtime_api", "stdio", "time"]]
        lines += [f"void site_{i}(void) {{ {body} }}" for i in range(count)]
        lines += ["int main(void) {", *(f"site_{i}();" for i in range(count))]
        lines += ["struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now);"]
        lines += ['printf("%f", now.tv_sec + now.tv_nsec / 1e9); }']
        Path(f"{path}.c").write_text("\n".join(lines))
        subprocess.run(
            ["nvcc", "-g", "-cudart", "shared", *flags, f"{path}.c", "-o", path], check=True
        )
        return path

    def ending(self, title: str, program: str, *flags: str) -> None:
        """From the end of the program's main function to the end of `run`."""
        seconds = []
        for _ in range(self.repeats):
            with tempfile.TemporaryDirectory(dir=self.scratch) as trace:
                run = [str(self.cuwarden), "run", "--no-gpu", *flags, "-o", trace, program]
                ended = float(subprocess.run(run, capture_output=True, check=False).stdout)
                seconds.append(time.monotonic() - ended)
        print(f"| seconds to end `run`, {title} | {statistics.median(seconds):.2f} |", flush=True)


def measure_sites(bench: Bench) -> None:
    bench.ending("50,000 stacks", bench.with_sites(50_000, False))
    bench.ending("50,000 leaks", bench.with_sites(50_000, True))
    program, known = bench.with_sites(10_000, True), Path(bench.scratch, "known")
    bench.ending("10,000 leaks, writing suppressions", program, f"--write-suppressions={known}")
    bench.ending("10,000 leaks, those suppressions", program, f"--suppressions={known}")
    known.write_text("".join(f"leak:^site_{i}$\n" for i in range(10_000)))
    bench.ending("10,000 leaks, as many patterns", program, f"--suppressions={known}")
    plugin = bench.with_sites(1, False, "-shared", "-Xcompiler=-fPIC")
    for count in [2_000, 20_000]:
        seconds, grown = (bench.once(f"{what} {count} {plugin}") for what in ["reload", "grown"])
        print(f"| {count:,} reloads of a plug-in | {seconds:.2f} s, {grown:,.0f} KiB |", flush=True)


def measure_calls(bench: Bench, calls: int) -> None:
    one_thread = "threads 1 2000000"
    bench.pair("ns a call, alone and watched", one_thread, one_thread, first_watched=False)
    bench.pair("ns a call, 1,000 and 1,000,000 live blocks", "live 1000", "live 1000000")
    bench.pair("ns a copy into one of 1,000 and 1,000,000 blocks", "inside 1000", "inside 1000000")
    few, many = (bench.once(f"inside {count}", watched=False) for count in (1_000, 1_000_000))
    print(f"| of which the stand-in's own | {few:,.0f}, then {many:,.0f} |")
    bench.pair("ns a call, 1 and 8 threads", one_thread, "threads 8 2000000")
    bench.pair("µs a child with no CUDA, alone and watched", "spawn", "spawn", False)
    added = bench.once("memory 1000000") - bench.once("memory 1000000", watched=False)
    print(f"| heap bytes a live block | {added / 1e6:.0f} |")
    added = bench.once("parked 1000") - bench.once("parked 1000", watched=False)
    print(f"| resident KiB a live thread | {added:.0f} |")
    short, long = (
        bench.once(f"flat {calls}", flags="--no-trace") for calls in (calls // 100, calls)
    )
    title = f"resident KiB after {calls // 100:,} and {calls:,} calls"
    print(f"| {title} | {short:,.0f}, then {long:,.0f} |")


def measure_tensors(bench: Bench, steps: int) -> None:
    c10 = f"{bench.scratch}/c10.so"
    source = "void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(void) {}"
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", c10], input=source, text=True, check=True)
    short, long = (
        bench.once(f"tensors {count} {c10}", flags="--tensors --no-trace")
        for count in (steps // 100, steps)
    )
    title = f"resident KiB after the tensors of {steps // 100:,} and {steps:,} steps"
    print(f"| {title} | {short:,.0f}, then {long:,.0f} |")


def measure_python(bench: Bench, python: str) -> None:
    command = [python, f"{HERE}/python_stacks.py"]
    added = statistics.median(
        bench.output(command) - bench.output(command, flags="--no-python")
        for _ in range(bench.repeats)
    )
    print(f"| ns that Python frames add to a call, {python} | {added:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuwarden", type=Path, help="the command in a build folder")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--calls", type=int, default=100_000_000, help="for the long run")
    parser.add_argument("--steps", type=int, default=1_000_000, help="for the long run of tensors")
    parser.add_argument("--python", nargs="+", default=[sys.executable], help="for Python's frames")
    parser.add_argument("--only", choices=["calls", "sites", "tensors", "python"])
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.cuwarden.resolve(), scratch, options.repeats)
        print("| Measure | Result |\n| --- | --- |")
        if options.only in (None, "calls"):
            measure_calls(bench, options.calls)
        if options.only in (None, "sites"):
            measure_sites(bench)
        if options.only in (None, "tensors"):
            measure_tensors(bench, options.steps)
        if options.only in (None, "python"):
            for python in options.python:
                measure_python(bench, python)


if __name__ == "__main__":
    main()
