"""The heap preload leaves a program's use of the heap as it is."""

import signal

import pytest
from harness import BUILD, ON_STAND_IN, execute
from scenarios import program


@pytest.mark.parametrize("what, status", [("churn", 0), ("limited", 0), ("twice", -signal.SIGABRT)])
def test_same_status_as_alone(what, status):
    command = [program("heap_user.cpp"), what]
    assert execute(command, ON_STAND_IN).returncode == status
    preloaded = {**ON_STAND_IN, "LD_PRELOAD": BUILD / "libcuwarden-heap.so"}
    assert execute(command, preloaded).returncode == status


def test_the_c_librarys_own_blocks_are_not_held_back():
    preloaded = {**ON_STAND_IN, "LD_PRELOAD": BUILD / "libcuwarden-heap.so"}
    assert execute([program("heap_user.cpp"), "held"], preloaded).returncode == 0


def test_a_first_allocation_under_the_lock_of_translations(tmp_path):
    """As in git."""
    calls = 'bindtextdomain("app", "/nowhere"); setlocale(LC_ALL, ""); '
    calls += 'bind_textdomain_codeset("app", "UTF-8"); textdomain("app");'
    source = f"#include <libintl.h>\n#include <locale.h>\nint main(void) {{ {calls} }}"
    assert execute(["cc", "-xc", "-", "-o", tmp_path / "app"], input=source).returncode == 0
    preloaded = {"LD_PRELOAD": BUILD / "libcuwarden-heap.so"}
    assert execute([tmp_path / "app"], preloaded, timeout=20).returncode == 0


def test_a_first_allocation_inside_a_sanitizers_start(tmp_path):
    build = ["cc", "-fsanitize=thread", "-xc", "-", "-o", tmp_path / "app"]
    assert execute(build, input="int main(void) { return 0; }").returncode == 0
    # ThreadSanitizer can fail to lay out its memory where addresses are random.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={BUILD}/libcuwarden-heap.so", tmp_path / "app"]
    assert execute(command).returncode == 0
