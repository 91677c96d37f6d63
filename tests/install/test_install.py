"""Installs from a git URL and from the .deb, removes the build tree, and runs the example."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import NVCC, ROOT, execute
from jobs import NO_PASSWD_ENTRY, after_mounting, as_user, can_unshare, count_events
from jobs import needs_root, public_folder, workload
from steps import must

USERS = [pytest.param([], id="self"), pytest.param(as_user(NO_PASSWD_ENTRY), marks=needs_root)]
CONFIGURE = ["cmake", "-G", "Ninja", f"-DCUWARDEN_NVCC={NVCC}", "-DCMAKE_BUILD_TYPE=Debug"]

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["git", "ninja", "help2man", "dpkg-shlibdeps", "man"]))
    or execute(["git", "-C", ROOT, "rev-parse"]).returncode != 0,
    reason="needs a git checkout and the packaging tools",
)


@pytest.fixture(scope="module")
def prefix(folder, repository):
    """An installation that has been moved since, with its sources and build tree gone."""
    clone = folder / "clone"
    must("git", "clone", repository, clone)
    must(*CONFIGURE, "-B", "build", "-DCUWARDEN_BUILD_TESTS=OFF", cwd=clone)
    must("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=clone)
    must("cmake", "--install", "build", "--prefix", folder / "installed", cwd=clone)
    must("cpack", "-B", folder, cwd=clone / "build")
    shutil.rmtree(clone)
    return (folder / "installed").rename(folder / "moved")


@pytest.fixture(scope="module")
def package(folder, prefix):
    (path,) = folder.glob("cuwarden_*.deb")
    return path


def assert_example_works(folder, launcher, cuwarden):
    with public_folder() as scratch:
        script = (
            '"$0" doctor && { "$0" run --no-gpu -o t -- "$1"; echo "status $?"; "$0" leaks t; }'
        )
        done = execute([*launcher, "sh", "-c", script, cuwarden, folder / "first"], cwd=scratch)
        assert "status 1\n" in done.stdout, done.stdout + done.stderr
        assert "out-of-bounds" in done.stderr and "first.cu:15" in done.stderr
        assert "first.cu:23" in done.stdout.partition("status 1")[2]
        assert count_events(scratch / "t") > 3


@pytest.mark.parametrize("user", USERS)
def test_from_a_prefix(folder, prefix, user):
    assert_example_works(folder, user, prefix / "bin/cuwarden")


@pytest.mark.parametrize("user", USERS)
def test_from_the_package(folder, package, user, tmp_path):
    if os.geteuid() != 0 or not can_unshare("--mount"):
        root = folder / "unpacked"
        must("dpkg", "--extract", package, root)
        assert_example_works(folder, user, root / "usr/bin/cuwarden")
        return
    # A real `dpkg --install`, which checks the dependencies, on a private layer over the system.
    script = f"""
        mount -t tmpfs tmpfs {tmp_path}
        for part in /usr /var/lib/dpkg; do
            layer={tmp_path}$part
            mkdir -p $layer/upper $layer/work
            mount -t overlay -o lowerdir=$part,upperdir=$layer/upper,workdir=$layer/work none $part
        done
        dpkg --log=/dev/null --no-triggers --install {package}"""
    assert_example_works(folder, [*after_mounting(script), *user], "/usr/bin/cuwarden")


def test_the_package_names_what_it_needs(package):
    needs = {part.split()[0] for part in must("dpkg-deb", "-f", package, "Depends").split(",")}
    assert needs >= {"lttng-tools", "babeltrace2", "libunwind8", "libc6", "libdw1"}
    assert any(name.startswith("liblttng-ust1") for name in needs)
    assert not any("cuda" in name or "nvidia" in name for name in needs)


def test_the_stand_in_is_not_where_the_loader_looks(prefix):
    assert [path.parent.name for path in prefix.rglob("libcuda.so.1")] == ["cuwarden-standin"]


def test_every_command_has_a_man_page(prefix):
    def man(page):
        return must("man", page, env={"MANPATH": prefix / "share/man", "LC_ALL": "C"})

    commands = re.findall(r"^  (\w+)  ", must(prefix / "bin/cuwarden", "--help"), re.M)
    assert "run" in commands and "EXIT STATUS" in man("cuwarden")
    for command in commands:
        page = man(f"cuwarden-{command}")
        assert f"cuwarden {command}" in page and "--help" in page
    assert "--no-gpu" in man("cuwarden-run") and "--leak-check" in man("cuwarden-ctest")


@pytest.mark.parametrize("way", ["find_package", "FetchContent"])
def test_a_cmake_project_uses_it(tmp_path, prefix, repository, way):
    shutil.copytree(Path(__file__).parent / "project", tmp_path, dirs_exist_ok=True)
    source = f"-DCMAKE_PREFIX_PATH={prefix}" if way == "find_package" else f"-DURL={repository}"
    must(*CONFIGURE, "-B", "build", source, f"-DWORKLOAD={workload()}", cwd=tmp_path)
    must("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=tmp_path)
    done = execute(["ctest", "--test-dir", "build"], cwd=tmp_path)
    assert "1 tests failed out of 3" in done.stdout and "leaks (Failed)" in done.stdout
