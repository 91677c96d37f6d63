"""The Python that has the frameworks: CUWARDEN_PYTHON, or else python3."""

import functools
import os

import pytest
from harness import execute

PYTHON = os.environ.get("CUWARDEN_PYTHON", "python3")


@functools.cache
def is_installed(package):
    finder = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec('{package}'))"
    return execute([PYTHON, "-c", finder]).returncode == 0


def need(package):
    if not is_installed(package):
        pytest.skip(f"needs {package}")
