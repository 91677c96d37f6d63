"""Records habits.cu, and asks the analyzers about its traces."""

import json
from pathlib import Path

from harness import CUWARDEN, compile_program, execute, run

SOURCE = Path(__file__).with_name("habits.cu")
MIB = 1 << 20


def program():
    return compile_program(SOURCE)


def record(folder, habit, *flags, **options):
    return run(folder, [program(), *habit.split()], *flags, trace=True, **options)


def ask(command, *arguments):
    done = execute([CUWARDEN, command, *arguments, "--json", "-"])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def line_of(mark):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def by_line(rows, *keys):
    return {row["site"]["line"]: tuple(row[key] for key in keys) for row in rows}


def refusal(*arguments):
    done = execute([CUWARDEN, *arguments], timeout=60)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (125, "", 1), done.stderr
    return done.stderr
