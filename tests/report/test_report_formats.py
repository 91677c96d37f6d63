"""Every format is valid, and keeps awkward names from the program as text."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
from harness import ROOT, compile_program, run
from journals import finding, frame, report, write_run
from markdown_it import MarkdownIt

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())
SARIF_SCHEMA = os.environ.get("CUWARDEN_SARIF_SCHEMA")
FORMATS = ["sarif", "junit", "markdown", "html", "write-suppressions"]
FUNCTION = "q'<b>&|`x`[a](b){0},%0A::café\ufffd\uffff"
FILE = 'sub dir/"q"<i>&a,b:c|`%41\n\r\x1b[31m#café\ufffd.cpp'


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    source = Path(__file__).with_name("awkward.cpp")
    program = compile_program(source, "-Xcompiler", f"-fdebug-prefix-map={Path.cwd()}=/repo")
    flags = [word for name in FORMATS for word in (f"--{name}", folder / name)]
    flags += ["--github", "--source-root", "/repo", "--budget", "peak-device=99"]
    done = run(folder, [program, "\x1b\n\udcff"], *flags, trace=True)
    assert (done.status, done.rules) == (1, ["leak", "out-of-bounds"]), done.stderr
    done.files = {name: folder / name for name in FORMATS}
    return done


def test_json(awkward):
    jsonschema.validate(awkward.report, SCHEMA)
    site = awkward.findings[0]["site"]
    assert (site["function"], site["file"], site["line"]) == (FUNCTION, f"/repo/{FILE}", 103)


def test_text_has_no_control_characters(awkward):
    text = awkward.stderr + report(awkward.trace)[0].stderr
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert r"%41\x0a\x0d\x1b[31m#café" in text


def test_sarif_has_relative_paths(awkward):
    (log,) = json.loads(awkward.files["sarif"].read_text())["runs"]
    assert log["originalUriBaseIds"] == {"%SRCROOT%": {"uri": "file:///repo/"}}
    rules = {rule["id"] for rule in log["tool"]["driver"]["rules"]}
    assert len(log["results"]) == 2
    for result in log["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert re.fullmatch(r"[\w%./~-]+", place["artifactLocation"]["uri"], re.ASCII)
        assert unquote(place["artifactLocation"]["uri"]) == FILE
        assert result["ruleId"] in rules and place["region"]["startLine"] in (102, 103)


@pytest.mark.skipif(not SARIF_SCHEMA, reason="set CUWARDEN_SARIF_SCHEMA to OASIS's schema file")
def test_sarif_is_valid_against_its_schema(awkward, tmp_path):
    schema = json.loads(Path(SARIF_SCHEMA).read_text())
    write_run(tmp_path / "run", [{**finding(), "stack": [], "site": None}], ending=None)
    report(tmp_path / "run", "--sarif", tmp_path / "bare")
    for path in awkward.files["sarif"], tmp_path / "bare":
        jsonschema.validate(json.loads(path.read_text()), schema)


def test_junit(awkward):
    suite = ElementTree.parse(awkward.files["junit"]).find("testsuite")
    failed = [case for case in suite if case.find("failure") is not None]
    assert (suite.get("tests"), suite.get("failures")) == (str(len(suite)), "3")
    assert [case.get("classname") for case in failed] == [
        f"cuwarden.{name}" for name in ("out-of-bounds", "leak", "budget")
    ]
    assert FUNCTION[:-1] in failed[0].get("name")


def test_junit_fails_for_a_gap_and_not_for_a_warning(tmp_path):
    write_run(tmp_path / "run", [finding("growth", "warning")], ending=None)
    report(tmp_path / "run", "--junit", tmp_path / "xml")
    failed = ElementTree.parse(tmp_path / "xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["the whole run was checked"]


def test_markdown_makes_no_markup_of_names(awkward):
    html = MarkdownIt().enable("table").render(awkward.files["markdown"].read_text())
    assert not {"b", "i", "a"} & set(re.findall(r"<(\w+)", html))
    assert html.count("<td") == 2 * 4
    assert "<td><code>q'&lt;b&gt;&amp;|`x`[a](b)" in html


def test_annotations(awkward):
    commands = re.findall(r"^::error (.*?)::(.*)$", awkward.stderr, re.M)
    assert len(commands) == 3
    properties = dict(pair.split("=", 1) for pair in commands[0][0].split(","))
    assert (unquote(properties["file"]), properties["line"]) == (FILE, "103")
    assert FUNCTION in unquote(commands[0][1])


@pytest.mark.parametrize(
    "passed", ["<frozen runpy>", "<string>", "/repo/.venv/lib/python3.12/site-packages/pytest.py"]
)
def test_only_the_repositorys_own_files_are_annotated(tmp_path, passed):
    stack = [frame(file="/elsewhere/io.py"), frame(file=passed), frame(file="/repo/main.py")]
    write_run(tmp_path / "run", [finding(stack=stack)])
    done, _ = report(tmp_path / "run", "--github", "--source-root", "/repo")
    assert "::error file=main.py,line=7," in done.stderr


def test_written_suppressions_match_awkward_names(awkward):
    done, parsed = report(awkward.trace, "--suppressions", awkward.files["write-suppressions"])
    assert (done.returncode, len(parsed["suppressed"])) == (0, 2)
    jsonschema.validate(parsed, SCHEMA)
