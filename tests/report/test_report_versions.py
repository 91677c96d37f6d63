"""Files as version 1 wrote them stay readable. Never write the samples again."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from harness import ROOT
from journals import report

SAMPLES = Path(__file__).with_name("version_1")
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


def test_a_run_that_ended():
    done, parsed = report(SAMPLES / "ended")
    assert (done.returncode, parsed["complete"]) == (1, True)
    overrun, leak = parsed["findings"]
    assert (overrun["rule"], overrun["count"], overrun["site"]["line"]) == ("out-of-bounds", 3, 5)
    assert overrun["status"] == {"code": 1, "name": "cudaErrorInvalidValue"}
    assert (leak["bytes"], parsed["summary"]["peak_device_bytes"]) == (1000, 1000)
    assert "kernels did not run" in done.stderr


def test_a_killed_run_has_its_status_file_and_the_names_of_a_binary_that_is_gone():
    _, parsed = report(SAMPLES / "killed")
    jsonschema.validate(parsed, SCHEMA)
    assert [(finding["rule"], finding["count"]) for finding in parsed["findings"]] == [
        ("out-of-bounds", 3)
    ]
    (holding,) = parsed["processes"][0]["holdings"]
    assert (holding["bytes"], holding["site"]["line"], parsed["complete"]) == (1000, 7, False)


def test_without_the_names_a_binary_that_is_gone_gives_offsets_and_a_note(tmp_path):
    shutil.copytree(SAMPLES / "killed", tmp_path / "run", ignore=lambda *_: ["names.json"])
    done, _ = report(tmp_path / "run")
    assert "from app+0x11d4" in done.stderr and "/src/app is gone" in done.stderr


@pytest.mark.parametrize(
    "option, name, left",
    [
        ("baseline", "baseline.json", 0),
        ("suppressions", "suppressions.txt", 0),
        ("owners", "owners.txt", 1),
    ],
)
def test_policy_files(tmp_path, option, name, left):
    _, parsed = report(SAMPLES / "ended", f"--{option}", SAMPLES / name)
    assert len(parsed["findings"]) == left

    text = (SAMPLES / name).read_text()
    (tmp_path / "windows").write_text("\ufeff" + text, newline="\r\n")
    assert report(SAMPLES / "ended", f"--{option}", tmp_path / "windows")[1] == parsed
    (tmp_path / "newer").write_text(text.replace(": 1", ": 2", 1))
    done, _ = report(SAMPLES / "ended", f"--{option}", tmp_path / "newer")
    assert done.returncode == 125 and "needs a newer cuwarden" in done.stderr
