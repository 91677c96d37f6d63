/* What starts parallel jobs, and the variables in which each tells a process its place. */
#pragma once

/* The names of variables; all but `number` may be NULL. */
struct cw_launcher {
    const char *number, *count, *on_host, *job;
};

/* NULL outside a job, and in a job of one. */
const struct cw_launcher *cw_launcher_of(char **environment);

/* NULL if it is not set. The environment and the name may be NULL. */
const char *cw_variable(char **environment, const char *name);
/* The number that its value starts with, as in Slurm's `4(x2)`, or -1. */
int cw_variable_number(char **environment, const char *name);
