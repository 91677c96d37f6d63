"""Holds the includes to the "May use" column of docs/architecture.md."""

import re

import pytest
from harness import ROOT

ROWS = re.findall(
    r"^\| `(\S+/)` \| [^|]* \|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M
)
MAY_USE = {folder: [folder, *re.findall(r"`(\S+)`", uses)] for folder, uses in ROWS}
MAY_USE_CUDA = {folder for folder, uses in ROWS if "CUDA's headers" in uses}
TOPS = ["src", "analyzers", "tracepoints", "include"]
SOURCES = [path.relative_to(ROOT) for top in TOPS for path in (ROOT / top).rglob("*.[ch]")]


def folder_of(path):
    return max(
        (folder for folder in MAY_USE if f"{path}".startswith(folder)), key=len, default=None
    )


def resolve(source, name):
    places = (ROOT / base / name for base in (source.parent, "src", ".", "include"))
    return next((path.resolve().relative_to(ROOT) for path in places if path.exists()), None)


def is_allowed(header, allowed):
    """The column may leave out `src/`, and may name a single header."""
    names = {f"{header}", folder_of(header)}
    return any(prefix + name in names for name in allowed for prefix in ("", "src/", "analyzers/"))


def test_every_file_has_its_row():
    assert [path for path in SOURCES if not folder_of(path) and f"{path}" != "src/core.c"] == []


@pytest.mark.parametrize("folder", MAY_USE)
def test_includes(folder):
    sources = [path for path in SOURCES if folder_of(path) == folder]
    assert sources
    wrong = []
    for source in sources:
        for name in re.findall(r'^#include ["<](.*)[">]', (ROOT / source).read_text(), re.M):
            header = resolve(source, name)
            if header and not is_allowed(header, MAY_USE[folder]):
                wrong.append(f"{source}: {name}")
            if re.match(r"cu(da|pti)\w*\.h", name) and folder not in MAY_USE_CUDA:
                wrong.append(f"{source}: {name}")
    assert wrong == []


@pytest.mark.parametrize("folder", ["src/hooks/", "src/model/"])
def test_no_lock_and_no_state_of_the_process(folder):
    forbidden = re.compile(r"\b(cw_lock|cw_acquire|pthread_mutex_\w+)\(|cw_process\.")
    sources = [path for path in SOURCES if folder_of(path) == folder]
    assert [path for path in sources if forbidden.search((ROOT / path).read_text())] == []
