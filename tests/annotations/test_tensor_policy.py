"""Baselines, suppressions, budgets and `diff` on tensors, with a likeness of PyTorch's caches."""

import json
import sys

import pytest
from harness import CUWARDEN, execute, run
from likeness import like_pytorch

MIB = 1 << 20
TORCH = """
import ctypes, pathlib
MIB, here = 1 << 20, pathlib.Path(__file__).parent
c10, cache = ctypes.CDLL(here / "libtorch_cpu.so"), ctypes.CDLL(here / "libc10_cuda.so")
cache.make_tensor.restype = cache.backward.restype = ctypes.c_void_p
class Tensor:
    def __init__(self, size=MIB, make=cache.make_tensor):
        self.address = ctypes.c_void_p(make(ctypes.c_size_t(size), False))
        self.drop = cache.drop_tensor
        cache.launch(self.address, False)
    def __del__(self):
        self.drop(self.address)
def backward():
    Tensor(make=cache.backward)
"""
START = "from torch import *; import dataclasses, sys; kept = []\n"
TWO_LEAKS = """\
def known(): kept.append(Tensor(2 * MIB))
def fresh(size): size and kept.append(Tensor(size))
for _ in range(50):
    known()
    fresh(int(sys.argv[1]))
    backward()
"""
LOOP = "for _ in range(50): kept.append(make()); backward()\n"
policies = pytest.mark.parametrize("policy", ["baseline", "suppressions"])


@pytest.fixture
def job(tmp_path):
    package = tmp_path / "site-packages/torch"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(TORCH)
    like_pytorch(package)

    def run_job(source, *flags, arguments=(), script=("job.py",), **options):
        (tmp_path / "job.py").write_text(START + source)
        command = [sys.executable, "-B", *script, *map(str, arguments)]
        flags = ["--tensors", "--fail-on", "warning", *flags]
        env = {"PYTHONPATH": package.parent}
        done = run(tmp_path, command, *flags, env=env, cwd=tmp_path, **options)
        assert "Traceback" not in done.stderr
        return done

    return run_job


def places(done):
    return [(found["site"]["function"], found["bytes"]) for found in done.findings]


def diff(before, after):
    return json.loads(execute([CUWARDEN, "diff", before.trace, after.trace, "--json", "-"]).stdout)


@policies
@pytest.mark.parametrize("size", [0, 512, MIB, 3 * MIB], ids=["none", "tiny", "less", "more"])
def test_an_accepted_growth_hides_no_other_line(job, policy, size):
    job(TWO_LEAKS, f"--write-{policy}", "known", arguments=[0])
    done = job(TWO_LEAKS, f"--{policy}", "known", arguments=[size])
    is_new = size >= MIB
    assert (done.status, places(done)) == (is_new, [("fresh", 50 * size)] * is_new)
    assert "unused" not in done.stderr and "did not occur" not in done.stderr
    assert not any(detail.get("site") for found in done.findings for detail in found["details"])


@policies
def test_lines_that_were_accepted_together_stay_so(job, policy):
    assert job(TWO_LEAKS, f"--write-{policy}", "known", arguments=[MIB]).status == (
        policy == "suppressions"
    )
    for size in 0, MIB, 3 * MIB:
        assert job(TWO_LEAKS, f"--{policy}", "known", arguments=[size]).status == 0


def test_a_new_line_is_seen_behind_many_accepted_ones(job):
    source = "for _ in range(50):\n    Tensor(); backward()\n"
    source += "".join(f"    kept.append(Tensor(MIB + {line}))\n" for line in range(8))
    assert len(job(source).findings) == 1
    job(source, "--write-baseline", "known")
    done = job(source + "    kept.append(Tensor(MIB // 2))\n", "--baseline", "known")
    assert [found["site"]["line"] for found in done.findings] == [12]


def test_diff_and_leaks_give_each_line_its_own_size(job):
    before, after = (job(TWO_LEAKS, arguments=[size], trace=True) for size in (0, 3 * MIB))
    assert places(after) == [("fresh", 250 * MIB)]
    (row,) = diff(before, after)["findings"]
    assert (row["change"], row["site"]["line"], row["after"]["bytes"]) == ("new", 3, 150 * MIB)
    printed = execute([CUWARDEN, "leaks", after.trace]).stdout
    assert "150.0 MiB in 50 tensors so far, and 100.0 MiB along with them" in printed


@pytest.mark.parametrize(
    "sizes, line",
    [
        ([100, 1, 60], 4),
        ([100, 60, 1], 3),
        ([0, 0, 100, 1, 60], 6),
        ([60, 100, 1, 1], 2),
        ([30, 1, 1], 2),
    ],
    ids=["last", "middle", "moved", "added", "shrunk"],
)
def test_diff_names_the_line_that_changed(job, sizes, line):
    before, after = (
        job("".join(f"kept.append({n} and Tensor({n} * MIB))\n" for n in each), trace=True)
        for each in ([100, 1, 1], sizes)
    )
    rows = {row["what"]: row for row in diff(before, after)["at_peak"]}
    assert rows["tensor"]["site"]["line"] == line
    assert (rows["device"]["site"], rows["device"]["cache"]) == (None, "PyTorch")


def test_a_written_suppression_survives_moved_lines_under_a_string(job):
    source = f"def make(): return Tensor()\ndef work():\n    {LOOP}exec('work()')\n"
    job(source, "--write-suppressions", "known")
    assert job("\n" + source, "--suppressions", "known").status == 0
    assert job(source.replace("Tensor()", "Tensor(MIB)"), "--suppressions", "known").status == 1


def test_a_dataclass_is_made_at_its_caller(job):
    source = "@dataclasses.dataclass\nclass make:\n"
    source += "    tensor: object = dataclasses.field(default_factory=Tensor)\n"
    (finding,) = job(source + LOOP).findings
    assert finding["site"]["file"].endswith("job.py") and finding["site"]["line"] == 5
    (finding,) = job("", script=["-c", f"{START}make = Tensor\n{LOOP}"]).findings
    assert (finding["site"]["file"], finding["site"]["line"]) == ("<string>", 3)
