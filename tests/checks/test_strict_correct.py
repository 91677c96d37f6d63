"""Correct programs behave under strict mode as they do without it."""

from pathlib import Path

import pytest
from harness import needs_gpu, run
from scenarios import assert_clean, everywhere, fires, play, program

SOURCE = "correct.cu"
levels = pytest.mark.parametrize("level", ["--strict", "--guard-pages", "--check-each-launch"])


@everywhere
@levels
@pytest.mark.parametrize(
    "name",
    [
        "alignment_and_ranges",
        "managed_hints",
        "pool_counters",
        "pool_block_outlives_reset",
        "plain_block_freed_in_order",
        "calls_during_capture",
        "graph_allocates_where_a_block_was",
        "free_still_waits",
        "stream_held_by_the_host",
        "many_threads",
    ],
)
def test_behaves_as_without(tmp_path, gpu, level, name):
    assert_clean(play(tmp_path, SOURCE, name, "ok", level, gpu=gpu))


@everywhere
def test_threads_with_a_small_quarantine(tmp_path, gpu):
    assert_clean(play(tmp_path, SOURCE, "many_threads", "ok", "--quarantine=64K", gpu=gpu))


@everywhere
def test_every_pool_block_has_red_zones(tmp_path, gpu):
    printed = fires(tmp_path, SOURCE, "pool_churn", "kernel-overflow", gpu=gpu)
    assert "1 byte past the end of a pool block" in printed and "no red zones" not in printed


def test_quarantine_and_zones_give_way_to_the_program(tmp_path):
    environment = {"CUWARDEN_STANDIN_MEMORY": 64 << 20}
    result = play(tmp_path, SOURCE, "all_of_the_memory", "ok", env=environment)
    assert_clean(result)
    assert "1 block had no red zones" in result.stderr


@pytest.mark.parametrize("level, output", [("--strict", ""), ("--guard-pages", "access 3\n" * 2)])
def test_peer_access(tmp_path, level, output):
    result = play(tmp_path, SOURCE, "peer_access", "ok", level, env={"CUWARDEN_STANDIN_DEVICES": 2})
    assert_clean(result)
    assert result.stdout == output


@everywhere
@pytest.mark.parametrize("name", ["shared_with_a_child", "shared_with_a_lenient_child"])
def test_sharing(tmp_path, gpu, name):
    result = play(tmp_path, SOURCE, name, "ok", gpu=gpu)
    assert_clean(result)
    assert result.stdout == "reply\n" and "the importer must run under cuwarden" in result.stderr
    assert result.summary["peak_device_bytes"] == 5000


def test_sharing_leaves_nothing_behind(tmp_path):
    before = set(Path("/dev/shm").glob("cuwarden-ipc-*"))
    assert_clean(play(tmp_path, SOURCE, "shared_with_a_child", "ok"))
    assert set(Path("/dev/shm").glob("cuwarden-ipc-*")) <= before


@everywhere
def test_guarded_block_cannot_be_exported(tmp_path, gpu):
    result = play(tmp_path, SOURCE, "shared_with_a_child", "ok", "--guard-pages", gpu=gpu)
    assert_clean(result)
    assert result.stdout == "refused\n" and "cannot be exported" in result.stderr


@needs_gpu
@pytest.mark.parametrize("level", [[], ["--strict"]])
@pytest.mark.parametrize("name", ["compressed_array", "managed_pool"])
def test_what_the_stand_in_lacks(tmp_path, level, name):
    assert_clean(run(tmp_path, [program(SOURCE), name, "ok"], *level, gpu=True))
