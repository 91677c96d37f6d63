#include "cli/launch/rank.h"

#include <glib.h>
#include <string.h>

#include "report/launchers.h"

static void name_job(struct cw_rank *rank, char **environment, const struct cw_launcher *launcher)
{
    const char *scheduled = cw_variable(environment, "SLURM_JOB_ID");
    const char *launched = cw_variable(environment, launcher->job);
    g_strlcpy(rank->job, scheduled ? scheduled : launched ? launched : "ranks", sizeof rank->job);
    g_strcanon(rank->job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._", '-');
}

struct cw_rank cw_rank_of(char **environment)
{
    const struct cw_launcher *launcher = cw_launcher_of(environment);
    if (!launcher)
        return (struct cw_rank){.number = -1, .on_host = 1};
    int count = cw_variable_number(environment, launcher->count);
    int on_host = cw_variable_number(environment, launcher->on_host);
    struct cw_rank rank = {.number = cw_variable_number(environment, launcher->number),
                           .count = (unsigned)MAX(count, 0),
                           .on_host = (unsigned)MAX(on_host, 1)};
    name_job(&rank, environment, launcher);
    return rank;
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
