#include "arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct cw_chunk {
    struct cw_chunk *next;
    size_t used, size;
    alignas(16) char bytes[];
};

/* Under AddressSanitizer each object is a chunk, so that its end is guarded. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
enum {
    CHUNK_BYTES = 0
};
#else
enum {
    CHUNK_BYTES = 32 << 10
};
#endif

void cw_fail(struct cw_arena *arena, enum cw_ptx_problem problem, const char *format, ...)
{
    struct cw_ptx_failure *failure = arena->escape->failure;
    va_list arguments;
    va_start(arguments, format);
    failure->problem = problem;
    vsnprintf(failure->detail, sizeof failure->detail, format, arguments);
    va_end(arguments);
    longjmp(arena->escape->jump, 1);
}

void *cw_allocate(struct cw_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > CW_PTX_MAX_BYTES ||
        arena->total + bytes > CW_PTX_MAX_BYTES)
        cw_fail(arena, CW_PTX_TOO_LARGE, "it takes more than %d MiB", CW_PTX_MAX_BYTES >> 20);
    bytes = (bytes + 7) & ~(size_t)7;
    arena->total += bytes;
    struct cw_chunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < bytes) {
        size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        if (!(chunk = calloc(1, sizeof *chunk + room)))
            cw_fail(arena, CW_PTX_TOO_LARGE, "out of memory");
        chunk->size = room;
        chunk->next = arena->chunks;
        arena->chunks = chunk;
    }
    chunk->used += bytes;
    return chunk->bytes + chunk->used - bytes;
}

char *cw_copy_text(struct cw_arena *arena, const char *text, size_t length)
{
    return memcpy(cw_allocate(arena, length + 1, 1), text, length);
}

void *cw_grow(struct cw_arena *arena, void *items, size_t count, size_t size)
{
    if (!items)
        return cw_allocate(arena, 4, size);
    if (count < 4 || (count & (count - 1)))
        return items;
    return memcpy(cw_allocate(arena, 2 * count, size), items, count * size);
}

void cw_arena_free(struct cw_arena *arena)
{
    for (struct cw_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
}
