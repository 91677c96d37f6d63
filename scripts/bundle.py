"""Adds LTTng, Babeltrace and their libraries, from Debian's packages, to an unpacked wheel.

auditwheel's own bundling is not enough. It leaves GLib to the system, cannot follow LTTng's calls
of dlopen, and renames files but not symbols, by which a program's own LTTng, libdw or libnuma and
the bundled one would still call into each other.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

LIBDIR = Path("/usr/lib/x86_64-linux-gnu")
PROGRAMS = [
    Path("/usr/bin/lttng-sessiond"),
    LIBDIR / "lttng/libexec/lttng-consumerd",
    Path("/usr/bin/lttng-relayd"),
]
SCHEMA = Path("/usr/share/xml/lttng/session.xsd")
# In a folder of their own, since the daemons' folder is copied for some runs.
BABELTRACE = [Path("/usr/bin/babeltrace2")] + [
    LIBDIR / f"babeltrace2/plugins/babeltrace-plugin-{name}.so" for name in ("ctf", "text", "utils")
]
# Compiled into cuwarden's own files.
EMBEDDED_PACKAGES = ["libjansson-dev", "libxxhash-dev", "node-d3", "uthash-dev"]

FROM_SYSTEM = re.compile(r"(libc|libm|libgcc_s|ld-linux-x86-64)\.so")
# For exotic encodings of XML, and for kernel tracing. They would bring in 40 MB of ICU and OpenSSL.
NEVER_CALLED = re.compile(r"(libicuuc|libkmod)\.so")
# Asked for with dlopen or dlsym, so the strings in the code must change too.
OPENED_BY_NAME = ["liblttng-ust-fork.so.1"]
LOOKED_UP_BY_NAME = re.compile(r"lttng_ust_(tp|tracepoint_module)_\w+|dwarf_attr")

NOTICE = """\
cuwarden's wheel carries files of the Debian or Ubuntu packages below, each under the licence in
the file of its name in this folder. The licences that those refer to are in common-licenses/.

Their code is unchanged. scripts/bundle.py, in cuwarden's source, has changed their search paths and
the names of their libraries and symbols, and does the same to a build of your own.
`apt-get source SOURCE=VERSION` gives their source; older versions are kept on snapshot.debian.org
and launchpad.net.

PACKAGE SOURCE=VERSION
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def is_elf(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def needed(path: Path) -> list[str]:
    names = run("patchelf", "--print-needed", path).split()
    return [name for name in names if not FROM_SYSTEM.match(name)]


def libraries_of(files: Iterable[Path]) -> set[str]:
    """What the files need, directly or not."""
    found: set[str] = set()
    waiting = list(files)
    while waiting:
        fresh = set(needed(waiting.pop())) - found
        found |= fresh
        waiting += [LIBDIR / name for name in fresh if not NEVER_CALLED.match(name)]
    return found


def symbols(path: Path, which: str) -> dict[str, str]:
    """Dynamic symbols with their versions. The names of versions are listed too, as absolute."""
    lines = run("nm", "--dynamic", "--portability", f"--{which}-only", path).splitlines()
    names = [name for name, kind, *_ in map(str.split, lines) if kind != "A"]
    return {
        name.partition("@")[0]: name.rpartition("@")[2] if "@" in name else "" for name in names
    }


def private_library(name: str) -> str:
    """As long as the name, so that it can be replaced wherever a file holds it."""
    return name.replace(".so.", ".cw.")


def private_symbol(name: str) -> str:
    return "cw." + (name[3:] if LOOKED_UP_BY_NAME.fullmatch(name) else name)


def write_placeholder(name: str, users: list[Path], target: Path) -> None:
    """A library with those functions of `name` that its users import. Each of them aborts."""
    imported = {symbol for user in users for symbol in symbols(user, "undefined")}
    used = {
        key: version
        for key, version in symbols(LIBDIR / name, "defined").items()
        if key in imported
    }
    with tempfile.TemporaryDirectory() as scratch:
        source, script = Path(scratch, "placeholder.c"), Path(scratch, "versions.map")
        source.write_text("".join(f"void {key}(void) {{ __builtin_abort(); }}\n" for key in used))
        script.write_text(
            "".join(
                f"{version} {{ {''.join(f'{key};' for key in used if used[key] == version)} }};"
                for version in sorted(set(used.values()) - {""})
            )
            or "{ *; };"
        )
        flags = f"-Wl,-soname={private_library(name)},--version-script={script}"
        run("cc", "-shared", "-fPIC", "-s", flags, source, "-o", target)


def rename_symbols(path: Path, names: set[str]) -> None:
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{name} {private_symbol(name)}\n" for name in sorted(names))
        table.flush()
        run("patchelf", "--rename-dynamic-symbols", table.name, path)


def replace_strings(path: Path, names: dict[str, str]) -> None:
    content = path.read_bytes()
    for old, new in names.items():
        content = content.replace(f"{old}\0".encode(), f"{new}\0".encode())
    path.write_bytes(content)


def copy_licences(files: Iterable[Path], folder: Path) -> None:
    # dpkg knows a file by one of its two paths, with /usr or without.
    patterns = [f"*{str(path.resolve()).removeprefix('/usr')}" for path in files]
    owners = {line.partition(":")[0] for line in run("dpkg", "--search", *patterns).splitlines()}
    packages = sorted(owners | set(EMBEDDED_PACKAGES))
    (folder / "common-licenses").mkdir(parents=True)
    for package in packages:
        text = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / package).write_text(text)
        for licence in Path("/usr/share/common-licenses").iterdir():
            if f"common-licenses/{licence.name}" in text:
                shutil.copy(licence, folder / "common-licenses")
    row = "${Package} ${source:Package}=${source:Version}\n"
    (folder / "README").write_text(NOTICE + run("dpkg-query", "--show", "-f", row, *packages))


def main(wheel: Path) -> None:
    (prefix,), (metadata,) = wheel.glob("*.data/data"), wheel.glob("*.dist-info")
    own = [path for path in prefix.rglob("*") if is_elf(path) and needed(path)]
    libraries = libraries_of(own + PROGRAMS + BABELTRACE)
    real = {name for name in libraries if not NEVER_CALLED.match(name)}
    # Only what is loaded into the user's program needs private symbols.
    in_programs = libraries_of(path for path in own if path.suffix == ".so")
    exports = {name: set(symbols(LIBDIR / name, "defined")) for name in in_programs}

    folder = prefix / "libexec/cuwarden/bundled"
    sources = {folder / private_library(name): LIBDIR / name for name in real}
    sources |= {folder / path.name: path for path in PROGRAMS}
    sources |= {folder / "babeltrace" / path.name: path for path in BABELTRACE}
    (folder / "babeltrace").mkdir(parents=True)
    shutil.copy(SCHEMA, folder)
    for target, source in sources.items():
        shutil.copy(source, target)
    for name in libraries - real:
        write_placeholder(name, list(sources), folder / private_library(name))

    strings = {name: private_library(name) for name in [*libraries, *OPENED_BY_NAME]}
    for name in filter(LOOKED_UP_BY_NAME.fullmatch, set().union(*exports.values())):
        strings[name] = private_symbol(name)
    for path in [*own, *sources]:
        if visible := (libraries_of([path]) | {sources.get(path, path).name}) & in_programs:
            rename_symbols(path, set().union(*(exports[name] for name in visible)))
        run("patchelf", "--set-rpath", Path("$ORIGIN", os.path.relpath(folder, path.parent)), path)
        replace_strings(path, strings)
    copy_licences(sources.values(), metadata / "licenses/bundled")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
