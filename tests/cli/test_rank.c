#include <glib.h>

#include "cli/launch/rank.h"
#include "tests/unit.h"

#define RANK_IN(...) cw_rank_of((char *[]){__VA_ARGS__, NULL})

static void each_launcher_is_understood(void **state)
{
    (void)state;
    struct cw_rank rank = RANK_IN("OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=8",
                                  "OMPI_COMM_WORLD_LOCAL_SIZE=4", "PMIX_NAMESPACE=prte/a@1");
    assert_int_equal(rank.number, 3);
    assert_int_equal(rank.count, 8);
    assert_int_equal(rank.on_host, 4);
    assert_string_equal(rank.job, "prte-a-1");

    rank = RANK_IN("SLURM_PROCID=5", "SLURM_STEP_NUM_TASKS=16", "SLURM_STEP_TASKS_PER_NODE=8(x2)",
                   "SLURM_JOB_ID=77");
    assert_int_equal(rank.number, 5);
    assert_int_equal(rank.on_host, 8);
    assert_string_equal(rank.job, "77");

    assert_int_equal(RANK_IN("PMI_RANK=1", "PMI_SIZE=2").number, 1);
    assert_int_equal(RANK_IN("PMIX_RANK=9").number, 9);
}

static void the_innermost_launcher_decides(void **state)
{
    (void)state;
    assert_int_equal(
        RANK_IN("SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "RANK=11", "WORLD_SIZE=16").number, 11);
}

static void a_lone_process_has_no_rank(void **state)
{
    (void)state;
    assert_int_equal(RANK_IN("SLURM_PROCID=0", "SLURM_NTASKS=4", "SLURM_JOB_ID=7").number, -1);
    assert_int_equal(
        RANK_IN("PMIX_RANK=0", "OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=1").number, -1);
    assert_int_equal(RANK_IN("RANK=2").number, -1);
    assert_int_equal(RANK_IN("RANK=../x", "WORLD_SIZE=2").number, -1);
    assert_int_equal(RANK_IN("RANK=99999999999", "WORLD_SIZE=2").number, -1);
}

static void assert_file(int number, const char *path, const char *expected)
{
    g_autofree char *file = cw_rank_file(&(struct cw_rank){.number = number}, path);
    assert_string_equal(file, expected);
}

static void ranks_get_files_of_their_own(void **state)
{
    (void)state;
    assert_file(3, "out/report.json", "out/report.rank-3.json");
    assert_file(3, "out.d/log", "out.d/log.rank-3");
    assert_file(0, ".hidden", ".hidden.rank-0");
    assert_file(3, "/dev/null", "/dev/null");
    assert_file(3, "-", "-");
    assert_file(-1, "report.json", "report.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_launcher_is_understood),
        cmocka_unit_test(the_innermost_launcher_decides),
        cmocka_unit_test(a_lone_process_has_no_rank),
        cmocka_unit_test(ranks_get_files_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
