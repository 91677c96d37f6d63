"""Random calls from eight threads. In a ThreadSanitizer build, a data race fails these too."""

import re

import pytest
from harness import BIN, PRELOAD, execute


def findings(folder, *arguments):
    env = {"LD_PRELOAD": PRELOAD, "CUWARDEN_OPTIONS": f"trace=0:folder={folder}"}
    done = execute([BIN / "random_calls", *arguments], env)
    assert done.returncode == 0, done.stderr
    assert any(folder.iterdir()), "cuwarden did not watch the program"
    return re.findall(r"^cuwarden: (?:error|warning): ([\w-]+): ", done.stderr, re.M)


@pytest.mark.parametrize("seed", range(3))
def test_correct_calls_give_no_finding(tmp_path, seed):
    assert findings(tmp_path, seed) == []


@pytest.mark.parametrize(
    "seed, rule",
    enumerate(
        ["out-of-bounds", "use-after-free", "double-free", "stream-race", "stream-order", "leak"], 3
    ),
)
def test_one_mistake_gives_exactly_that_finding(tmp_path, seed, rule):
    assert findings(tmp_path, seed, rule) == [rule]
