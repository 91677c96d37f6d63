"""Many journals to one report, and what is said when something is missing."""

import os

import pytest
from journals import finding, frame, report, write_run


def test_a_finding_of_64_ranks_appears_once_and_the_outlier_stands_out(tmp_path):
    for rank in range(64):
        own = [finding("double-free", stack=[frame("odd()")])] * (rank == 17)
        peak = (9 if rank == 17 else 2) << 20
        write_run(tmp_path / f"rank-{rank}", [finding(), *own], rank=rank, ranks=64, peak=peak)
    done, parsed = report(tmp_path)
    assert done.returncode == 1 and parsed["complete"]
    rare, shared = parsed["findings"]
    assert (rare["ranks"], shared["ranks"]) == ([17], list(range(64)))
    assert (shared["count"], shared["bytes"]) == (64, 6400)
    assert parsed["summary"]["peak_device_bytes"] == 9 << 20
    assert parsed["summary"]["transfers"]["host_to_device"] == {"count": 128, "bytes": 64 * 2048}
    assert [outlier["rank"] for outlier in parsed["summary"]["outliers"]] == [17]
    assert "only in rank 17 of 64 processes" in done.stderr
    assert "rank 17 peaks at 9.0 MiB; the median is 2.0 MiB" in done.stderr


@pytest.mark.parametrize("rule, count", [("scope-violation", 2), ("double-free", 1)])
def test_ranges_tell_only_scope_violations_apart(tmp_path, rule, count):
    write_run(tmp_path / "run", [finding(rule, range=name) for name in ("test a", "test b")])
    assert len(report(tmp_path / "run")[1]["findings"]) == count


def test_a_missing_rank_is_named_unless_one_rank_was_asked_for(tmp_path):
    for rank in (0, 2):
        write_run(tmp_path / f"rank-{rank}", rank=rank, ranks=3)
    done, _ = report(tmp_path)
    assert done.returncode == 125 and "lacks 1 of 3 ranks: 1." in done.stderr
    assert report(tmp_path / "rank-2")[0].returncode == 0


def test_a_run_given_twice_counts_once(tmp_path):
    write_run(tmp_path / "run", [finding()])
    _, parsed = report(tmp_path / "run", tmp_path)
    assert (parsed["summary"]["leaked_bytes"], len(parsed["runs"])) == (100, 1)


def drop_line(journal, index):
    lines = journal.read_text().splitlines(True)
    del lines[index]
    journal.write_text("".join(lines))


DAMAGE = {
    "lacks 1 line": lambda journal: drop_line(journal, 1),
    "crashed, was killed": lambda journal: drop_line(journal, -1),
    "cut short at line 3": lambda journal: os.truncate(journal, journal.stat().st_size - 9),
    "is empty": lambda journal: (journal.parent / "other.jsonl").touch(),
    "A journal is missing": lambda journal: (journal.parent / "intact").unlink(),
    "not a valid run file": lambda journal: (journal.parents[1] / "run.json").write_text("{"),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_what_is_missing_is_said_and_does_not_pass(tmp_path, words):
    journal = write_run(tmp_path / "run", [finding("growth", "warning")])
    assert report(tmp_path / "run")[0].returncode == 0
    DAMAGE[words](journal)
    done, parsed = report(tmp_path / "run")
    assert (done.returncode, parsed["complete"]) == (125, False)
    assert words in done.stderr
    assert report(tmp_path / "run", "--allow-incomplete")[0].returncode == 0


@pytest.mark.parametrize(
    "ending, status", [("forked-exit", 0), ("context-lost", 0), ("abrupt", 125), (None, 125)]
)
def test_how_a_process_ended(tmp_path, ending, status):
    write_run(tmp_path / "run", ending=ending)
    assert report(tmp_path / "run")[0].returncode == status


def test_an_error_outranks_a_gap(tmp_path):
    write_run(tmp_path / "run", [finding()], notes=[{"text": "Lost it.", "gap": True}])
    done, parsed = report(tmp_path / "run")
    assert (done.returncode, parsed["gaps"]) == (1, ["Lost it."])


def test_a_run_that_watched_nothing_needs_its_own_waiver(tmp_path):
    write_run(tmp_path / "run").unlink()
    done, _ = report(tmp_path / "run", "--allow-incomplete")
    assert done.returncode == 125 and "No process initialised CUDA" in done.stderr
    assert report(tmp_path / "run", "--allow-no-cuda")[0].returncode == 0


@pytest.mark.parametrize("name", ["run.json", "journal/1000.jsonl"])
def test_a_newer_version_is_refused(tmp_path, name):
    write_run(tmp_path / "run")
    path = tmp_path / "run" / name
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    done, parsed = report(tmp_path / "run")
    assert (done.returncode, parsed) == (125, None)
    assert "needs a newer cuwarden" in done.stderr


@pytest.mark.parametrize("name", ["missing", "empty", "file"])
def test_a_path_that_is_no_trace_gets_one_line(tmp_path, name):
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").write_text("text")
    done, _ = report(tmp_path / name)
    assert done.returncode == 125
    assert done.stderr.count("\n") == 1 and name in done.stderr
