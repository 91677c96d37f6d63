"""Whole programs whose peaks, leaks, transfers and waste are known."""

import csv
import json
import os
import pty
import subprocess

import pytest
from habits import MIB, ask, by_line, line_of, program, record, refusal
from harness import CUWARDEN, execute, run

KINDS = """pageable-async small-copies allocation-churn overwritten-upload unused-block
repeated-upload round-trip""".split()
ODD_RANGE = '=step <b>"1"</b>\n</script>\ufffd'


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return record(tmp_path_factory.mktemp("known"), "known")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    return record(folder, "family", "--device-times", env={"CUWARDEN_STANDIN_DEVICES": 2})


def test_peak_and_leaks_are_exact(known):
    answer = ask("leaks", known.trace)
    [process] = answer["memory"]
    device, pinned = process["usage"]
    assert (device["memory"], device["device"], device["peak_bytes"]) == (
        "device",
        0,
        7 * MIB + 300,
    )
    assert (pinned["memory"], pinned["peak_bytes"], pinned["final_bytes"]) == ("pinned", 4096, 0)
    lost = {line_of("lost"): (300, 3)}
    assert by_line(device["at_peak"], "bytes", "blocks") == {line_of("large"): (7 * MIB, 1), **lost}
    assert by_line(process["leaks"], "bytes", "blocks") == {line_of("kept"): (MIB, 1), **lost}
    assert process["leaked_bytes"] == answer["summary"]["leaked_bytes"] == MIB + 300
    assert answer["summary"]["peak_device_bytes"] == device["peak_bytes"]
    assert (answer["version"], answer["complete"]) == (1, True)
    assert [finding["rule"] for finding in answer["findings"]] == ["leak", "leak"]


def test_what_a_library_owns_is_no_leak(known, tmp_path):
    (tmp_path / "owners").write_text("Cache:known\n")
    answer = ask("leaks", known.trace, "--owners", tmp_path / "owners")
    [process] = answer["memory"]
    assert answer["findings"] == []
    held = [(holding["library"], holding["bytes"]) for holding in process["held_by_libraries"]]
    assert (process["leaks"], held) == ([], [("Cache", MIB), ("Cache", 300)])


def test_the_owners_file_is_not_overwritten_under_another_name(known, tmp_path):
    owners = tmp_path / "owners"
    owners.write_text("Cache:known\n")
    flags = ["--owners", owners, "--json", f"{tmp_path}/./owners"]
    assert "would overwrite" in refusal("leaks", known.trace, *flags)
    assert owners.read_text() == "Cache:known\n"


def test_transfers_are_exact(known):
    answer = ask("transfers", known.trace)
    rows = answer["transfers"]["by_site"]
    assert by_line(rows, "call", "host_memory", "count", "bytes", "timed_by") == {
        line_of("upload"): ("cudaMemcpy", "pageable", 3, 3000, "call"),
        line_of("download"): ("cudaMemcpyAsync", "pinned", 1, 77, None),
    }
    for row in answer["transfers"]["by_direction"]:
        live = answer["summary"]["transfers"][row["direction"]]
        assert live == {"count": row["count"], "bytes": row["bytes"]}


def test_the_terminal_gets_charts_and_tables(known):
    leaks = execute([CUWARDEN, "leaks", known.trace], env={"LC_ALL": "C.UTF-8"}).stdout
    assert "Memory on device 0: peak 7.0 MiB" in leaks and "█" in leaks
    assert f"3 blocks  cudaMalloc at known() habits.cu:{line_of('lost')}" in leaks
    transfers = execute([CUWARDEN, "transfers", known.trace], env={"LC_ALL": "C"}).stdout
    assert "device to host, pinned: cudaMemcpyAsync at known()" in transfers
    assert transfers.isascii() and "#" in transfers and "\033" not in leaks + transfers


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals_that_want_it(known, no_color):
    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    with subprocess.Popen([CUWARDEN, "leaks", known.trace], stdout=terminal, env=env):
        first = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert b"Process" in first and (b"\033[" in first) == (not no_color)


@pytest.mark.parametrize("command", ["leaks", "transfers", "advice"])
def test_an_answer_that_cannot_be_written_is_a_failure(known, command):
    done = execute(["sh", "-c", '"$@" >/dev/full', "sh", CUWARDEN, command, known.trace])
    assert done.returncode == 125 and "cannot write to stdout" in done.stderr


def test_csv_has_the_tables(known, tmp_path):
    for command in "leaks", "transfers":
        ask(command, known.trace, "--csv", tmp_path / command)
    rows = list(csv.DictReader((tmp_path / "leaks").open()))
    assert [row["bytes"] for row in rows if row["table"] == "leaks"] == [str(MIB), "300"]
    rows = list(csv.DictReader((tmp_path / "transfers").open()))
    assert (rows[1]["bytes"], rows[1]["bytes_per_second"]) == ("77", "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_habit_earns_its_advice_and_its_twin_none(tmp_path, kind):
    flags = ["--hash-payloads"] * (kind in ("repeated-upload", "round-trip"))
    earned = record(tmp_path, kind, *flags)
    [advice] = earned.report["advice"]
    assert (advice["kind"], advice["site"]["line"]) == (kind, line_of(kind))
    assert (earned.status, earned.findings) == (0, [])
    assert advice["remedy"] in execute([CUWARDEN, "advice", earned.trace]).stdout
    assert record(tmp_path, f"{kind} twin", *flags).report["advice"] == []


def test_no_advice_about_data_that_was_not_hashed(tmp_path):
    assert record(tmp_path, "repeated-upload").report["advice"] == []


def uploaded(trace, *flags):
    return sum(row["bytes"] for row in ask("transfers", trace, *flags)["transfers"]["by_direction"])


def test_filters(family):
    parent, child = ask("leaks", family.trace)["memory"]
    assert [process["usage"][0]["device"] for process in (parent, child)] == [0, 1]
    assert uploaded(family.trace) == 2110
    assert uploaded(family.trace, "--process", child["pid"]) == 10
    assert uploaded(family.trace, "--device", 0) == 2100
    assert uploaded(family.trace, "--range", "load") == 105
    assert uploaded(family.trace, "--range", "*step*", "--device", 1) == 5
    assert uploaded(family.trace, "--until", "1 min") == 2110
    assert uploaded(family.trace, "--from", "1min") == uploaded(family.trace, "--until", "1ns") == 0


def test_runs_are_read_together_and_ranks_named(known, tmp_path):
    ranked = run(tmp_path, ["env", "RANK=3", "WORLD_SIZE=4", program(), "busy"], trace=True)
    answer = ask("leaks", known.trace, ranked.trace, known.trace)
    peaks = [(process["rank"], process["peak_device_bytes"]) for process in answer["memory"]]
    assert peaks == [(3, 64 * MIB + 4096), (None, 7 * MIB + 300)]
    assert "Rank 3, process" in execute([CUWARDEN, "leaks", ranked.trace]).stdout


def test_timeline_has_calls_copies_flows_ranges_and_counters(family, tmp_path):
    done = execute([CUWARDEN, "timeline", family.trace, "--device", 0], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    events = json.loads((tmp_path / "cuwarden-timeline.json").read_text())["traceEvents"]

    def of(**wanted):
        return [event for event in events if wanted.items() <= event.items()]

    calls, copies = of(name="cudaMemcpyAsync"), of(cat="device")
    assert [copy["args"]["bytes"] for copy in copies] == [100, 2000]
    for call, copy, start, end in zip(calls, copies, of(ph="s"), of(ph="f"), strict=True):
        assert start["id"] == end["id"] and start["ts"] < end["ts"]
        assert (start["tid"], start["ts"]) == (call["tid"], call["ts"])
        assert (end["tid"], end["ts"]) == (copy["tid"], copy["ts"])
    assert [counter["args"]["bytes"] for counter in of(ph="C")] == [2 * MIB, 0]
    assert {span["name"] for span in of(cat="range")} == {"load", ODD_RANGE}


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--from", "soon"], "--from takes a time such as"),
        (["--from", "-1"], "--from takes a time such as"),
        (["--from", "2", "--until", "1"], "--until must be later"),
        (["--device", "gpu"], "a device's number, not 'gpu'"),
        (["--process", "1"], "process 1 is not in the trace"),
        (["--top", "0"], "--top takes a number"),
        (["--csv", "/no/such/folder/x"], "/no/such/folder/x"),
        (["--csv", "same", "--json", "same"], "two options"),
    ],
)
def test_a_wrong_option_gets_one_line(known, flags, cause):
    assert cause in refusal("leaks", known.trace, *flags)


def test_what_is_no_trace_gets_one_line(tmp_path):
    untraced = tmp_path / "untraced"
    execute([CUWARDEN, "run", "--no-gpu", "--no-trace", "-o", untraced, "--", program(), "known"])
    earlier = tmp_path / "earlier.json"
    earlier.write_text("kept")
    assert "--no-trace" in refusal("transfers", untraced)
    assert "No such file" in refusal("timeline", tmp_path / "absent", "-o", earlier)
    assert "Not a directory" in refusal("advice", earlier)
    assert "name the folder" in refusal("leaks")
    assert earlier.read_text() == "kept"
