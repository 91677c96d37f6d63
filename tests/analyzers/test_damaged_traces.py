"""Traces that are cut, incomplete, foreign, newer or older, and binaries that have changed."""

import os
import shutil
import struct
import time
from pathlib import Path

import pytest
from habits import MIB, SOURCE, ask, program, record, refusal
from harness import CUWARDEN, compile_program, execute, run

COPIES = 20000
SAMPLE = Path(__file__).with_name("trace-version-1")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Recorded on one CPU, so that one stream has every event."""
    cpu = min(os.sched_getaffinity(0))
    command = ["taskset", "-c", cpu, program(), "busy"]
    return run(tmp_path_factory.mktemp("busy"), command, trace=True).trace


@pytest.fixture
def trace(whole, tmp_path):
    return Path(shutil.copytree(whole, tmp_path / "trace"))


def stream_of(trace):
    return max(trace.rglob("calls_*"), key=lambda path: path.stat().st_size)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copies_and_gaps(trace, scratch):
    """Also checks what holds for every damaged trace."""
    before = contents(trace)
    (scratch / "tmp").mkdir(exist_ok=True)
    verdict = execute([CUWARDEN, "report", trace], env={"TMPDIR": scratch / "tmp"})
    assert verdict.returncode == 125 and "incomplete" in verdict.stdout
    answer = ask("transfers", trace)
    assert not answer["complete"]
    assert contents(trace) == before and not list((scratch / "tmp").iterdir())
    rows = answer["transfers"]["by_direction"]
    return sum(row["count"] for row in rows), " ".join(answer["gaps"]), answer


def packet_starts(data):
    starts = [0]
    while starts[-1] < len(data):
        starts.append(starts[-1] + struct.unpack_from("<Q", data, starts[-1] + 56)[0] // 8)
    return starts


def test_a_whole_trace_has_no_gap(whole):
    answer = ask("transfers", whole)
    assert answer["transfers"]["by_direction"][0]["count"] == COPIES
    assert (answer["complete"], answer["summary"]["lost_events"]) == (True, 0)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_cut_stream_is_read_up_to_the_cut(trace, tmp_path, share):
    stream = stream_of(trace)
    data = stream.read_bytes()
    stream.write_bytes(data[: int(len(data) * share)])
    copies, gaps, _ = copies_and_gaps(trace, tmp_path)
    assert copies == pytest.approx(COPIES * share, abs=COPIES * 0.02)
    assert f"{stream} is cut short" in gaps
    assert ask("leaks", trace)["memory"][0]["leaks"] == []


def test_a_cut_between_packets_is_noticed(trace, tmp_path):
    stream = stream_of(trace)
    data = stream.read_bytes()
    stream.write_bytes(data[: packet_starts(data)[1]])
    assert copies_and_gaps(trace, tmp_path)[0] < COPIES


def test_lost_events_are_counted_exactly(trace, tmp_path):
    """Shortens the first packet's content, to leave out its last event."""
    stream = stream_of(trace)
    data = bytearray(stream.read_bytes())
    copy_fields = struct.pack("<QB", 10, 0)
    end = struct.unpack_from("<Q", data, 48)[0] // 8
    final = data.rindex(copy_fields, 0, end)
    event_bytes = final - data.rindex(copy_fields, 0, final)
    struct.pack_into("<Q", data, 48, 8 * (end - event_bytes))
    stream.write_bytes(data)
    copies, gaps, answer = copies_and_gaps(trace, tmp_path)
    assert (copies, answer["summary"]["lost_events"]) == (COPIES - 1, 1)
    assert "lacks 1 event" in gaps


def test_garbage_inside_a_stream_ends_it(trace, tmp_path):
    stream = stream_of(trace)
    data = stream.read_bytes()
    stream.write_bytes(data[:500000] + b"\xfe" * 4096 + data[504096:])
    copies, gaps, _ = copies_and_gaps(trace, tmp_path)
    assert 4000 < copies < COPIES and "is damaged, and was read in part" in gaps


def test_a_cut_anywhere_leaves_the_other_streams_readable(tmp_path):
    trace = Path(shutil.copytree(SAMPLE, tmp_path / "trace"))
    stream = stream_of(trace)
    other = bytearray(stream.read_bytes()[:84])
    struct.pack_into("<Q", other, 24, 99)
    struct.pack_into("<QQ", other, 48, 8 * len(other), 8 * len(other))
    (trace / "calls_99").write_bytes(other)
    for size in range(1200, 0, -23):
        os.truncate(stream, size)
        done = execute([CUWARDEN, "leaks", trace], timeout=60)
        assert done.returncode in (0, 125) and "is cut short" in done.stdout + done.stderr


def test_a_wrong_index_is_done_without(trace):
    stream = stream_of(trace)
    index = stream.parent / "index" / f"{stream.name}.idx"
    data = index.read_bytes()
    index.write_bytes(data[:18] + b"\x7f" + data[19:])
    test_a_whole_trace_has_no_gap(trace)


def test_a_missing_stream_is_named(trace):
    stream = stream_of(trace)
    stream.unlink()
    assert f"{stream} is missing" in refusal("leaks", trace)
    assert execute([CUWARDEN, "report", trace]).returncode == 125


@pytest.mark.parametrize(
    "size, cause",
    [(None, "is missing"), (0, "is empty"), (5000, "is cut short"), (4096, "cannot be read")],
)
def test_damaged_metadata_is_named(trace, size, cause):
    metadata = stream_of(trace).with_name("metadata")
    if size is None:
        metadata.unlink()
    else:
        os.truncate(metadata, size)
    assert cause in refusal("leaks", trace)
    verdict = execute([CUWARDEN, "report", trace])
    assert verdict.returncode == 125 and "64.0 MiB" in verdict.stdout


def test_ctf_2_is_named_where_babeltrace_cannot_read_it(trace):
    if " 2.0." not in execute(["babeltrace2", "--version"]).stdout:
        pytest.skip("this Babeltrace reads CTF 2")
    stream_of(trace).with_name("metadata").write_text('\x1e{"type": "preamble", "version": 2}\n')
    assert "is CTF 2, which takes Babeltrace 2.1" in refusal("leaks", trace)


def test_another_tools_trace_is_named(trace):
    metadata = stream_of(trace).with_name("metadata")
    metadata.write_bytes(metadata.read_bytes().replace(b"cuwarden", b"provider"))
    assert "another tool's trace" in refusal("leaks", trace / "ctf")


def test_a_newer_version_is_refused(trace):
    stream = stream_of(trace)
    pid = ask("leaks", trace)["memory"][0]["pid"]
    begin = struct.pack("<iII", pid, 1, 1)
    assert begin in stream.read_bytes()
    stream.write_bytes(stream.read_bytes().replace(begin, struct.pack("<iII", pid, 1, 2), 1))
    for command in "report", "leaks":
        assert "version 2" in refusal(command, trace)


def test_version_1_is_still_read():
    answer = ask("leaks", SAMPLE)
    assert answer["memory"][0]["usage"][0]["peak_bytes"] == 7 * MIB + 300
    assert answer["memory"][0]["leaked_bytes"] == answer["summary"]["leaked_bytes"] == MIB + 300
    assert answer["summary"]["transfers"]["host_to_device"] == {"count": 3, "bytes": 3000}
    assert answer["complete"] and len(answer["findings"]) == 2


def test_a_crash_leaves_no_leaks(tmp_path):
    [process] = ask("leaks", record(tmp_path, "crash").trace)["memory"]
    assert (process["leaks"], process["leaks_judged"]) == ([], False)
    assert process["still_live"][0]["bytes"] == MIB


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_binary_gives_no_wrong_line(tmp_path, build_id):
    binary = Path(shutil.copy(compile_program(SOURCE, f"-Xlinker=--build-id={build_id}"), tmp_path))
    trace = run(tmp_path, [binary, "known"], trace=True).trace

    def lines_and_notes():
        answer = ask("leaks", trace)
        leaks = answer["memory"][0]["leaks"]
        return [leak["site"].get("line") for leak in leaks], " ".join(answer["notes"])

    known_lines = lines_and_notes()[0]
    assert all(known_lines)
    shutil.copy(compile_program(SOURCE, "-O1", f"-Xlinker=--build-id={build_id}"), binary)
    os.utime(binary, (time.time() + 2,) * 2)
    assert lines_and_notes()[0] == known_lines or build_id == "none"
    (trace / "names.json").unlink(missing_ok=True)
    lines, notes = lines_and_notes()
    assert not any(lines) and str(binary) in notes and "rebuilt" in notes
    binary.unlink()
    lines, notes = lines_and_notes()
    assert lines and not any(lines) and str(binary) in notes
