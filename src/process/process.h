/* The state of the watched process, from its first CUDA call to its exit. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "model/model.h"
#include "process/locks.h"
#include "process/options.h"
#include "process/thread.h"
#include "shim/shim.h"

struct cw_process {
    const struct cw_shim *shim;
    struct cw_options options;
    atomic_bool watching; /* from a successful cuInit to the exit, and never in a forked child */
    bool forked;          /* from a process that was watched */
    atomic_bool profiled; /* the program is recording the device's activity through CUPTI */
    pid_t pid;
    struct cw_model model; /* under its lock */
};

extern struct cw_process cw_process;

/* Keeps a function out of the stacks that are unwound, each frame of which costs time. */
#define CW_NO_FRAME inline __attribute__((always_inline))

/* Nanoseconds on CLOCK_MONOTONIC. */
uint64_t cw_now(void);
