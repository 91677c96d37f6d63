#include "cli/launch/rank.h"

#include <glib.h>
#include <string.h>

struct launcher {
    const char *number, *count, *on_host, *job;
};

/* The innermost first: torchrun and mpirun are often started by Slurm. A batch script has
 * SLURM_PROCID as well, but only a step of srun has SLURM_STEP_NUM_TASKS. */
static const struct launcher launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "PMIX_NAMESPACE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", NULL},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", NULL},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, "FLUX_JOB_ID"},
    {"PALS_RANKID", NULL, "PALS_LOCAL_SIZE", "PALS_APID"},
    {"PMIX_RANK", NULL, NULL, "PMIX_NAMESPACE"},
};

static const char *text_of(char **environment, const char *name)
{
    return name ? g_environ_getenv(environment, name) : NULL;
}

/* The number that a value starts with, as in Slurm's `4(x2)`, or -1. */
static int number_of(char **environment, const char *name)
{
    const char *text = text_of(environment, name);
    if (!text || !g_ascii_isdigit(*text))
        return -1;
    guint64 number = g_ascii_strtoull(text, NULL, 10);
    return number <= G_MAXINT ? (int)number : -1;
}

static void name_job(struct cw_rank *rank, char **environment, const struct launcher *launcher)
{
    const char *scheduled = text_of(environment, "SLURM_JOB_ID");
    const char *launched = text_of(environment, launcher->job);
    g_strlcpy(rank->job, scheduled ? scheduled : launched ? launched : "ranks", sizeof rank->job);
    g_strcanon(rank->job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
}

struct cw_rank cw_rank_of(char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        int number = number_of(environment, launcher->number);
        int count = number_of(environment, launcher->count);
        if (number < 0 || (launcher->count && count < 0))
            continue;
        if (count == 1)
            break;
        int on_host = number_of(environment, launcher->on_host);
        struct cw_rank rank = {.number = number,
                               .count = (unsigned)MAX(count, 0),
                               .on_host = (unsigned)MAX(on_host, 1)};
        name_job(&rank, environment, launcher);
        return rank;
    }
    return (struct cw_rank){.number = -1, .on_host = 1};
}

char *cw_rank_file(const struct cw_rank *rank, const char *path)
{
    if (rank->number < 0 || strcmp(path, "-") == 0 || g_str_has_prefix(path, "/dev/std") ||
        (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)))
        return g_strdup(path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    const char *extension = dot && dot != name ? dot : name + strlen(name);
    return g_strdup_printf("%.*s.rank-%d%s", (int)(extension - path), path, rank->number,
                           extension);
}
