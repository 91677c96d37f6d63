"""`cuwarden run`: its folder, its environment, its options and its exit statuses."""

import os
import shutil
import sys

import pytest
from harness import BUILD, CUDA, CUWARDEN, ROOT, compile_program, execute, run
from jobs import Job, copy_build, count_events, report_of, rules_of, wait_until, workload


def cuwarden_run(folder, *words, **options):
    return execute([CUWARDEN, "run", "--no-gpu", *words], cwd=folder, **options)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_first_example_shows_its_two_mistakes(tmp_path):
    done = run(tmp_path, [compile_program(ROOT / "examples/first.cu")], trace=True)
    assert (done.status, done.rules) == (1, ["leak", "out-of-bounds"])
    assert "first.cu:15" in done.stderr and "stand-in" in done.stderr
    assert done.stdout.startswith("CUDA says: ")
    assert "cudaMemcpy2D" in execute(["babeltrace2", done.trace]).stdout


@pytest.mark.parametrize(
    "steps, status",
    [(["calls=2"], 0), (["overflow"], 1), (["overflow", "exit=7"], 7), (["exit=3"], 3), ([], 125)],
)
def test_exit_status(tmp_path, steps, status):
    assert run(tmp_path, [workload(), *steps]).status == status


def test_a_run_without_cuda_passes_only_if_allowed(tmp_path):
    assert "initialised CUDA" in run(tmp_path, ["true"]).stderr
    assert run(tmp_path, ["true"], "--allow-no-cuda").status == 0


def test_a_program_that_nothing_can_be_preloaded_into_is_named(tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    assert execute(["cc", "-static", "empty.c"], cwd=tmp_path).returncode == 0
    done = run(tmp_path, [tmp_path / "a.out"])
    assert done.status == 125 and "linked with -static" in done.stderr


@pytest.mark.parametrize("separator", [["--"], []])
def test_arguments_reach_the_program_unchanged(tmp_path, separator):
    words = ["--help", "--", "", "a b", "-o", "\udcff", "--"]
    show = [sys.executable, "-c", "import sys; print(ascii(sys.argv[2:]))", "first"]
    done = cuwarden_run(tmp_path, "--no-trace", *separator, *show, *words)
    assert done.stdout == ascii(words) + "\n"


def test_default_folders_count_upwards(tmp_path):
    (tmp_path / "cuwarden-trace-7").mkdir()
    for _ in range(2):
        assert cuwarden_run(tmp_path, workload(), "calls=2").returncode == 0
    assert names_in(tmp_path) == [f"cuwarden-trace-{number}" for number in (7, 8, 9)]


@pytest.mark.parametrize("name", ["new/deeper", "empty", "empty/", "a b:c'd\"e\\f%p\n\udcff"])
def test_any_new_or_empty_folder_will_do(tmp_path, name):
    (tmp_path / "empty").mkdir()
    assert cuwarden_run(tmp_path, "-o", name, workload(), "calls=50").returncode == 0
    assert (tmp_path / name).stat().st_mode & 0o777 == 0o700
    assert count_events(tmp_path / name) > 50


def test_no_trace_leaves_a_folder_only_if_asked(tmp_path):
    done = cuwarden_run(tmp_path, "--no-trace", workload(), "leak")
    assert done.returncode == 1 and "/tmp/cuwarden-" not in done.stderr
    assert names_in(tmp_path) == []
    cuwarden_run(tmp_path, "--no-trace", "-o", "kept", workload(), "leak")
    assert names_in(tmp_path / "kept") == ["journal", "run.json"]
    assert rules_of(report_of(tmp_path / "kept")[1]) == ["leak"]


def test_without_lttng_tools_it_says_so_and_still_checks(tmp_path):
    done = run(tmp_path, [workload(), "overflow"], trace=True, env={"PATH": tmp_path})
    assert (done.status, done.rules) == (1, ["out-of-bounds"])
    assert "install lttng-tools" in done.stderr
    assert run(tmp_path, [workload(), "calls=2"], trace=True, env={"PATH": tmp_path}).status == 0


def test_a_run_in_progress_can_be_read(tmp_path):
    with Job(tmp_path, [workload(), "overflow", "leak", "wait"]) as job:
        job.ready()
        status, report = report_of(job.trace)
        assert (status, rules_of(report), report["complete"]) == (1, ["out-of-bounds"], False)
        wait_until(lambda: execute(["babeltrace2", job.trace]).stdout.count("cudaMalloc") >= 2)


@pytest.mark.parametrize("tags", ["--disable-new-dtags", "--enable-new-dtags"])
def test_no_gpu_wins_over_a_path_to_the_real_runtime(tmp_path, tags):
    program = workload("-Xlinker", f"{tags},-rpath,{CUDA}/lib64")
    assert run(tmp_path, [program, "overflow"]).rules == ["out-of-bounds"]


def test_the_stand_in_is_never_chosen_silently(tmp_path):
    done = run(tmp_path, ["env"], gpu=True)
    assert "libcuwarden.so" in done.stdout and "cuwarden-standin" not in done.stdout


def test_the_users_own_settings_are_kept(tmp_path):
    own = {
        "LD_PRELOAD": "libm.so.6",
        "CUWARDEN_OPTIONS": "severity=leak=off",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    done = run(tmp_path, ["sh", "-c", 'env; "$0" leak', workload()], env=own)
    assert (done.status, done.rules) == (0, [])
    assert f"LD_PRELOAD={BUILD}/libcuwarden.so:libm.so.6:" in done.stdout
    assert "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0\n" in done.stdout


@pytest.mark.parametrize(
    "flags, options, heap",
    [
        ([], "", False),
        (["--strict"], "", True),
        (["--guard-pages"], "", True),
        ([], "strict=1", True),
    ],
)
def test_the_heap_is_watched_only_for_the_strict_checks(tmp_path, flags, options, heap):
    done = run(tmp_path, ["env"], *flags, env={"CUWARDEN_OPTIONS": options})
    assert (f"libcuwarden.so:{BUILD}/libcuwarden-heap.so" in done.stdout) == heap


def test_a_program_built_with_address_sanitizer_runs(tmp_path):
    program = workload("-Xcompiler", "-fsanitize=address")
    done = run(
        tmp_path, ["setarch", "-R", program, "overflow"], env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert (done.stdout, done.rules) == ("done\n", ["out-of-bounds"])


def test_the_log_file_is_one_for_each_process(tmp_path):
    script = 'cd /; "$0" overflow; "$0" leak'
    flags = ["--no-trace", "--log-file", "log.%p"]
    done = cuwarden_run(tmp_path, *flags, "sh", "-c", script, workload())
    logs = sorted((tmp_path / name).read_text() for name in names_in(tmp_path))
    assert len(logs) == 2 and "leak" in logs[0] and "out-of-bounds" in logs[1]
    assert done.returncode == 1 and "cuwarden explain" not in done.stderr


def test_quiet_prints_nothing(tmp_path):
    done = run(tmp_path, [workload(), "overflow"], "--quiet")
    assert (done.status, done.stderr) == (1, "")


def test_halt_on_error_stops_at_the_first_error(tmp_path):
    done = run(tmp_path, [workload(), "overflow", "leak"], "--halt-on-error")
    assert (done.status, done.stdout, done.rules) == (133, "", ["out-of-bounds"])


def test_it_works_from_a_folder_that_ld_preload_cannot_name(tmp_path):
    cuwarden, program = copy_build(tmp_path / "my tools: new")
    (tmp_path / "link").symlink_to(cuwarden)
    script = ["sh", "-c", 'readlink -f "${LD_PRELOAD%%:*}"; dirname "${LD_PRELOAD%%:*}"; "$0" leak']
    with Job(tmp_path, [*script, program], cuwarden=tmp_path / "link") as job:
        assert job.finish() == 1
        library, link, _ = job.stdout.splitlines()
        os.unlink(link)
        assert library == str(cuwarden.parent / "libcuwarden.so")
        assert rules_of(job.report) == ["leak"] and count_events(job.trace) > 0


def test_a_missing_library_is_named(tmp_path):
    cuwarden, program = copy_build(tmp_path / "copy")
    shutil.rmtree(cuwarden.parent / "cuwarden-standin")
    done = execute([cuwarden, "run", "--no-gpu", program], cwd=tmp_path)
    assert done.returncode == 125 and "libcuda.so.1" in done.stderr
