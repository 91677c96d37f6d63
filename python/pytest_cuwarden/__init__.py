"""`pytest --cuwarden` fails each test in which cuwarden finds a mistake, and shows it there.

pytest loads this into every session, so without the flag it only declares its options.
"""

import argparse
import shlex
from collections.abc import Generator

import pytest

from . import launch

RUNS_NO_TESTS = (
    "help version collectonly markers showfixtures show_fixtures_per_test setupplan cacheshow"
).split()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cuwarden", "checks of CUDA's memory")
    group.addoption(
        "--cuwarden",
        action="store_true",
        help="Run under cuwarden, and fail each test that has a finding or leaks CUDA memory.",
    )
    group.addoption(
        "--cuwarden-flags",
        action="append",
        default=[],
        metavar="FLAGS",
        help="Flags of `cuwarden run`, as in --cuwarden-flags='--strict --baseline known.json'.",
    )
    parser.addini("cuwarden_leaks", "Whether a test that leaks fails.", type="bool", default=True)


def is_wanted(options: argparse.Namespace) -> bool:
    return options.cuwarden and not any(getattr(options, name, False) for name in RUNS_NO_TESTS)


def flags_of(lists: list[str]) -> list[str]:
    try:
        return [flag for text in lists for flag in shlex.split(text)]
    except ValueError as error:
        raise pytest.UsageError(f"--cuwarden-flags: {error}") from None


# Before pytest redirects the output, and before a conftest.py imports a framework.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    options = early_config.known_args_namespace
    if is_wanted(options) and not launch.is_watched():
        launch.restart(early_config, flags_of(options.cuwarden_flags))
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cuwarden(expect=(), leaks=True): under --cuwarden, the rules of the mistakes that the "
        "test makes on purpose, and whether a leak fails it",
    )
    if config.option.cuwarden_flags and not config.option.cuwarden:
        unchecked = pytest.PytestConfigWarning("--cuwarden-flags without --cuwarden checks nothing")
        config.issue_config_time_warning(unchecked, stacklevel=2)
    if is_wanted(config.option):
        from .checks import Checks

        config.pluginmanager.register(Checks(config, flags_of(config.option.cuwarden_flags)))
