/* What the files of libcuwarden-pages.so hook the C library with. */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>

#define CW_PAGES_EXPORT __attribute__((visibility("default")))

#define CW_PAGES_NEXT(name)                  \
    __extension__({                          \
        static _Atomic(void *) next_;        \
        if (!next_)                          \
            next_ = dlsym(RTLD_NEXT, #name); \
        (__typeof__(name) *)next_;           \
    })
