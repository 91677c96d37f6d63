#!/usr/bin/env python3
"""Measures cuwarden beside a native run and compute-sanitizer, on a GPU.

The contenders run side by side as long-lived processes and take short turns in a shuffled order, so
that drift hits all alike. A ratio is the median over those pairs. Two processes of one program
differ for as long as they live, so there are several sets, and the error is that between them.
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
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
CALLS = ["launch", "kernels", "malloc", "pool", "upload"]
MODELS = ["lora", "transformer", "compiled", "tiny"]
PARTS = ["calls", "start", "kernels", "torch"]
SANITIZER = "compute-sanitizer"
HISTORY = "history"  # torch.cuda.memory._record_memory_history
Samples = dict[str, list[float]]  # of one set of processes


class Contenders:
    def __init__(self, cuwarden: Path, scratch: Path, wanted: list[str] | None) -> None:
        self.cuwarden, self.scratch = cuwarden, scratch
        self.wanted = wanted

    def names(self, with_tensors: bool) -> list[str]:
        names = ["default", *["tensors", HISTORY] * with_tensors, "strict", "kernels"]
        names += [SANITIZER] * bool(shutil.which(SANITIZER))
        return ["native"] + [name for name in names if not self.wanted or name in self.wanted]

    def command(self, name: str, program: list[str]) -> list[str]:
        if name == "native":
            return program
        if name == HISTORY:
            return [*program, "--history"]
        if name == SANITIZER:
            return [SANITIZER, "--log-file", "/dev/null", *program]
        flags = [f"--{name}"] * (name != "default") + ["-o", tempfile.mkdtemp(dir=self.scratch)]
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
) -> Iterator[tuple[str, list[Samples]]]:
    names = contenders.names(with_tensors=workloads != CALLS)
    # compute-sanitizer is so far off that a few turns tell enough.
    workers = {
        (index, name): Worker(contenders.command(name, program))
        for index in range(sets)
        for name in names
        if name != SANITIZER or index == 0
    }
    for workload in workloads:
        results: list[Samples] = [defaultdict(list) for _ in range(sets)]
        for worker in workers.values():
            worker.ask(workload)
        for worker in workers.values():
            worker.answer()
        for turn in range(turns):
            for index, name in sorted(workers, key=lambda key: (key[0], random.random())):
                if name != SANITIZER or turn < 2:
                    workers[index, name].ask(workload)
                    results[index][name].append(workers[index, name].answer())
        yield workload, results
    for worker in workers.values():
        worker.hang_up()
    for worker in workers.values():
        worker.wait()


def start_and_exit(contenders: Contenders, program: list[str], names: list[str]) -> Samples:
    samples: Samples = {}
    for name in names:
        start = time.perf_counter()
        worker = Worker(contenders.command(name, program))
        worker.hang_up()
        worker.wait()
        samples[name] = [(time.perf_counter() - start) * 1e6]
    return samples


def kernel_times(contenders: Contenders, name: str, programs: list[list[str]]) -> dict[str, float]:
    """Each program prints lines of a kernel's name, its median time and a hash of its result."""
    runs = ["3" if name == SANITIZER else "21"]
    text = "".join(
        subprocess.check_output(contenders.command(name, program + runs), text=True)
        for program in programs
    )
    return {
        f"{kernel} {result}": float(time)
        for kernel, time, result in map(str.split, text.splitlines())
    }


def print_kernels(contenders: Contenders, names: list[str]) -> None:
    program = f"{contenders.scratch}/kernels"
    subprocess.run(["nvcc", "-O2", "-arch=sm_90", f"{HERE}/kernels.cu", "-o", program], check=True)
    programs = [[program], [sys.executable, f"{HERE}/kernels.py"]]
    times = {
        name: kernel_times(contenders, name, programs)
        for name in names
        if name in ("native", "kernels", SANITIZER)
    }
    native = times.pop("native")
    if any(one.keys() != native.keys() for one in times.values()):
        sys.exit(f"a kernel computed something else:\n{native}\n{times}")
    ratios = {name: {key: one[key] / native[key] for key in native} for name, one in times.items()}
    for key in native:
        cells = [f"{ratios[name][key]:.2f} x" if name in ratios else "" for name in names[1:]]
        print(f"| kernel {key.split()[0]} | {native[key]:,.1f} |", " | ".join(cells), "|")
    means = {
        name: f"{statistics.geometric_mean(one.values()):.2f} x" for name, one in ratios.items()
    }
    print(
        "| geometric mean | |",
        " | ".join(means.get(name, "") for name in names[1:]),
        "|",
        flush=True,
    )
    # The driver has the twins in its cache by now.
    starters = [name for name in names if name in ("native", "strict", "kernels")]
    samples = [start_and_exit(contenders, [program, "1"], starters) for _ in range(3)]
    print_row("a run of those in C++, with a warm cache", samples, names)


def median_and_error(sets: list[list[float]]) -> tuple[float, float]:
    """The median, and half of its 95% interval, by a bootstrap over the sets."""
    draws = (random.choices(sets, k=len(sets)) for _ in range(400))
    medians = sorted(statistics.median(value for one in draw for value in one) for draw in draws)
    return statistics.median(sum(sets, [])), (medians[389] - medians[10]) / 2


def print_row(title: str, sets: list[Samples], names: list[str]) -> None:
    low, middle, high = statistics.quantiles(sum((one["native"] for one in sets), []), n=4)
    cells = [title, f"{middle:,.2f} ({low:,.2f} to {high:,.2f})"]
    for name in names[1:]:
        ran = [one for one in sets if name in one]
        if not ran:
            cells.append("")
            continue
        ratios = [[a / b for a, b in zip(one[name], one["native"])] for one in ran]
        ratio, error = median_and_error(ratios)
        median = statistics.median(sum((one[name] for one in ran), []))
        cells.append(f"{median:,.2f}, {ratio:.3f} x ± {error:.3f}")
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuwarden", type=Path, help="the command to measure")
    parser.add_argument("--sets", type=int, default=3, help="sets of processes")
    parser.add_argument("--turns", type=int, default=10, help="turns in each set")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--contender", action="append", help="a column to measure (default: all)")
    parser.add_argument("--model", choices=MODELS, action="append")
    options = parser.parse_args()
    parts = options.only or PARTS

    with tempfile.TemporaryDirectory() as scratch:
        contenders = Contenders(options.cuwarden.resolve(), Path(scratch), options.contender)
        names = contenders.names(with_tensors="torch" in parts)
        print("| Work | native, µs (quartiles) |", " | ".join(names[1:]), "|")
        print("| --- " * (len(names) + 1) + "|")
        for runtime in ["shared", "static"] if {"calls", "start"} & set(parts) else []:
            program = [f"{scratch}/calls-{runtime}"]
            build = ["nvcc", "-O2", "-g", "-arch=native", "-cudart", runtime, f"{HERE}/calls.cu"]
            subprocess.run([*build, "-o", program[0]], check=True)
            if "calls" in parts:
                rows = take_turns(contenders, program, CALLS, options.sets, options.turns)
                for workload, samples in rows:
                    print_row(f"{workload}, {runtime} runtime", samples, names)
            if "start" in parts:
                plain = contenders.names(with_tensors=False)
                samples = [
                    start_and_exit(contenders, program, plain) for _ in range(max(2, options.sets))
                ]
                print_row(f"start and exit, {runtime} runtime", samples, names)
        if "kernels" in parts:
            print_kernels(contenders, names)
        if "torch" in parts:
            program = [sys.executable, f"{HERE}/train_step.py"]
            rows = take_turns(
                contenders, program, options.model or MODELS, options.sets, options.turns
            )
            for model, samples in rows:
                print_row(f"PyTorch training step, {model}", samples, names)


if __name__ == "__main__":
    main()
