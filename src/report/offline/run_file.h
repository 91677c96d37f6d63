/* run.json: what only the `run` command knows of a run. */
#pragma once

#include "report/offline/files.h"

#define CW_RUN_FILE "run.json"

enum cw_run_state {
    CW_RUN_RUNNING, /* or cuwarden itself was killed */
    CW_RUN_EXITED,
    CW_RUN_SIGNALLED
};

/* Lists end with NULL; any pointer may be NULL. */
struct cw_run_file {
    char *const *command;
    enum cw_run_state state;
    int program; /* its process id, or 0 before it has started */
    int code;    /* the exit status, or the signal's number */
    bool standin, traced, allow_no_cuda;
    const char *level, *relay;
    int rank, ranks;   /* -1 and 0 if unknown */
    char *const *gaps; /* a sentence for each thing that is missing from the checks or the trace */
    const json_t *failed_budgets; /* a sentence for each, once the run is judged */
};

/* Replaces the folder's run.json, and leaves the old one if the disk is full. While the state is
 * CW_RUN_RUNNING it also prepares the folder for journals: call it before the program starts. */
bool cw_run_file_write(const char *folder, const struct cw_run_file *run, GError **error);

/* An element of the report's "runs", with "gaps": {"path", "command", "state": "running" | "exited"
 * | "signalled" | "ended" (unseen, since cuwarden was killed), "exit_status", "signal", "standin",
 * "traced", "level", "host", "rank", ...}. */
json_t *cw_run_file_read(const char *folder, GError **error);
