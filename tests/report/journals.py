"""Writes run folders by hand, for what a real program cannot easily be made to do."""

import json

from harness import CUWARDEN, execute


def frame(function="load()", file="/src/io.cu", line=7):
    return {"function": function, "file": file, "line": line, "module": "/src/app", "offset": 16}


def finding(rule="leak", severity="error", stack=None, **members):
    stack = stack or [frame()]
    return {
        "rule": rule,
        "severity": severity,
        "message": f"a {rule}",
        "call": "cudaMalloc",
        "count": 1,
        "stack": stack,
        "site": stack[0],
        "details": [],
        **({"bytes": 100, "blocks": 1} if rule == "leak" else {}),
        **members,
    }


def write_run(folder, findings=(), *, rank=None, ranks=None, peak=4096, ending="normal", notes=()):
    """Returns the path of the one journal."""
    (folder / "journal").mkdir(parents=True)
    (folder / "journal/intact").touch()
    run = {"version": 1, "command": ["app"], "state": "exited", "exit_status": 0, "signal": None}
    run.update(standin=False, traced=False, rank=rank, ranks=ranks, gaps=[])
    (folder / "run.json").write_text(json.dumps(run))
    pid = 1000 + (rank or 0)
    summary = {"calls": 9, "peak_device_bytes": peak, "libraries": []}
    summary["transfers"] = {"host_to_device": {"count": 2, "bytes": 2048}}
    records = [{"type": "begin", "pid": pid, "host": "node", "rank": rank, "command": ["app"]}]
    records += [{"type": "finding", "id": i + 1, **each} for i, each in enumerate(findings)]
    records += [{"type": "note", **note} for note in notes]
    if ending:
        records.append({"type": "end", "summary": summary, "counts": [], "ending": ending})
    journal = folder / f"journal/{pid}.jsonl"
    head = {"version": 1, "process": f"{folder.name}-{pid}"}
    lines = [json.dumps({**head, "line": i + 1, **each}) for i, each in enumerate(records)]
    journal.write_text("\n".join(lines) + "\n")
    return journal


def report(*arguments, **options):
    """Returns the finished `cuwarden report`, with its text in stderr, and the JSON if any."""
    done = execute([CUWARDEN, "report", *arguments, "--json", "-"], **options)
    return done, json.loads(done.stdout or "null")
