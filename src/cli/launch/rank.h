/* Where this run stands in a parallel job, as the launcher's environment tells it. */
#pragma once

struct cw_rank {
    int number;       /* -1 outside a job, or in a job of one */
    unsigned count;   /* 0 if the launcher does not say */
    unsigned on_host; /* ranks on this machine; at least 1 */
    char job[64];     /* the same on every rank, and fit for a file name */
};

struct cw_rank cw_rank_of(char **environment);

/* A file of this rank's own: report.json becomes report.rank-3.json. Outside a job, and for a
 * device or a pipe, the path stays as it is. */
char *cw_rank_file(const struct cw_rank *rank, const char *path);
