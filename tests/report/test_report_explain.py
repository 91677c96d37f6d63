"""`explain`, and the manual's page of rules."""

import re

import pytest
from harness import CUWARDEN, ROOT, execute

RULES = re.findall(r'^CW_RULE\(\w+, "([\w-]+)"', (ROOT / "src/model/rules.def").read_text(), re.M)


def explain(*arguments):
    return execute([CUWARDEN, "explain", *arguments])


def test_the_manual_is_what_the_table_gives():
    printed = re.sub(r"\[(`[\w-]+`)\]\(#[\w-]+\)", r"\1", explain("--markdown").stdout)
    rows = re.findall(r"^\| `.*", printed, re.M)
    assert len(rows) == len(RULES)
    assert re.findall(r"^\| `.*", (ROOT / "docs/rules.md").read_text(), re.M) == rows


def test_no_argument_lists_every_rule():
    assert re.findall(r"^([\w-]+) +(?:error|warning) ", explain().stdout, re.M) == RULES


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_has_a_wrong_and_a_right_example(rule):
    wrong, right = re.findall(r"^(?:Wrong|Right):\n\n((?:    .+\n)+)", explain(rule).stdout, re.M)
    assert wrong != right


def test_a_near_miss_gets_a_suggestion():
    assert explain("Double_Free").stdout == explain("double-free").stdout
    done = explain("leaks")
    assert done.returncode == 125 and "did you mean leak?" in done.stderr
