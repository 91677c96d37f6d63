"""The hooks of a session with --cuwarden: a scope around each test, and findings in its report."""

import contextlib
import re
import sys
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Any

import pytest

from . import launch
from .journals import Record, Run
from .verdict import Judge

PRINTED_ERROR = re.compile(r"^cuwarden: error: .*\n(?:  .*\n)*?.*  More: .*\n", re.MULTILINE)


@contextlib.contextmanager
def letting_go(request: pytest.FixtureRequest) -> Iterator[None]:
    """pytest keeps a finished test's objects, and with them the memory that they would free."""
    attributes = getattr(request.instance, "__dict__", {})
    older = set(attributes)
    yield
    for name in attributes.keys() - older:
        del attributes[name]
    arguments = getattr(request.node, "funcargs", None) or {}
    arguments.update(dict.fromkeys(arguments.keys() - {"request"}))
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)


def fail(item: pytest.Item, report: pytest.TestReport, text: str) -> None:
    if report.failed and hasattr(report.longrepr, "addsection"):
        getattr(report.longrepr, "addsection")("cuwarden", text)
    elif report.failed:
        report.longrepr = f"{report.longrepr}\n\n{text}"
    else:
        # Whatever the test's marks say: the finding fails the run in any case.
        call = pytest.CallInfo.from_call(partial(pytest.fail, text, pytrace=False), "call")
        assert call.excinfo
        report.outcome, report.longrepr = "failed", item.repr_failure(call.excinfo)
        vars(report).pop("wasxfail", None)
    sections = [(title, PRINTED_ERROR.sub("", output)) for title, output in report.sections]
    report.sections = [(title, output) for title, output in sections if output]


class Checks:
    def __init__(self, config: pytest.Config, flags: list[str]) -> None:
        self.run = Run()
        self.judge = Judge(flags, config.invocation_params.dir)
        self.leaks: bool = config.getini("cuwarden_leaks")
        self.scope = contextlib.ExitStack()
        self.news: list[tuple[Record, list[Record]]] = []
        self.violation: str | None = None

    def pytest_report_header(self) -> str | None:
        if launch.owns_run() or not self.judge.other_flags:
            return None
        ignored = " ".join(self.judge.other_flags)
        return f"cuwarden: the run had already begun, so these have no effect: {ignored}"

    def pytest_collection_finish(self) -> None:
        self.run.take()  # no test's fault; the run's own summary has them

    def begin_scope(self, name: str, expect: Sequence[str] = (), leaks: bool | None = None) -> None:
        # Only now, so that a project's own copy of cuwarden.py is the one that its tests get.
        import cuwarden

        flags = cuwarden.NO_LEAKS if (self.leaks if leaks is None else leaks) else 0
        rules = [expect] if isinstance(expect, str) else expect
        self.scope.enter_context(cuwarden.scope(name, flags, rules))

    # Fixtures of a wider scope are set up before this one, so their memory is not the test's leak.
    @pytest.fixture(autouse=True)
    def _cuwarden_scope(self, request: pytest.FixtureRequest) -> None:
        settings: dict[str, Any] = {}
        for mark in request.node.iter_markers("cuwarden"):
            if mark.args or mark.kwargs.keys() - {"expect", "leaks"}:
                pytest.fail("the cuwarden mark takes only expect= and leaks=", pytrace=False)
            settings = {**mark.kwargs, **settings}
        self.begin_scope(request.node.nodeid, **settings)
        self.scope.enter_context(letting_go(request))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self) -> Generator[None, object, None]:
        yield
        try:
            self.scope.close()
        except AssertionError:
            self.violation = "cuwarden: the test expects a finding, but never initialised CUDA"

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:
            self.run.excuse(item.nodeid.encode(errors="replace"))
        elif report.when == "setup":
            return
        try:
            self.news += self.run.take()
            failures = self.judge.failures(self.news) if self.news else []
        except Exception:
            if report.when == "teardown":
                raise
            return  # the test's fixtures may be faking the file system; teardown undoes that
        self.news = []
        # Once CUDA has begun, a violation is a finding like any other, which a baseline may accept.
        if self.violation and not self.run.has_used_cuda:
            failures.append(self.violation)
        self.violation = None
        if failures:
            fail(item, report, "\n\n".join(failures))
