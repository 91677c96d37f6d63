"""Builds the wheel from a git URL, installs it with pip, and uses it where nothing else is.

To test a finished wheel instead, name it in CUWARDEN_WHEEL.
"""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from harness import CUWARDEN, NVCC, ROOT, TESTS, execute
from jobs import NO_PASSWD_ENTRY, after_mounting, count_events, needs_mounts, needs_root, workload
from steps import must

GIVEN = os.environ.get("CUWARDEN_WHEEL")
SYSTEM = Path("/usr/lib/x86_64-linux-gnu")
OWN_LIBRARIES = {
    "liblttng-ust.so.1": "lttng_ust_before_fork",
    "liblttng-ust-tracepoint.so.1": "lttng_ust_tp_rcu_read_lock",
    "liblttng-ust-common.so.1": "lttng_ust_urcu_read_lock",
    "libnuma.so.1": "numa_available",
    "libdw.so.1": "dwarf_attr",
    "libunwind.so.8": "_ULx86_64_step",
}
NOT_INHERITED = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": 1}

pytestmark = pytest.mark.skipif(
    not (GIVEN or shutil.which("micromamba") or os.environ.get("CUWARDEN_WHEEL_TOOLS"))
    or execute(["git", "-C", ROOT, "rev-parse"]).returncode != 0,
    reason="needs a git checkout and the tools of scripts/wheel",
)


@pytest.fixture(scope="module")
def wheel(folder, repository):
    if GIVEN:
        return Path(GIVEN).resolve()
    options = [f"-Ccmake.define.CUWARDEN_NVCC={NVCC}"]
    options += ["-Ccmake.build-type=Debug", "-Ccmake.define.CUWARDEN_LTO=OFF"]  # only to be quick
    places = {"CUWARDEN_DIST": folder / "dist", "CUWARDEN_WHEEL_BUILD": folder / "work"}
    must(ROOT / "scripts/wheel", f"git+{repository}", *options, env=places)
    (path,) = (folder / "dist").iterdir()
    return path


def install(wheel, venv):
    must(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    must(venv / "bin/python", "-m", "pip", "install", "--no-index", "--no-compile", wheel)
    return venv


@pytest.fixture(scope="module")
def venv(folder, wheel):
    return install(wheel, folder / "my [venv]")


def check(venv, folder, *command, **options):
    """Runs a program that makes one mistake, and returns its output and the finding's line."""
    trace, report = folder / "trace", folder / "report.json"
    flags = ["--no-gpu", "-o", trace, "--json", report]
    done = execute([venv / "bin/cuwarden", "run", *flags, "--", *command], **options)
    assert done.returncode == 1, done.stderr
    assert count_events(trace) > 3
    must(venv / "bin/cuwarden", "leaks", trace)
    parsed = json.loads(report.read_text())
    assert parsed["complete"], done.stderr
    (finding,) = parsed["findings"]
    return done.stdout, finding["site"].get("line")


def test_it_is_small_and_for_an_old_glibc(wheel):
    assert int(re.match(r"cuwarden-[\d.]+-py3-none-manylinux_2_(\d+)_x86_64", wheel.name)[1]) <= 35
    assert wheel.stat().st_size < 16 << 20


def test_it_carries_the_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {
            name.partition("/licenses/bundled/")[2]: archive.read(name).decode()
            for name in archive.namelist()
            if "/licenses/bundled/" in name
        }
    packages = re.findall(r"^(\S+) \S+=\d", texts["README"], re.M)
    for start in ["lttng-tools", "liblttng-ust1", "babeltrace2", "libglib", "libdw", "node-d3"]:
        assert any(package.startswith(start) for package in packages)
    assert all("copyright" in texts[package].lower() for package in packages)
    assert {"common-licenses/GPL-2", "common-licenses/LGPL-2.1"} <= texts.keys()


@needs_root
@needs_mounts
@pytest.mark.parametrize("user", [0, NO_PASSWD_ENTRY])
def test_on_a_machine_with_only_glibc(tmp_path, folder, venv, user):
    root = tmp_path / "root"
    for name in ["lib", "lib64", "dev", "proc", "sys", "tmp", "home"]:
        (root / name).mkdir(parents=True)
    for name in ["libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6"]:
        shutil.copy(SYSTEM / name, root / "lib")
    shutil.copy(SYSTEM / "ld-linux-x86-64.so.2", root / "lib64")
    shutil.copy(folder / "first", root)
    shutil.copytree(venv, root / "home/venv", symlinks=True)
    (root / "tmp").chmod(0o1777)
    # Root's daemon runs as another user, who cannot get in here.
    os.chown(root / "home", user, user)
    (root / "home").chmod(0o700)
    mounts = "; ".join(f"mount --rbind /{name} {root}/{name}" for name in ["dev", "proc", "sys"])

    def inside(program, *words):
        enter = [*after_mounting(mounts), "chroot", f"--userspec={user}:{user}", "--groups=", root]
        return execute([*enter, f"/home/venv/{program}", *words], env={"LD_LIBRARY_PATH": ""})

    doctor = inside("bin/cuwarden", "doctor")
    assert doctor.returncode == 0 and re.search("ok +LTTng", doctor.stdout), doctor
    files = ["--junit", "/tmp/junit.xml", "--html", "/tmp/page.html"]
    done = inside("bin/cuwarden", "run", "--no-gpu", "--strict", "-o", "/tmp/t", *files, "/first")
    assert done.returncode == 1 and "first.cu:15" in done.stderr, done.stderr
    assert "out-of-bounds" in (root / "tmp/junit.xml").read_text()
    assert "first.cu:23" in inside("bin/cuwarden", "leaks", "/tmp/t").stdout
    assert count_events(root / "tmp/t") > 3
    tools = "libexec/cuwarden/bundled"
    plugins = ["--omit-system-plugin-path", f"--plugin-path=/home/venv/{tools}/babeltrace"]
    assert "cuwarden:alloc" in inside(f"{tools}/babeltrace/babeltrace2", *plugins, "/tmp/t").stdout
    assert inside(f"{tools}/lttng-relayd", "--version").stdout.startswith("2.")


def test_the_job_gains_the_same_variables_as_from_a_build(venv, tmp_path):
    def variables(cuwarden, trace):
        printed = must("env", "-i", cuwarden, "run", "--allow-no-cuda", "-o", trace, "/usr/bin/env")
        return {line.partition("=")[0] for line in printed.splitlines()}

    names = variables(venv / "bin/cuwarden", tmp_path / "a")
    assert "LTTNG_HOME" in names and "LD_LIBRARY_PATH" not in names
    assert names <= variables(CUWARDEN, tmp_path / "b")


def test_a_program_that_links_the_same_libraries(venv, tmp_path):
    program = workload("-Xlinker=--no-as-needed", *(f"-l:{name}" for name in OWN_LIBRARIES))
    assert check(venv, tmp_path, program, "overflow")[1]


def test_a_program_that_opens_the_same_libraries_later(venv, tmp_path):
    code = f"""
import ctypes, driver
block = driver.allocate(64)
driver.released.cuMemsetD8_v2(block, 0, 65)
print([name for name in {[*OWN_LIBRARIES.values()]} if hasattr(ctypes.CDLL(None), name)])
for name, symbol in {OWN_LIBRARIES}.items():
    found = (ctypes.c_char_p * 4)()
    ctypes.CDLL(None).dladdr(ctypes.CDLL(name)[symbol], found)
    print(found[0].decode())
driver.free(block)
"""
    scripts = TESTS / "annotations/scripts"
    output, _ = check(venv, tmp_path, sys.executable, "-Bc", code, cwd=scripts)
    visible, *paths = output.splitlines()
    assert visible == "[]"
    assert [Path(path).resolve() for path in paths] == [
        (SYSTEM / name).resolve() for name in OWN_LIBRARIES
    ]


@needs_mounts
@pytest.mark.parametrize("place", ["cu13/lib/libcupti.so.13", "cuda_cupti/lib/libcupti.so.12"])
def test_it_finds_pips_cupti(venv, place):
    toolkits = {NVCC.resolve().parents[1], *map(Path.resolve, Path("/usr/local").glob("cuda*"))}
    hidden = after_mounting("; ".join(f"mount -t tmpfs tmpfs {path}" for path in toolkits))

    def found():
        report = must(*hidden, venv / "bin/cuwarden", "doctor", env={"LD_LIBRARY_PATH": ""})
        path = re.search("^ok +CUPTI +(.*)", report, re.M)
        return path and Path(path[1]).resolve()

    if found():
        pytest.skip("there is a CUPTI outside the toolkit")
    (packages,) = venv.glob("lib/python3*/site-packages")
    library = packages / "nvidia" / place
    library.parent.mkdir(parents=True)
    try:
        must("cc", "-shared", "-DOLD", TESTS / "cli/fake_cupti.c", "-o", library)
        assert found() == library
    finally:
        shutil.rmtree(packages / "nvidia")


@pytest.mark.parametrize("copied", [[], ["conftest.py", "cuwarden.py"]])
def test_the_plugin_loads_by_itself(venv, tmp_path, copied):
    for name in ["test_buffer.py", *copied]:
        shutil.copy(ROOT / "examples/pytest" / name, tmp_path)
    command = [venv / "bin/python", "-m", "pytest", "--cuwarden", "--cuwarden-flags=--no-gpu"]
    done = execute(command, cwd=tmp_path, env=NOT_INHERITED)
    assert "3 passed, 1 error" in done.stdout and "must not leak" in done.stdout, done


@pytest.mark.skipif(not shutil.which("mypy"), reason="needs mypy")
def test_the_module_is_typed(venv, tmp_path):
    code = "import cuwarden\nwith cuwarden.scope('a', cuwarden.NO_LEAKS): cuwarden.scope(1)"
    done = execute(["mypy", "--python-executable", venv / "bin/python", "-c", code], cwd=tmp_path)
    assert "Argument 1 to" in done.stdout and "Found 1 error" in done.stdout


def test_cmake_finds_it(venv, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(user C)\nfind_package(cuwarden REQUIRED)\n"
    )
    plain = tmp_path / "venv"  # CMake cannot search a path with brackets
    plain.symlink_to(venv)
    must("cmake", "-B", "build", cwd=tmp_path, env={"PATH": f"{plain}/bin:{os.environ['PATH']}"})


@pytest.mark.skipif(bool(GIVEN), reason="nothing was built")
def test_what_pip_builds_from_git_uses_the_systems_packages(folder, wheel, tmp_path):
    (plain,) = (folder / "work/plain").iterdir()
    venv = install(plain, folder / "plain")
    assert not (venv / "libexec/cuwarden/bundled").exists()
    assert check(venv, tmp_path, workload(), "overflow")[1]
