"""The journals and the trace stand in for each other, and each shows what the other lacks."""

import shutil
from pathlib import Path

import pytest
from harness import compile_program, run
from journals import report


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    program = compile_program(Path(__file__).with_name("team.cpp"))
    return run(tmp_path_factory.mktemp("recorded"), [program], trace=True)


@pytest.fixture
def trace(recorded, tmp_path):
    return shutil.copytree(recorded.trace, tmp_path / "trace")


def test_a_trace_alone_gives_the_findings_and_totals(recorded):
    done, parsed = report(recorded.trace / "ctf")
    assert (done.returncode, parsed["complete"], len(parsed["findings"])) == (1, True, 2)
    assert parsed["findings"] == recorded.findings
    assert parsed["summary"]["transfers"] == recorded.summary["transfers"]


def test_the_trace_has_the_lines_that_a_journal_lost(recorded, trace):
    (journal,) = trace.glob("journal/*.jsonl")
    journal.write_text(journal.read_text().splitlines(True)[0])
    assert report(trace)[1]["findings"] == recorded.findings


def test_without_its_trace_a_run_keeps_its_findings_and_is_incomplete(recorded, trace):
    shutil.rmtree(trace / "ctf")
    done, parsed = report(trace, "--fail-on", "never")
    assert (done.returncode, parsed["findings"]) == (125, recorded.findings)
    assert "The trace has nothing of process" in done.stderr
