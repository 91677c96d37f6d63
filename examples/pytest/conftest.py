"""Fails each test that leaks under `cuwarden run`. `pytest --cuwarden` does not need this file."""

from collections.abc import Iterator

import cuwarden
import pytest


# Fixtures of a wider scope are set up before this one, so what they hold is not the test's leak.
@pytest.fixture(autouse=True)
def no_cuda_leaks(request: pytest.FixtureRequest) -> Iterator[None]:
    with cuwarden.scope(request.node.nodeid, cuwarden.NO_LEAKS):
        yield
