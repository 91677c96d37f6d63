"""Follows the journals of a run in progress. docs/trace-format.md describes them."""

import ctypes
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from . import launch

Record = dict[str, Any]

AGAIN = "This repeats an earlier finding with the same stack, and the details are that one's."


def is_running(pid: int) -> bool:
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return pid == os.getpid()
    # A process whose first thread has ended shows as a zombie while the others go on.
    return b"\nState:\tZ" not in status or b"\nThreads:\t1\n" not in status


@dataclass
class Journal:
    path: Path
    offset: int = 0
    begin: Record = field(default_factory=dict)
    ended: bool = False
    findings: dict[int, Record] = field(default_factory=dict)
    taken: dict[int, int] = field(default_factory=dict)  # the counts that take() has given out

    def read(self) -> None:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            lines, newline, _ = file.read().rpartition(b"\n")
        self.offset += len(lines + newline)
        for line in lines.splitlines():
            self.play(json.loads(line))

    def play(self, record: Record) -> None:
        kind = record["type"]
        if kind == "begin":
            self.begin = record
        elif kind == "finding":
            self.findings[record["id"]] = record
        elif kind == "answer":
            self.findings.get(record["id"], {})["status"] = record["status"]
        self.ended |= kind == "end"
        for counted in [record] if kind == "count" else record.get("counts", []):
            self.findings.get(counted["id"], {})["count"] = counted["count"]

    def take(self) -> list[Record]:
        """The findings that have occurred since the last call, with their counts since then."""
        # A held finding may be withdrawn for as long as its process runs.
        held = any(each.get("held") and each["count"] for each in self.findings.values())
        if held and not self.ended and not is_running(self.begin["pid"]):
            self.read()
            self.ended = True
        fresh = []
        for number, finding in self.findings.items():
            if finding.get("held") and not self.ended:
                continue
            before = self.taken.get(number, 0)
            if finding["count"] > before:
                details = finding.get("details", []) + [{"text": AGAIN}] * (before > 0)
                fresh.append({**finding, "count": finding["count"] - before, "details": details})
            self.taken[number] = finding["count"]
        return fresh


class Run:
    """The findings of this process and of those that it starts."""

    def __init__(self) -> None:
        try:
            ctypes.CDLL(None).cuwarden_v1_end(ctypes.c_uint64(0))  # no scope, but opens the core
            core = ctypes.CDLL("libcuwarden-core.so", os.RTLD_NOLOAD)
            self.checkpoint, self.excuse = core.cuwarden_checkpoint, core.cuwarden_excuse
        except (AttributeError, OSError):
            raise pytest.UsageError(
                "--cuwarden: pytest is not running under the cuwarden that this plugin came with; "
                "if a conftest.py loads the plugin, start pytest with `cuwarden run --`"
            ) from None
        self.checkpoint.restype = ctypes.c_char_p
        folder = self.checkpoint()
        if not folder:
            raise pytest.UsageError("--cuwarden needs `cuwarden run`, and not only LD_PRELOAD")
        self.folder = Path(os.fsdecode(folder), "journal")
        self.journals: dict[str, Journal] = {}
        self.has_used_cuda = False

    def take(self) -> list[tuple[Record, list[Record]]]:
        """For each process with new findings, the first line of its journal and those findings."""
        self.checkpoint()
        # A name starts with the time, so parents come before their children.
        for name in sorted(set(os.listdir(self.folder)) - self.journals.keys()):
            if name.endswith(".jsonl"):
                self.journals[name] = Journal(self.folder / name)
        family, news = {os.getpid()}, []
        for journal in self.journals.values():
            if not journal.ended:
                journal.read()
            pid = journal.begin.get("pid")
            if pid == os.getpid():
                self.has_used_cuda = True
                status = journal.path.with_suffix(".status")
                if status.exists():
                    journal.play(json.loads(status.read_bytes()))
            # Others in the run, such as the other workers of xdist, have tests of their own.
            if pid and (launch.owns_run() or {pid, *journal.begin["ancestors"]} & family):
                family.add(pid)
                if findings := journal.take():
                    news.append((journal.begin, findings))
        return news
