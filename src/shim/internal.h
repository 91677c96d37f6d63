/* What the preloaded library's files share. */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>

#include "shim/shim.h"

#define CW_EXPORT __attribute__((visibility("default")))

/* An entry point passes its trampoline's number to cw_route. An exported name has one trampoline
 * for each version of the runtime and each stream form; the numbers after those are given out by
 * cw_wrap. */
enum {
    CW_TRAMPOLINE_PER_THREAD = 1,
    CW_TRAMPOLINE_RUNTIME_13 = 2,
    CW_TRAMPOLINES_PER_CALL = 4,
    CW_EXPORTED_TRAMPOLINES = CW_CALL_COUNT * CW_TRAMPOLINES_PER_CALL,
    CW_SPARE_TRAMPOLINE_BYTES = 16
};
#define CW_SPARE_TRAMPOLINES 1024
extern const char cw_spare_trampolines[];

/* Returns where the entry point is to jump. */
cw_function *cw_route(unsigned trampoline, void *caller);
cw_function *cw_wrap(enum cw_call call, bool per_thread, cw_function *real);
ptrdiff_t cw_shim_thread_offset(void);

/* dlsym's entry point jumps to `next` if that is set, and otherwise returns `result`. */
struct cw_lookup {
    void *next, *result;
};
struct cw_lookup cw_intercept_dlsym(void *handle, const char *name, void *caller);
void *cw_libc_dlsym(void *handle, const char *name);

/* Where the dynamic linker would have bound `caller`'s use of a name without cuwarden, or NULL.
 * `for_all` is set if the answer is the same for every caller. */
void *cw_find_runtime(const char *name, const char *version, void *caller, bool *for_all);
void *cw_find_unversioned(const char *name, void *caller, bool *for_all);
void *cw_find_in_scope_of(void *caller, const char *name, const char *version);
/* For a name that some library must have, even if a tail call hides the caller. */
void *cw_find_anywhere(const char *name, void *caller);
bool cw_is_own(const void *address);
bool cw_is_in_library(const void *address, const char *name_start);

/* NULL until the first CUDA call. */
extern _Atomic(const struct cw_core *) cw_core;
/* NULL, after one line on stderr, if the core cannot be opened. */
const struct cw_core *cw_open_core(void);

/* The definition of a libc function that comes after this library's. */
#define CW_NEXT(name)                                \
    __extension__({                                  \
        static _Atomic(void *) next_;                \
        if (!next_)                                  \
            next_ = cw_libc_dlsym(RTLD_NEXT, #name); \
        (__typeof__(name) *)next_;                   \
    })

void cw_find_descriptor_calls(void);
void cw_find_signal_calls(void);
