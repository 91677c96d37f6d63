/* What a program's file tells about whether and how cuwarden can watch it. */
#pragma once

#include <stdbool.h>

enum cw_cuda_link {
    CW_LINKS_NO_CUDA, /* it may still load CUDA as it runs, or start a program that does */
    CW_LINKS_STATIC_RUNTIME,
    CW_LINKS_SHARED_RUNTIME,
    CW_LINKS_DRIVER
};

struct cw_executable {
    bool is_elf;
    const char *obstacle; /* why nothing can be preloaded into it, or NULL */
    enum cw_cuda_link link;
    char runtime[32]; /* the shared runtime's name */
    bool has_lines;   /* in the file itself, or named by a debug link */
};

/* False, with errno set, if the file cannot be read. */
bool cw_executable_read(const char *path, struct cw_executable *executable);
