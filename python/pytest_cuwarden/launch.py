"""Finds the command, and starts pytest again under it."""

import ctypes
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

import pytest

STARTED_BY = "CUWARDEN_PYTEST_RUN"


def is_watched() -> bool:
    return hasattr(ctypes.CDLL(None), "cuwarden_v1_begin")


def owns_run() -> bool:
    """Whether the run was started for this very process, and so holds only it and its children."""
    return os.environ.get(STARTED_BY) == str(os.getppid())


def command() -> str:
    """The one that was installed with this package, whose folder need not be on the PATH."""
    for prefix in Path(__file__).resolve().parents:
        if (prefix / "libexec/cuwarden").is_dir():
            return str(prefix / "bin/cuwarden")
    found = shutil.which("cuwarden")
    if not found:
        raise pytest.UsageError("--cuwarden: the cuwarden command is not on the PATH")
    return found


def restart(config: pytest.Config, flags: list[str]) -> NoReturn:
    if owns_run():
        raise pytest.UsageError(f"--cuwarden: nothing can be preloaded into {sys.executable}")
    if list(config.invocation_params.args) != sys.argv[1:]:
        raise pytest.UsageError(
            "--cuwarden cannot restart a program that calls pytest.main with arguments of its "
            "own; start that program with `cuwarden run --`"
        )
    if not any(flag.startswith(("-o", "--output", "--relay")) for flag in flags):
        flags = ["--no-trace", *flags]
    words = [command(), "run", *flags, "--", sys.executable, *sys.orig_argv[1:]]
    # Python ignores these, which its successor would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    sys.stdout.flush()
    os.execve(words[0], words, {**os.environ, STARTED_BY: str(os.getpid())})
