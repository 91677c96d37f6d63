"""Has `cuwarden report` judge and word one test's findings, as it does the whole run's."""

import argparse
import json
import os
import tempfile
from pathlib import Path
from subprocess import PIPE, Popen  # by name, since tests replace the module's with mocks
from xml.etree import ElementTree

from . import launch
from .journals import Record

# The process itself applies suppressions, owners and severities.
POLICY = ("--baseline", "--fail-on", "--error-exitcode")


class Judge:
    def __init__(self, flags: list[str], folder: Path) -> None:
        parser = argparse.ArgumentParser("--cuwarden-flags", add_help=False, allow_abbrev=False)
        for flag in (*POLICY, "--write-baseline"):
            parser.add_argument(flag, dest=flag)
        options, self.other_flags = parser.parse_known_args(flags)
        given = vars(options)
        if given["--write-baseline"]:
            given["--fail-on"] = "never"
        self.command = [launch.command(), "report", "--junit=-", f"--source-root={folder}"]
        self.command += [f"{flag}={given[flag]}" for flag in POLICY if given[flag]]
        # As they are now, since a test may change both.
        self.folder = folder
        self.environment = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}

    def failures(self, news: list[tuple[Record, list[Record]]]) -> list[str]:
        """The text of each finding that fails the run."""
        with tempfile.TemporaryDirectory(prefix="cuwarden-") as run:
            Path(run, "journal").mkdir()
            with Path(run, "journal/test.jsonl").open("w") as file:
                for begin, findings in news:
                    for number, record in enumerate([begin, *findings], 1):
                        print(json.dumps({**record, "line": number}), file=file)
            junit, text = Popen(
                [*self.command, run],
                stdout=PIPE,
                stderr=PIPE,
                cwd=self.folder,
                env=self.environment,
            ).communicate()
        if not junit:
            return [text.decode(errors="replace")]
        return [
            failure.text or ""
            for case in ElementTree.fromstring(junit).iter("testcase")
            if case.get("classname") != "cuwarden.run"
            for failure in case.iter("failure")
        ]
