/* Memory that is freed all at once, and the way out of work that cannot go on. */
#pragma once

#include <setjmp.h>

#include "ptx.h"

/* The stated limits. Past one, the answer is CW_PTX_TOO_LARGE. */
enum {
    CW_PTX_MAX_BYTES = 1 << 30, /* of an image, of a module's text, and of an arena */
    CW_PTX_MAX_UNITS = 4096,
    CW_PTX_MAX_STATEMENTS = 500000, /* in a kernel and the functions that it calls */
    CW_PTX_MAX_SITES = 65536,
    CW_PTX_MAX_DEPTH = 64 /* of nested scopes, and of inlined calls */
};

struct cw_escape {
    jmp_buf jump;
    struct cw_ptx_failure *failure;
};

struct cw_arena {
    struct cw_chunk *chunks;
    size_t total;
    struct cw_escape *escape;
};

_Noreturn void cw_fail(struct cw_arena *arena, enum cw_ptx_problem problem, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed. It fails rather than return NULL. */
void *cw_allocate(struct cw_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *cw_copy_text(struct cw_arena *arena, const char *text, size_t length);
void cw_arena_free(struct cw_arena *arena);

/* Room for one more item, in an array that only this function has sized. */
void *cw_grow(struct cw_arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

#define CW_NEW(arena, type) ((type *)cw_allocate(arena, 1, sizeof(type)))
/* Evaluates to the address of a new, zeroed last item. */
#define CW_APPEND(arena, items, count) \
    ((items) = cw_grow(arena, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])
#define CW_COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))

/* A hash table lives in the `arena` of the function that adds to it. */
#define uthash_malloc(size) cw_allocate(arena, 1, size)
#define uthash_free(pointer, size) ((void)(pointer))
#include <uthash.h>
