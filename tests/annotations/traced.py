"""Reading what a run has left: its trace's events, and the lines in its stacks."""

import re
from pathlib import Path

import pytest
from harness import execute, needs_gpu

SCRIPTS = Path(__file__).parent / "scripts"
on_both = pytest.mark.parametrize(
    "gpu", [pytest.param(False, id="stand-in"), pytest.param(True, id="gpu", marks=needs_gpu)]
)


def events(done, *names):
    printed = execute(["babeltrace2", done.trace])
    assert printed.returncode == 0, printed.stderr
    found = []
    for name, text in re.findall(r"cuwarden:(\w+): (.*)", printed.stdout):
        fields = re.findall(r'(\w+) = (?:(0x\w+|\d+)|"([^"]*)")', text)
        if name in names:
            found.append({key: int(number, 0) if number else word for key, number, word in fields})
    return found


def paths_by_size(done, name):
    """{bytes: the names of the ranges around the call, the outermost first}"""
    paths, found = {0: []}, {}
    for event in events(done, "range", name):
        if "parent" in event:
            paths[event["id"]] = paths[event["parent"]] + [event["name"]]
        else:
            found[event["bytes"]] = paths[event["range"]]
    return found


def marks(frames):
    """The comments that end the scripts' own lines among the frames."""
    ours = [frame for frame in frames if Path(frame["file"] or "").parent == SCRIPTS]
    lines = [Path(frame["file"]).read_text().splitlines()[frame["line"] - 1] for frame in ours]
    return [line.partition("  # ")[2] for line in lines]
