"""Ranks under a real mpirun, on a shared folder and through a real relay."""

import json
import shutil

import pytest
from harness import CUWARDEN, TESTS, compile_program, execute, run
from jobs import Job, Relay, count_events, free_ports, processes_naming, report_of, rules_of
from jobs import workload

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
RUN = [CUWARDEN, "run", "--no-gpu", "--fail-on", "never"]


def mpirun(folder, ranks, *command):
    local = ["--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--host", "localhost"]
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", *local, "-n", ranks]
    done = execute([*launch, *command], cwd=folder, timeout=600)
    assert done.returncode == 0, done.stderr
    assert not processes_naming(str(folder))
    return done


def mpi_program():
    includes = execute(["mpicc", "--showme:incdirs"]).stdout.split()
    libraries = execute(["mpicc", "--showme:libdirs"]).stdout.split()
    flags = [f"-I{path}" for path in includes] + [f"-L{path}" for path in libraries]
    return compile_program(TESTS / "cluster/ranks.c", *flags, "-lmpi")


def assert_merged(trace, ranks, outlier):
    """Every rank overflows, and one leaks."""
    status, report = report_of(trace)
    assert (status, rules_of(report)) == (1, ["leak", "out-of-bounds"])
    assert report["complete"] is True
    by_rule = {finding["rule"]: finding for finding in report["findings"]}
    assert by_rule["out-of-bounds"]["ranks"] == list(range(ranks))
    assert by_rule["leak"]["ranks"] == [outlier]


@needs_mpi
def test_an_mpi_program_runs_and_its_ranks_do_not_collide(tmp_path):
    done = mpirun(tmp_path, 4, *RUN, "--json", "report.json", "--", mpi_program())
    assert done.stdout == "sum 6\n"
    (trace,) = tmp_path.glob("cuwarden-trace-*")
    assert sorted(path.name for path in trace.iterdir()) == [f"rank-{n}" for n in range(4)]
    own = [json.loads((tmp_path / f"report.rank-{n}.json").read_text()) for n in range(4)]
    assert [len(report["findings"]) for report in own] == [1, 1, 2, 1]
    assert_merged(trace, 4, outlier=2)


@needs_mpi
def test_sixty_four_ranks(tmp_path):
    script = '"$0" overflow $([ "$OMPI_COMM_WORLD_RANK" = 41 ] && echo leak)'
    mpirun(tmp_path, 64, *RUN, "-o", tmp_path / "job", "--", "sh", "-c", script, workload())
    assert len(list(tmp_path.glob("job/rank-*/ctf/ust/pid/*/metadata"))) == 64
    assert_merged(tmp_path / "job", 64, outlier=41)


@needs_mpi
def test_ranks_stream_to_a_relay(tmp_path):
    (tmp_path / "nodes").mkdir()
    with Relay(tmp_path) as relay:
        mpirun(tmp_path / "nodes", 4, *RUN, "-o", "job", "--relay", relay.address, mpi_program())
        assert len(list(relay.output.glob("*/job/rank-?/ust/pid/*/metadata"))) == 4
        assert not list(tmp_path.glob("nodes/**/metadata"))
        assert_merged(relay.output, 4, outlier=2)
        assert_merged(tmp_path / "nodes/job", 4, outlier=2)


def test_a_relay_gets_every_event(tmp_path):
    command = [workload(), "calls=300000"]
    with Relay(tmp_path) as relay, Job(tmp_path, command, "--relay", relay.address) as job:
        assert job.finish() == 0
        assert count_events(relay.output) > 300000


def test_with_the_relay_down_the_trace_stays_local(tmp_path):
    control, data = free_ports(2)
    with Job(tmp_path, [workload(), "calls=50"], "--relay", f"127.0.0.1:{control}:{data}") as job:
        assert job.finish() == 0
        assert "cannot reach the relay" in job.stderr and count_events(job.trace) > 50


@pytest.mark.parametrize(
    "variables, rank",
    [
        ({"FLUX_TASK_RANK": 3, "FLUX_JOB_SIZE": 4}, 3),
        ({"PALS_RANKID": 2}, 2),
        ({"SLURM_PROCID": 0}, None),
    ],
)
def test_a_process_has_the_rank_that_its_launcher_gave(tmp_path, variables, rank):
    settings = [f"{name}={value}" for name, value in variables.items()]
    [process] = run(tmp_path, ["env", *settings, workload(), "calls=2"]).report["processes"]
    assert process["rank"] == rank


def test_the_tasks_of_srun_share_a_folder_and_a_rerun_overwrites_nothing(tmp_path):
    def srun(*flags):
        step = {"SLURM_JOB_ID": 812, "SLURM_STEP_NUM_TASKS": 2}
        command = [*RUN, *flags, workload(), "calls=2"]
        tasks = [execute(command, {**step, "SLURM_PROCID": n}, cwd=tmp_path) for n in range(2)]
        return [task.returncode for task in tasks]

    assert srun() == srun() == [0, 0]
    assert srun("-o", "cuwarden-trace-812-1") == [125, 125]
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*")) == [
        f"cuwarden-trace-812-{step}/rank-{rank}" for step in (1, 2) for rank in (0, 1)
    ]
