#!/usr/bin/env python3
"""Measures cuwarden beside a native run and compute-sanitizer, on a GPU.

The contenders run side by side as long-lived processes and take short turns in a shuffled order, so
that drift hits all alike. A ratio is the median over those pairs, from several sets of processes.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
CALLS = ["launch", "kernels", "malloc", "pool", "upload"]
MODELS = ["lora", "transformer"]
SANITIZER = "compute-sanitizer"
Samples = dict[str, list[float]]


class Contenders:
    def __init__(self, cuwarden: Path, scratch: Path) -> None:
        self.cuwarden, self.scratch = cuwarden, scratch
        self.names = ["native", "default", "strict"] + [SANITIZER] * bool(shutil.which(SANITIZER))

    def command(self, name: str, program: list[str]) -> list[str]:
        if name == "native":
            return program
        if name == SANITIZER:
            return [SANITIZER, "--log-file", "/dev/null", *program]
        flags = ["--strict"] * (name == "strict") + ["-o", tempfile.mkdtemp(dir=self.scratch)]
        return [str(self.cuwarden), "run", *flags, "--", *program]


class Worker:
    def __init__(self, command: list[str]) -> None:
        self.log = tempfile.TemporaryFile("w+")
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, text=True
        )

    def ask(self, workload: str) -> None:
        print(workload, file=self.process.stdin, flush=True)

    def answer(self) -> float:
        assert self.process.stdout
        return float(self.process.stdout.readline() or self.fail())

    def fail(self) -> str:
        self.log.seek(0)
        sys.exit(f"{self.process.args!r} failed:\n{self.log.read()}")

    def hang_up(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def wait(self) -> None:
        if self.process.wait():
            self.fail()


def take_turns(
    contenders: Contenders, program: list[str], workloads: list[str], sets: int, turns: int
) -> dict[str, Samples]:
    results: dict[str, Samples] = {workload: defaultdict(list) for workload in workloads}
    for set_index in range(sets):
        # compute-sanitizer is so far off that a few turns tell enough.
        names = [name for name in contenders.names if name != SANITIZER or set_index == 0]
        workers = {name: Worker(contenders.command(name, program)) for name in names}
        for worker in workers.values():
            worker.ask(workloads[0])
        for worker in workers.values():
            worker.answer()
        for workload in workloads:
            for turn in range(turns):
                for name in random.sample(names, len(names)):
                    if name != SANITIZER or turn < 2:
                        workers[name].ask(workload)
                        results[workload][name].append(workers[name].answer())
        for worker in workers.values():
            worker.hang_up()
        for worker in workers.values():
            worker.wait()
    return results


def start_and_exit(contenders: Contenders, program: list[str], turns: int) -> Samples:
    samples: Samples = defaultdict(list)
    for _ in range(turns):
        for name in contenders.names:
            start = time.perf_counter()
            worker = Worker(contenders.command(name, program))
            worker.hang_up()
            worker.wait()
            samples[name].append((time.perf_counter() - start) * 1e6)
    return samples


def median_and_error(values: list[float]) -> tuple[float, float]:
    """The median, and half of its 95% bootstrap interval."""
    medians = sorted(statistics.median(random.choices(values, k=len(values))) for _ in range(400))
    return statistics.median(values), (medians[389] - medians[10]) / 2


def print_row(title: str, samples: Samples, names: list[str]) -> None:
    native = samples["native"]
    low, middle, high = statistics.quantiles(native, n=4)
    cells = [title, f"{middle:,.2f} ({low:,.2f} to {high:,.2f})"]
    for name in names[1:]:
        ratio, error = median_and_error([a / b for a, b in zip(samples[name], native)])
        cells.append(f"{statistics.median(samples[name]):,.2f}, {ratio:.3f} x ± {error:.3f}")
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuwarden", type=Path, help="the command to measure")
    parser.add_argument("--sets", type=int, default=3, help="sets of processes")
    parser.add_argument("--turns", type=int, default=10, help="turns in each set")
    parser.add_argument("--only", choices=["calls", "start", "torch"], action="append")
    options = parser.parse_args()
    parts = options.only or ["calls", "start", "torch"]

    with tempfile.TemporaryDirectory() as scratch:
        contenders = Contenders(options.cuwarden.resolve(), Path(scratch))
        names = contenders.names
        print("| Work | native, µs (quartiles) |", " | ".join(names[1:]), "|")
        print("| --- " * (len(names) + 1) + "|")
        for runtime in ["shared", "static"] if {"calls", "start"} & set(parts) else []:
            program = [f"{scratch}/calls-{runtime}"]
            build = ["nvcc", "-O2", "-g", "-arch=native", "-cudart", runtime, f"{HERE}/calls.cu"]
            subprocess.run([*build, "-o", program[0]], check=True)
            if "calls" in parts:
                rows = take_turns(contenders, program, CALLS, options.sets, options.turns)
                for workload, samples in rows.items():
                    print_row(f"{workload}, {runtime} runtime", samples, names)
            if "start" in parts:
                samples = start_and_exit(contenders, program, max(2, options.sets))
                print_row(f"start and exit, {runtime} runtime", samples, names)
        if "torch" in parts:
            program = [sys.executable, f"{HERE}/train_step.py"]
            rows = take_turns(contenders, program, MODELS, options.sets, options.turns)
            for model, samples in rows.items():
                print_row(f"PyTorch training step, {model}", samples, names)


if __name__ == "__main__":
    main()
