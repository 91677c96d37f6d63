/* Stacks in words: their frames, their call site, and the library whose memory they allocate.
 * No two of these functions may run at once on one `struct cw_symbols`. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "model/stack.h"
#include "report/debuginfo/debuginfo.h"
#include "report/json.h"

/* Strings are NULL where unknown. They may hold any bytes: see cw_json_text and cw_print_plain. */
struct cw_frame {
    const char *function, *file, *module;
    uint64_t offset; /* the address in the module's file, for addr2line */
    uint32_t line;   /* 0 if unknown */
    bool script;
    bool device;         /* inside a kernel */
    const char *library; /* whose code this is, or NULL */
};

/* From the innermost frame out, without CUDA's frames and the start-up code. */
struct cw_frames {
    const struct cw_frame *site; /* the first of the user's own, else the first; NULL if none */
    const char *owner;           /* as cw_symbols_owner, but judged with symbols */
    size_t count;
    struct cw_frame frames[];
};

struct cw_symbols_config {
    /* cuwarden_debuginfo (link cw_debuginfo), or cw_debuginfo_load inside a watched program. */
    const struct cw_debuginfo *(*debuginfo)(void);
    const char *owners; /* a file of `library:pattern` lines that go before the defaults, or NULL */
    /* If not 0, a module with no build id that was modified after this counts as rebuilt. */
    time_t recorded_until;
    /* Told why frames lack names or lines, once for each module. May be NULL. */
    void (*note)(void *data, const char *text);
    void *data;
};

struct cw_symbols;

/* NULL, with the cause in `error`, if the owners file is wrong. */
struct cw_symbols *cw_symbols_open(const struct cw_symbols_config *config, char *error,
                                   size_t error_size);
void cw_symbols_close(struct cw_symbols *symbols);

/* Release the result with free(); NULL if memory ran out. Its strings last as long as `symbols`.
 * Addresses are cached by file, so the stacks of many processes may share one `symbols`. */
struct cw_frames *cw_symbols_frames(struct cw_symbols *symbols, const struct cw_stack *stack);

/* The library whose own memory an allocation with this stack is, or NULL for the user's. The
 * innermost frame outside CUDA decides. Reads symbols only for the sake of an owners file, and so
 * misses a library that is linked statically. */
const char *cw_symbols_owner(struct cw_symbols *symbols, const struct cw_stack *stack);

/* A trace has only addresses, and the user's binaries get rebuilt. So `run` looks up their part of
 * every stack, and keeps the names, by build id, for when a binary is gone. */
void cw_symbols_learn(struct cw_symbols *symbols, const struct cw_stack *stack);
json_t *cw_symbols_names(const struct cw_symbols *symbols);
void cw_symbols_recall(struct cw_symbols *symbols, json_t *names);

/* {"function", "file", "line", "module", "offset", "library"}, or null; and an array of them. */
json_t *cw_frame_json(const struct cw_frame *frame);
json_t *cw_frames_json(const struct cw_frames *frames);

/* Opens libcuwarden-symbols.so beside the caller's library; NULL if that fails. Any thread may call
 * it. It takes the loader's lock, so call it once before taking a lock that constructors may want.
 */
const struct cw_debuginfo *cw_debuginfo_load(void);
/* Opens such a library that links libdw. NULL if that fails, or libdw cannot work here. */
void *cw_open_beside(const char *name);
/* With that library. For free(); NULL if it is no C++ symbol. */
char *cw_demangle(const char *symbol);
