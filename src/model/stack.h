/* A call stack as the running program knows it: addresses, and no symbols yet. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct cw_module {
    uint32_t id;          /* from 1, within its process */
    uint64_t bias;        /* run-time address minus the address in the file */
    const char *path;     /* absolute */
    const char *build_id; /* hexadecimal; empty if the file has none */
    const char *loaded;   /* leads to the running file even once that is replaced; may be NULL */
};

struct cw_native_frame {
    const struct cw_module *module; /* NULL for code made at run time */
    uint64_t address;               /* a return address: the call is just before it */
};

/* A frame of an interpreted language, which knows its own names. */
struct cw_script_frame {
    const char *function, *file;
    uint32_t line;
};

/* All lists start at the innermost frame. cuwarden's own frames are already left out. */
struct cw_stack {
    size_t native_count, script_count;
    const struct cw_native_frame *native;
    const struct cw_script_frame *script;
    /* Inside a kernel, before those of its launch. Their functions may be mangled. */
    size_t device_count;
    const struct cw_script_frame *device;
};
