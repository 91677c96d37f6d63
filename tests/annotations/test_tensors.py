"""--tensors on a likeness of PyTorch's caches. tests/frameworks has the same with the real ones."""

import json
import re
import sys

import pytest
from harness import CUWARDEN, execute, run
from likeness import like_pytorch
from traced import SCRIPTS, marks

MIB = 1 << 20


@pytest.fixture
def job(tmp_path):
    def run_job(name, *flags, bug=False, tensors=True, **options):
        script = [SCRIPTS / "cached_jobs.py", *like_pytorch(tmp_path), name, *["bug"] * bug]
        done = run(tmp_path, [sys.executable, *script], *["--tensors"] * tensors, *flags, **options)
        assert done.stdout.endswith("done\n") or "signal 15" in done.stderr, done.stderr
        return done

    return run_job


def mark(holder):
    return marks([holder["site"]])[0]


def details(finding):
    """{the mark of its line: text}"""
    return {mark(detail): detail["text"] for detail in finding["details"] if detail.get("site")}


def text(finding):
    return " ".join(detail["text"] for detail in finding["details"])


def test_each_tensor_is_a_block_with_its_size_and_stream(job):
    done = job("holders", trace=True)
    stream, balance = map(int, done.stdout.split()[:2])
    made = []
    for line in re.findall("cuwarden:tensors: .*", execute(["babeltrace2", done.trace]).stdout):
        on = int(re.search(r"stream = (\w+)", line)[1], 0)
        made += [(int(size), on) for size in re.findall(r"] = (\d+)", line.split(" sizes =")[1])]
    assert made == [(1001, 1)] * 3 + [(30 * MIB, stream), (4096, stream), (777, 0)]
    assert (done.findings, balance) == ([], 3 * 1024 + 4096)
    assert done.summary["peak_tensor_bytes"] == 3003 + 30 * MIB
    assert done.report["processes"][0]["level"] == "tensors"


def test_leaks_and_the_timeline_say_who_holds_the_memory(job, tmp_path):
    trace = job("holders", trace=True).trace
    execute([CUWARDEN, "leaks", trace, "--json", tmp_path / "leaks.json"])
    (process,) = json.loads((tmp_path / "leaks.json").read_text())["memory"]
    usage = {each["memory"]: each for each in process["usage"]}
    tensors = usage["tensors"]
    at_peak = {mark(holding): holding["bytes"] for holding in tensors["at_peak"]}
    assert at_peak == {"weights": 3003, "brief": 30 * MIB}
    assert "backward" in [mark(holding) for holding in tensors["at_peak"] + tensors["at_end"]]
    assert tensors["reserved_at_peak_bytes"] == tensors["reserved"]["peak_bytes"] == 50 * MIB
    assert [mark(holding) for holding in usage["pinned_tensors"]["at_peak"]] == ["pinned"]
    assert process["leaks"] == process["growth"] == []

    execute([CUWARDEN, "timeline", trace, "-o", tmp_path / "timeline.json"])
    peaks = {}
    for event in json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]:
        if event["ph"] == "C":
            peaks[event["name"]] = max(peaks.get(event["name"], 0), event["args"]["bytes"])
    assert peaks["Tensors on device 0"] == 3003 + 30 * MIB
    assert peaks["Reserved for tensors on device 0"] == 50 * MIB
    assert peaks[f"Tensors on device 0: {tensors['at_peak'][0]['where']}"] == 30 * MIB


def test_leaks_tells_of_growth(job):
    printed = execute([CUWARDEN, "leaks", job("kept_outputs", bug=True, trace=True).trace]).stdout
    assert "Kept growing" in printed and "No leaks" not in printed
    assert "No leaks" in execute([CUWARDEN, "leaks", job("kept_outputs", trace=True).trace]).stdout


def test_a_killed_job_has_its_last_tensors_by_line(job):
    done = job("sleeper")
    holdings = done.report["processes"][0]["holdings"]
    assert [(mark(each), each["blocks"], each["bytes"]) for each in holdings] == [("both", 2, 3000)]


def timeline(trace, *flags):
    done = execute([CUWARDEN, "timeline", trace, "-o", "-", *flags])
    return json.loads(done.stdout)["traceEvents"]


def memory(trace, *flags):
    done = execute([CUWARDEN, "leaks", trace, "--json", "-", *flags])
    return json.loads(done.stdout)["memory"][0]


def test_a_killed_jobs_trace_lacks_at_most_a_second_and_says_so(job):
    done = job("sleeper", trace=True)
    assert memory(done.trace)["usage"][-1]["final_bytes"] == 3000
    assert "in its last second" in execute([CUWARDEN, "leaks", done.trace]).stdout
    assert "in its last second" not in job("holders", trace=True).stderr


@pytest.mark.parametrize(
    "name, rule",
    [
        ("terminated", "growth"),
        ("killed_after_a_refusal", "api-failure"),
        ("kept_outputs", "growth"),
    ],
)
@pytest.mark.parametrize("bug", [True, False])
def test_the_timeline_has_a_held_finding_if_it_stands(job, name, rule, bug):
    events = timeline(job(name, bug=bug, trace=True).trace)
    assert [event["name"] for event in events if event["ph"] == "i"] == [rule] * bug


def test_watch_has_a_killed_jobs_last_second(job):
    done = job("terminated", trace=True)
    printed = execute([CUWARDEN, "watch", done.trace, "--once"]).stdout
    assert done.summary["calls"] and f" {done.summary['calls']} call" in printed


def test_a_span_of_the_timeline_starts_with_what_is_held(job):
    trace = job("holders", trace=True).trace
    counters = [event for event in timeline(trace) if event["ph"] == "C"]
    usage = memory(trace)["usage"]
    peak = next(each["peak_seconds"] for each in usage if each["memory"] == "tensors")
    span = ["--from", f"{peak + 1e-9:.9f}", "--until", f"{peak + 2e-9:.9f}"]
    opening = {e["name"]: e["args"]["bytes"] for e in timeline(trace, *span) if e["ph"] == "C"}
    assert opening["Tensors on device 0"] == 3003 + 30 * MIB
    assert opening["Reserved for tensors on device 0"] == opening["Memory on device 0"] == 50 * MIB
    assert 3003 in opening.values() and counters[0]["args"]["bytes"] == 20 * MIB
    assert not [event for event in timeline(trace, "--from", "60min") if event["ph"] == "C"]


@pytest.mark.parametrize(
    "name, tensors", [("kept_outputs", 1), ("kept_graphs", 1), ("kept_outputs", 0)]
)
def test_growth_is_listed_only_for_its_device(job, name, tensors):
    trace = job(name, bug=True, tensors=tensors, trace=True).trace
    assert [len(memory(trace, "--device", device)["growth"]) for device in (0, 1)] == [1, 0]


def test_a_newer_release_gets_rounded_sizes_and_a_note(job):
    done = job("holders", env={"TORCH_MINOR": 99})
    assert done.summary["peak_tensor_bytes"] == 3 * 1024 + 30 * MIB
    assert "PyTorch 2.99 is newer than cuwarden knows" in done.stderr


def test_tensors_have_a_budget(job):
    assert job("holders", "--budget", "peak-tensor=30M").status != 0
    assert job("holders", "--budget", "peak-tensor=31M").status == 0


@pytest.mark.parametrize(
    "name, line",
    [
        ("kept_outputs", "output"),
        ("kept_scalars", "output"),
        ("kept_graphs", "call"),
        ("long_evaluation", "output"),
        ("terminated", "output"),
        ("killed_in_inference", "call"),
        ("in_replicas", "output"),
    ],
)
def test_one_leak_is_one_finding_at_its_line(job, name, line):
    (finding,) = job(name, bug=True).findings
    assert (finding["rule"], mark(finding)) == ("growth", line)
    assert list(details(finding)) == ["inputs"] * (line == "call")
    assert job(name).findings == []


@pytest.mark.parametrize(
    "name",
    [
        "sorted_lengths",
        "kv_cache",
        "deep_model",
        "killed_in_first_call",
        "unrolled",
        "cast_weights",
        "collected_predictions",
        "longer_sequences",
    ],
)
def test_what_only_looks_like_growth_is_quiet(job, name):
    assert job(name).findings == []


def test_without_the_flag_no_line_is_blamed(job):
    (finding,) = job("kept_outputs", bug=True, tensors=False).findings
    assert (finding["rule"], finding["stack"]) == ("growth", [])
    assert "--tensors" in text(finding)
    done = job("sorted_lengths", tensors=False)
    assert done.findings == [] and "the number of tensors did not" in done.stderr


@pytest.mark.parametrize("name", ["full", "fragmented"])
def test_out_of_memory_names_live_tensors(job, name):
    small_device = {"CUWARDEN_STANDIN_MEMORY": 110 * MIB}
    (finding,) = job(name, bug=True, env=small_device).findings
    assert (finding["rule"], mark(finding)) == ("api-failure", "request")
    if name == "full":
        assert details(finding) == {"kept": "Live: 76.0 MiB in 4 tensors"}
        assert "fragmentation" not in text(finding)
    else:
        assert "95.0 MiB cached and free. The largest free piece is 19.0 MiB" in text(finding)
        assert "fragmentation" in text(finding) and list(details(finding)) == ["small"]
        assert "Pinning 95.0 MiB of free memory: 5.0 MiB in 5 tensors" in text(finding)
    assert job(name, env=small_device).findings == []


def test_a_lost_context_is_no_lack_of_memory(job):
    assert job("refused_after_a_fault").rules == ["kernel-fault"]


def test_another_threads_tensors_are_no_sure_recovery(job):
    small_device = {"CUWARDEN_STANDIN_MEMORY": 110 * MIB}
    (finding,) = job("full_beside_a_loader", bug=True, env=small_device).findings
    assert (finding["rule"], finding["severity"]) == ("api-failure", "warning")
    assert mark(finding) == "request"
    assert job("full_beside_a_loader", env=small_device).findings == []


@pytest.mark.parametrize("flags", [[], ["--strict"]])
@pytest.mark.parametrize("name", ["updated_at_one_address", "range_up_to_a_dead_neighbour"])
def test_what_only_looks_like_a_stale_replay_is_quiet(job, name, flags):
    assert job(name, *flags).findings == []


@pytest.mark.parametrize("flags", [[], ["--strict"]])
@pytest.mark.parametrize(
    "name, rule, severity",
    [
        ("overrun", "out-of-bounds", "error"),
        ("pinned_overrun", "out-of-bounds", "error"),
        ("stale_copy", "use-after-free", "error"),
        ("stale_pinned_copy", "use-after-free", "error"),
        ("stale_replay", "use-after-free", "error"),
        ("stale_after_a_new_argument", "use-after-free", "error"),
        ("stale_after_an_update", "use-after-free", "error"),
        ("stale_beside_a_changed_node", "use-after-free", "error"),
        ("stale_once_enabled_again", "use-after-free", "error"),
        ("stale_second_operand", "use-after-free", "error"),
        ("stale_struct", "use-after-free", "warning"),
    ],
)
def test_pointers_are_checked_against_their_tensors(job, name, rule, severity, flags):
    (finding,) = job(name, *flags, bug=True).findings
    assert (finding["rule"], finding["severity"]) == (rule, severity)
    assert "use" in marks(finding["stack"]) and finding["block"]["bytes"] == 1001
    assert {"made", *["died"] * name.startswith("stale")} <= set(details(finding))
    assert job(name, *flags).findings == []


def test_a_whole_segment_may_be_copied(job):
    assert job("saved_segment").findings == []


def test_a_scope_sees_tensors_but_no_workspace(job):
    done = job("scoped", bug=True)
    assert (done.stdout, [mark(finding) for finding in done.findings]) == ("1\ndone\n", ["made"])
    assert "(40 bytes)" in text(done.findings[0])
    assert job("scoped").stdout == "0\ndone\n"


def test_advice_leaves_a_frameworks_own_copies_alone(job):
    done = job("small_copies", trace=True)
    assert [(item["kind"], mark(item)) for item in done.report["advice"]] == [
        ("small-copies", "own")
    ]
    assert done.report["advice"][0]["count"] == 4096


def test_jax_gets_its_plain_allocator_unless_one_is_chosen(tmp_path):
    command = ["sh", "-c", "echo $XLA_PYTHON_CLIENT_ALLOCATOR"]
    flags = ["--tensors", "--allow-no-cuda"]
    assert run(tmp_path, command, *flags).stdout == "platform\n"
    chosen = {"XLA_PYTHON_CLIENT_ALLOCATOR": "bfc"}
    assert run(tmp_path, command, *flags, env=chosen).stdout == "bfc\n"
    assert run(tmp_path, command, "--allow-no-cuda").stdout == "\n"
