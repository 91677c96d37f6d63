"""Random calls from eight threads. In a sanitizer's build, its reports fail these too."""

import pytest
from harness import BIN, run

levels = pytest.mark.parametrize("level", [[], ["--strict"]], ids=["default", "strict"])


def findings(folder, level, *arguments):
    # How the threads take turns decides whether their random sizes look like a rise.
    flags = ["--severity=growth=off", *level]
    done = run(folder, [BIN / "random_calls", *arguments], *flags, trace=True)
    assert done.report["runs"][0]["exit_status"] == 0 and done.report["complete"], done.stderr
    assert done.report["runs"][0]["traced"] and "Sanitizer" not in done.stderr, done.stderr
    return done.rules


@levels
@pytest.mark.parametrize("seed", range(3))
def test_correct_calls_give_no_finding(tmp_path, level, seed):
    assert findings(tmp_path, level, seed) == []


@levels
@pytest.mark.parametrize(
    "seed, rule",
    enumerate(
        ["out-of-bounds", "use-after-free", "double-free", "stream-race", "stream-order", "leak"], 3
    ),
)
def test_one_mistake_gives_exactly_that_finding(tmp_path, level, seed, rule):
    assert findings(tmp_path, level, seed, rule) == [rule]
