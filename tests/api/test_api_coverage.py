"""Compares the table of entry points with CUDA's headers, so that a new toolkit leaves no gap."""

import os
import re
from pathlib import Path

import pytest
from harness import CUDA, ROOT

MEMORY_WORDS = re.compile(
    "Mem|Malloc|Free|Array|Symbol|Pointer|Ipc|Multicast|Global|Managed|Graphics"
)
TABLE = re.findall(
    r"^ +CW_(RUNTIME|NAMED|DRIVER)\((\w+), (?:(\w*), )?(\w*)\)",
    (ROOT / "src/model/calls.def").read_text(),
    re.M,
)


def plain(symbol):
    return re.sub(r"(_v\d)?(_pt[ds][sz])?$", "", symbol)


HOOKED = {plain(name) for _, name, _, _ in TABLE}


def unhooked():
    """Each listed name, with the comment that heads its paragraph."""
    reasons = {}
    for paragraph in Path(__file__).with_name("unhooked.txt").read_text().split("\n\n"):
        reason, *lines = paragraph.splitlines()
        assert reason.startswith("# "), f"no reason is given for {reason}"
        reasons |= dict.fromkeys(" ".join(lines).split(), reason)
    return reasons


@pytest.fixture(params=["installed", "12"])
def headers(request):
    prefix = CUDA if request.param == "installed" else os.environ.get("CUWARDEN_CUDA12")
    if not prefix:
        pytest.skip("CUWARDEN_CUDA12 is not set")
    folders = (Path(prefix, place) for place in ("include", "targets/x86_64-linux/include"))
    folder = next(folder for folder in folders if (folder / "cuda.h").exists())
    text = "".join((folder / name).read_text() for name in ("cuda.h", "cuda_runtime_api.h"))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def test_every_memory_call_is_hooked_or_excused(headers):
    declared = {plain(name) for name in re.findall(r"CUDA(?:RT)?API\s+(cu\w+)\s*\(", headers)}
    memory_calls = set(filter(MEMORY_WORDS.search, declared))
    assert len(memory_calls) > 250
    assert sorted(memory_calls - HOOKED - set(unhooked())) == []


def test_the_form_that_a_program_links_to_is_the_hooked_one(headers):
    """The headers rename calls to their newest version, and to their per-thread-stream form."""
    symbols = {name + version + suffix for _, name, version, end in TABLE for suffix in ("", end)}
    renamed = re.findall(r"#\s*define\s+(cu\w+)\s+(?:__CUDA(?:RT)?_API_(PT..)\()?(cu\w+)", headers)
    wanted = {
        target + f"_{form.lower()}" * bool(form)
        for name, form, target in renamed
        if plain(name) in HOOKED
    }
    assert len(wanted) > 100
    # That one is an inline function of the header.
    assert sorted(wanted - symbols - {"cuGetProcAddress_v2_ptsz"}) == []


def test_nothing_is_both_hooked_and_excused():
    assert sorted(HOOKED & set(unhooked())) == []
