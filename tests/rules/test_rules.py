"""Runs the corpus beside this file (see cases.h) and compares each case with the report.

CUDA is slow to start, so most families run all their cases in one process for each form, and a
finding is put down to the case whose lines are in its stack.
"""

import bisect
import functools
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import ON_STAND_IN, compile_program, execute, has_gpu, run

HERE = Path(__file__).resolve().parent
CUDA12 = os.environ.get("CUWARDEN_CUDA12")
FAMILIES = {path.stem: path for path in sorted([*HERE.glob("*.cpp"), *HERE.glob("*.cu")])}
ONE_PROCESS_EACH = {"endings", "stale"}


@dataclass(frozen=True)
class Target:
    gpu: bool
    build: str
    families: tuple


TARGETS = {
    "standin": Target(False, "shared", tuple(FAMILIES)),
    "standin_per_thread": Target(False, "per_thread", ("linear", "pitched", "arrays")),
    "standin_12": Target(False, "12", ("linear", "arrays", "lifetime", "graphs")),
    "gpu_shared": Target(True, "shared", tuple(FAMILIES)),
    "gpu_static": Target(True, "static", tuple(sorted(FAMILIES.keys() - ONE_PROCESS_EACH))),
    "gpu_12": Target(True, "12", ("linear", "lifetime", "graphs")),
}


@dataclass
class Outcome:
    """What one form of one case printed, and what was reported of it."""

    severity: str
    rule: str
    phrases: list
    places: set = field(default_factory=set)
    statuses: list = field(default_factory=list)
    findings: list = field(default_factory=list)


@functools.cache
def first_lines(family):
    lines = FAMILIES[family].read_text().splitlines()
    starts = (re.match(r"(?:ERROR|WARNING|QUIET)\((\w+)", line) for line in lines)
    return {start[1]: number for number, start in enumerate(starts, 1) if start}


def build(family, kind):
    flags = ["-std=c++17", "-w"]
    if kind == "12":
        root = Path(CUDA12, "targets/x86_64-linux")
        flags += [f"-I{root}/include", f"-L{root}/lib", "-lcudart", f"-Xlinker=-rpath={root}/lib"]
    if kind == "per_thread":
        flags.append("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
    runtime = {"12": "none", "static": "static"}.get(kind, "shared")
    return compile_program(FAMILIES[family], *flags, runtime=runtime)


def read_output(text):
    outcomes = {}
    for line in text.splitlines():
        word, rest = line.split(" ", 1)
        if word == "case":
            name, severity, rule, phrases = rest.split("\t")
            outcome = outcomes[name] = Outcome(severity, rule, phrases.split("|"))
        elif word == "at":
            number, call = re.match(r"(\d+) (\w+)", rest).groups()
            outcome.places.add((call, int(number)))
        else:
            outcome.statuses.append(line)
    return outcomes


def own_lines(finding, family):
    name = FAMILIES[family].name
    return [frame["line"] for frame in finding["stack"] if (frame["file"] or "").endswith(name)]


def case_of(finding, family):
    """By the outermost frame, since the inner ones may be in a helper of several cases."""
    names, starts = zip(*first_lines(family).items())
    lines = own_lines(finding, family)
    return names[bisect.bisect(starts, lines[-1]) - 1 if lines else 0]


def run_form(folder, target, family, program, form, only):
    env = {"CUWARDEN_STANDIN_DEVICES": 2}
    if form == "alone":
        env |= {} if target.gpu else ON_STAND_IN
        return read_output(execute([program, "bug", *only], env).stdout)
    result = run(folder, [program, form, *only], gpu=target.gpu, env=env)
    outcomes = read_output(result.stdout)
    for finding in result.findings:
        outcomes[only[0] if only else case_of(finding, family)].findings.append(finding)
    return outcomes


def why_not(target, family):
    if target.build == "12" and not CUDA12:
        return "CUWARDEN_CUDA12 is not set"
    if target.gpu and not has_gpu():
        return "needs a GPU"
    if target.gpu and family == "devices" and gpu_count() < 2:
        return "needs two GPUs"
    return None


@functools.cache
def gpu_count():
    return len(re.findall(r"^GPU ", execute(["nvidia-smi", "-L"]).stdout, re.M))


def compares_statuses(target, family):
    """What CUDA answers to a stale handle is undefined, and on a GPU every process is dear."""
    return family != "stale" and not (target.gpu and family in ONE_PROCESS_EACH)


def process_of(family, case):
    return (case,) if family in ONE_PROCESS_EACH else ()


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    """Starts every build and run that the selected tests need, side by side."""
    folder = tmp_path_factory.mktemp("rules")
    chosen = [item.callspec.params for item in request.session.items if item.function is test_case]
    wanted = dict.fromkeys(
        (TARGETS[test["target"]], test["family"], process_of(test["family"], test["case"]))
        for test in chosen
        if not why_not(TARGETS[test["target"]], test["family"])
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        builds = {(family, target.build) for target, family, _ in wanted}
        programs = dict(zip(builds, pool.map(lambda pair: build(*pair), builds)))
        yield {
            (target, family, only, form): pool.submit(
                run_form, folder, target, family, programs[family, target.build], form, only
            )
            for target, family, only in wanted
            for form in ["ok", "bug"] + ["alone"] * compares_statuses(target, family)
        }


def text_of(finding):
    return "\n".join([finding["message"], *(detail["text"] for detail in finding["details"])])


def describe(findings):
    return "".join(f"\n{f['severity']}: {f['rule']}: {text_of(f)}" for f in findings)


@pytest.mark.parametrize(
    "target, family, case",
    [
        (name, family, case)
        for name, target in TARGETS.items()
        for family in target.families
        for case in first_lines(family)
    ],
)
def test_case(results, target, family, case):
    if reason := why_not(TARGETS[target], family):
        pytest.skip(reason)

    def outcome(form):
        outcomes = results[TARGETS[target], family, process_of(family, case), form].result()
        assert case in outcomes, f"the {form} run ended in {list(outcomes)[-1:]}"
        return outcomes[case]

    ok, bug = outcome("ok"), outcome("bug")
    assert not ok.findings, "a false finding:" + describe(ok.findings)
    assert not [status for status in ok.statuses if status.startswith("failed")]
    shown = f"{describe(bug.findings)}\n{bug.statuses}"
    expected = [(bug.severity, bug.rule)] if bug.rule else []
    assert [(finding["severity"], finding["rule"]) for finding in bug.findings] == expected, shown
    for finding in bug.findings:
        assert (finding["call"], own_lines(finding, family)[0]) in bug.places, shown
        assert all(phrase in text_of(finding) for phrase in bug.phrases), shown
    if compares_statuses(TARGETS[target], family):
        assert bug.statuses == outcome("alone").statuses
