"""Compares the table of entry points with CUDA's headers, so that a new toolkit leaves no gap."""

import os
import re
from pathlib import Path

import pytest
from harness import CUDA, ROOT

MEMORY_OR_ORDER = re.compile(
    "Mem|Malloc|Free|Array|Symbol|Pointer|Ipc|Multicast|Global|Managed|Graphics|"
    "Launch|Wait|Synchronize|Record|Query|Callback|Upload|Signal|Value|Flush"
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


@pytest.fixture(params=["installed", "CUWARDEN_CUDA12", "CUWARDEN_CUDA_NEWEST"])
def headers(request):
    prefix = CUDA if request.param == "installed" else os.environ.get(request.param)
    if not prefix:
        pytest.skip(f"{request.param} is not set")
    folders = (Path(prefix, place) for place in ("include", "targets/x86_64-linux/include"))
    folder = next(folder for folder in folders if (folder / "cuda.h").exists())
    text = "".join((folder / name).read_text() for name in ("cuda.h", "cuda_runtime_api.h"))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.S)


def test_every_call_on_memory_or_order_is_hooked_or_excused(headers):
    declared = {plain(name) for name in re.findall(r"CUDA(?:RT)?API\s+(cu\w+)\s*\(", headers)}
    memory_calls = set(filter(MEMORY_OR_ORDER.search, declared))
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


def test_a_new_version_of_a_hooked_driver_call_is_hooked(headers):
    """It has other parameters, and the headers need not rename the old one to it."""
    declared = set(re.findall(r"CUDAAPI\s+(cu[A-Z]\w+_v\d)(?:_pt..)?\s*\(", headers))
    versions = {name for name in declared if plain(name) in HOOKED}
    assert versions
    assert sorted(versions - {name + version for _, name, version, _ in TABLE}) == []


def test_nothing_is_both_hooked_and_excused():
    assert sorted(HOOKED & set(unhooked())) == []
