/* Between the preloaded library and the core that it opens at the first CUDA call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/calls.h"

typedef void cw_function(void);

/* Which call a hook was entered for, and where that call would have gone without cuwarden. */
struct cw_binding {
    cw_function *real;
    void *caller;
    enum cw_call call;
    bool per_thread;
    bool looked_up; /* the program got the entry point from dlsym or cuGetProcAddress */
};

/* Only a library that is loaded with the program has thread-local storage at a fixed offset from
 * the thread pointer. The core would have to call the loader for its own, so it keeps what every
 * call needs here. */
struct cw_shim_thread {
    struct cw_binding binding; /* good until the thread enters another hook */
    uint64_t for_core[8];
};

struct cw_shim {
    ptrdiff_t (*thread_offset)(void); /* of every thread's cw_shim_thread */
    /* An entry point that leads through the call's hook to `real`. */
    cw_function *(*wrap)(enum cw_call call, bool per_thread, cw_function *real);
    /* dlsym, with no hook in the way. */
    void *(*lookup)(void *library, const char *symbol);
    /* The path of a library that is installed beside this one. */
    void (*beside)(const char *name, char *path, size_t size);
    /* Whether this process came from a fork with no exec. */
    bool (*is_forked)(void);
};

enum {
    CW_DESCRIPTORS_MAX = 2048
};

struct cw_core {
    cw_function *const *const *hooks; /* for each call, where its hook's address is */
    bool (*owns_descriptor)(int descriptor);
    /* In rising order, at most CW_DESCRIPTORS_MAX. */
    size_t (*list_descriptors)(int *descriptors);
    void (*library_closed)(void);
    /* Before any exit handler. */
    void (*exit_called)(void);
    /* After every destructor. Returns the status to exit with. */
    int (*exited)(int status);
    /* At _exit, which may be inside a signal handler or a vfork. */
    void (*exited_abruptly)(int status);

    uint64_t (*scope_begin)(const char *name, unsigned flags);
    void (*scope_expect)(uint64_t scope, const char *rule);
    int (*scope_end)(uint64_t scope);
    int (*nvtx_attach)(const void *(*export_table)(unsigned id));
    int (*nvtx_attach_extension)(void *module);
    /* PyTorch's cache has handed out memory, or with negative `bytes` taken it back. */
    void (*torch_used)(uint64_t address, int64_t bytes, int device);
    void (*torch_refused)(uint64_t bytes, int device);
    void (*backward_begins)(void);
    void (*backward_ends)(void);
    void (*backward_thread_starts)(void);
    /* With the GIL, just before Python initialises CuPy's module `memory`. */
    void (*cupy_loads)(void);
};

/* The one export of libcuwarden-core.so. Safe to call again, from any thread. */
__attribute__((visibility("default"))) const struct cw_core *
cuwarden_attach(const struct cw_shim *shim);
