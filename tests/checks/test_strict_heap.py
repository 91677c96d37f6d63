"""The heap preload leaves a program's use of the heap as it is."""

import signal

import pytest
from harness import BUILD, execute
from scenarios import program


@pytest.mark.parametrize("what, status", [("churn", 0), ("limited", 0), ("twice", -signal.SIGABRT)])
def test_same_status_as_alone(what, status):
    command = [program("heap_user.cpp"), what]
    stubs = {"LD_LIBRARY_PATH": BUILD / "cuwarden-standin"}
    assert execute(command, stubs).returncode == status
    preloaded = {**stubs, "LD_PRELOAD": BUILD / "libcuwarden-heap.so"}
    assert execute(command, preloaded).returncode == status
