/* What the files of libcuwarden-pages.so hook the C library with. */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>

#define CW_PAGES_EXPORT __attribute__((visibility("default")))

/* Defines next_NAME(), which gives the function behind the hook. It is looked up at the start,
 * since that takes the loader's lock: a signal handler cannot, nor a thread that a constructor is
 * waiting for. */
#define CW_PAGES_FIND_NEXT(name)                               \
    static __typeof__(name) *next_##name(void)                 \
    {                                                          \
        static _Atomic(void *) next;                           \
        if (!next)                                             \
            next = dlsym(RTLD_NEXT, #name);                    \
        return (__typeof__(name) *)next;                       \
    }                                                          \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        next_##name();                                         \
    }
