#include "report/launchers.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The innermost first: torchrun and mpirun are often started by Slurm. A batch script has
 * SLURM_PROCID as well, but only a step of srun has SLURM_STEP_NUM_TASKS. */
static const struct cw_launcher launchers[] = {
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

const char *cw_variable(char **environment, const char *name)
{
    for (char **entry = environment; name && entry && *entry; entry++) {
        size_t length = strlen(name);
        if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}

int cw_variable_number(char **environment, const char *name)
{
    const char *text = cw_variable(environment, name);
    if (!text || *text < '0' || *text > '9')
        return -1;
    unsigned long long number = strtoull(text, NULL, 10);
    return number <= INT_MAX ? (int)number : -1;
}

const struct cw_launcher *cw_launcher_of(char **environment)
{
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const struct cw_launcher *launcher = &launchers[i];
        int count = cw_variable_number(environment, launcher->count);
        if (cw_variable_number(environment, launcher->number) >= 0 &&
            (!launcher->count || count >= 0))
            return count == 1 ? NULL : launcher;
    }
    return NULL;
}
