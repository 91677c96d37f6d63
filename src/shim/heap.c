/* libcuwarden-heap.so: malloc and its kin, and munmap. C++'s new and delete come through these. */
#include "shim/heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/heap_quarantine.h"
#include "shim/heap_queries.h"

#define EXPORT __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

#define NEXT_FUNCTIONS(X) \
    X(free)               \
    X(calloc)             \
    X(realloc)            \
    X(posix_memalign)     \
    X(aligned_alloc)      \
    X(memalign)           \
    X(valloc)             \
    X(pvalloc)            \
    X(malloc_usable_size) \
    X(munmap)             \
    X(malloc)

static struct {
#define FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    NEXT_FUNCTIONS(FUNCTION)
#undef FUNCTION
} next;

static enum {
    UNSTARTED,
    STARTING,
    FOLLOWING,
    ASIDE /* another allocator may hand out and take back blocks unseen */
} mode;

static struct cw_segment libc; /* its code, if the mode is FOLLOWING */

/* Python and its frameworks make millions of small objects, and following those costs a tenth of
 * the program's time. They are seldom a copy's buffer, and have caches of their own anyway. */
enum {
    SMALLEST_UNDER_PYTHON = 1024
};
static size_t smallest_followed; /* 0 unless the mode is FOLLOWING */
/* Not by dlsym: wording its failure takes a lock that the first caller of malloc may hold. */
__attribute__((weak, visibility("default"))) int Py_IsInitialized(void);

/* For what the loader allocates while it looks up the real functions. */
static _Alignas(16) char early[8192];
static size_t early_used;

/* This library's own, wherever the name leads. */
void *cw_own_malloc(size_t bytes)
    __attribute__((alias("malloc"), malloc, alloc_size(1), nothrow, leaf));

static void *allocate_early(size_t bytes)
{
    size_t start = early_used;
    if (bytes >= sizeof early - start)
        return NULL;
    early_used += (bytes | 15) + 1;
    return early + start;
}

static bool is_early(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)early < sizeof early;
}

/* The first allocation comes before a second thread can: creating one allocates. */
static void start(void)
{
    int saved_errno = errno;
    mode = STARTING;
#define FUNCTION(name) next.name = dlsym(RTLD_NEXT, #name);
    NEXT_FUNCTIONS(FUNCTION)
#undef FUNCTION
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    bool alone = first == (void *)cw_own_malloc || cw_heap_is_stub(first);
    cw_heap_other_malloc = alone ? (void *)next.malloc : first;
    if (cw_heap_is_in_libc(cw_heap_other_malloc))
        cw_heap_other_malloc = NULL;
    /* A sanitizer's malloc gets here before its dl_iterate_phdr works. */
    if (!cw_heap_other_malloc)
        libc = cw_heap_segment_of((void *)next.malloc);
    smallest_followed = Py_IsInitialized && !cw_heap_other_malloc ? SMALLEST_UNDER_PYTHON : 0;
    mode = cw_heap_other_malloc ? ASIDE : FOLLOWING;
    errno = saved_errno;
}

static inline bool is_ready(void)
{
    if (__builtin_expect(mode == UNSTARTED, 0))
        start();
    return mode != STARTING;
}

static inline void *note(void *pointer, size_t bytes, void *caller)
{
    if (bytes >= smallest_followed && pointer && mode == FOLLOWING)
        cw_shadow_put(&(struct cw_shadow_block){(uint64_t)pointer, bytes, 0, caller, NULL});
    return pointer;
}

/* glibc keeps a block's size in the word before it, which is far cheaper to read than the shadow.
 */
static inline bool is_too_small(const void *pointer)
{
    return smallest_followed && ((const size_t *)pointer)[-1] < smallest_followed;
}

static inline bool find(void *pointer, struct cw_shadow_block *block)
{
    return mode == FOLLOWING && !is_too_small(pointer) && cw_shadow_at((uint64_t)pointer, block);
}

static bool made_room(void)
{
    return mode == FOLLOWING && cw_heap_release_all(next.free);
}

static inline void *allocate(size_t bytes, void *caller)
{
    void *pointer = next.malloc(bytes);
    if (!pointer && made_room())
        pointer = next.malloc(bytes);
    return note(pointer, bytes, caller);
}

static __attribute__((noinline)) void *allocate_any(size_t bytes, void *caller)
{
    if (!is_ready())
        return allocate_early(bytes);
    return mode == ASIDE ? next.malloc(bytes) : allocate(bytes, caller);
}

/* Here and in `free`, a block that is not followed takes only a few instructions more. */
EXPORT void *malloc(size_t bytes)
{
    void *pointer = bytes < smallest_followed ? next.malloc(bytes) : NULL;
    return pointer ? pointer : allocate_any(bytes, CALLER);
}

EXPORT void *calloc(size_t count, size_t size)
{
    if (!is_ready())
        return allocate_early(count * size);
    if (mode == ASIDE)
        return next.calloc(count, size);
    void *pointer = next.calloc(count, size);
    if (!pointer && made_room())
        pointer = next.calloc(count, size);
    return note(pointer, count * size, CALLER);
}

static inline void release(struct cw_shadow_block *block, void *caller)
{
    if (block->flags & CW_SHADOW_FREED) {
        /* The allocator is to see the second free, and to answer it as it would have. */
        cw_shadow_remove(block);
        next.free((void *)block->address);
        next.free((void *)block->address);
        return;
    }
    if (block->flags & CW_SHADOW_WATCHED)
        cw_heap_tell(block->address, block->bytes, false);
    block->freer = caller;
    cw_heap_hold(block, next.free);
}

/* The program never sees a block that the C library both makes and frees. Holding one back would
 * only have the next start with a cold cache. */
static bool is_scratch(const struct cw_shadow_block *block, const void *freer)
{
    return !block->flags && (uintptr_t)block->allocator - libc.first < libc.bytes &&
           (uintptr_t)freer - libc.first < libc.bytes;
}

static __attribute__((noinline)) void free_any(void *pointer, void *caller)
{
    struct cw_shadow_block block;
    if (!is_ready())
        return;
    bool is_followed = find(pointer, &block);
    if (is_followed && !is_scratch(&block, caller)) {
        release(&block, caller);
        return;
    }
    if (is_followed)
        cw_shadow_remove(&block);
    next.free(pointer);
}

EXPORT void free(void *pointer)
{
    if (!pointer || is_early(pointer))
        return;
    if (is_too_small(pointer))
        next.free(pointer);
    else
        free_any(pointer, CALLER);
}

static void *move(const void *from, size_t old_bytes, size_t bytes, void *caller)
{
    void *pointer = is_ready() ? allocate(bytes, caller) : allocate_early(bytes);
    return pointer ? memmove(pointer, from, old_bytes < bytes ? old_bytes : bytes) : NULL;
}

static void *resize(struct cw_shadow_block *block, size_t bytes, void *caller)
{
    enum {
        MOVED_BELOW = 128 << 10 /* glibc remaps larger ones, and copies nothing */
    };
    void *old = (void *)block->address;
    /* A block that grows by half is moved here, so that the old one can be held back. */
    if (block->bytes < MOVED_BELOW && bytes > block->bytes + block->bytes / 2 && !block->flags) {
        void *pointer = move(old, next.malloc_usable_size(old), bytes, caller);
        if (pointer)
            release(block, caller);
        return pointer;
    }
    cw_shadow_remove(block);
    void *pointer = next.realloc(old, bytes);
    if (!pointer && bytes && made_room())
        pointer = next.realloc(old, bytes);
    if (!pointer && bytes)
        cw_shadow_put(block);
    else if (block->flags & CW_SHADOW_WATCHED && pointer != old)
        cw_heap_tell(block->address, block->bytes, false);
    return note(pointer, bytes, caller);
}

EXPORT void *realloc(void *old, size_t bytes)
{
    struct cw_shadow_block block;
    if (is_early(old))
        return move(old, sizeof early - (size_t)((char *)old - early), bytes, CALLER);
    if (!is_ready())
        return allocate_early(bytes);
    if (old && find(old, &block))
        return resize(&block, bytes, CALLER);
    return note(next.realloc(old, bytes), bytes, CALLER);
}

EXPORT int posix_memalign(void **out, size_t alignment, size_t bytes)
{
    int error = is_ready() ? next.posix_memalign(out, alignment, bytes) : ENOMEM;
    if (error == ENOMEM && made_room())
        error = next.posix_memalign(out, alignment, bytes);
    if (!error)
        note(*out, bytes, CALLER);
    return error;
}

static void *align(void *(*function)(size_t, size_t), size_t alignment, size_t bytes, void *caller)
{
    void *pointer = function(alignment, bytes);
    if (!pointer && made_room())
        pointer = function(alignment, bytes);
    return note(pointer, bytes, caller);
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    return is_ready() ? align(next.aligned_alloc, alignment, bytes, CALLER) : NULL;
}

EXPORT void *memalign(size_t alignment, size_t bytes)
{
    return is_ready() ? align(next.memalign, alignment, bytes, CALLER) : NULL;
}

EXPORT void *valloc(size_t bytes)
{
    return is_ready() ? note(next.valloc(bytes), bytes, CALLER) : NULL;
}

EXPORT void *pvalloc(size_t bytes)
{
    void *pointer = is_ready() ? next.pvalloc(bytes) : NULL;
    return pointer ? note(pointer, next.malloc_usable_size(pointer), CALLER) : NULL;
}

/* A program that asks may use all of the answer. */
EXPORT size_t malloc_usable_size(void *pointer)
{
    struct cw_shadow_block block;
    size_t bytes = is_ready() && !is_early(pointer) ? next.malloc_usable_size(pointer) : 0;
    if (mode == FOLLOWING && cw_shadow_at((uint64_t)pointer, &block) && bytes > block.bytes &&
        !(block.flags & CW_SHADOW_FREED)) {
        cw_shadow_remove(&block);
        block.bytes = bytes;
        cw_shadow_put(&block);
    }
    return bytes;
}

EXPORT int munmap(void *address, size_t bytes)
{
    cw_heap_unmapping((uint64_t)address, bytes, CALLER);
    /* An allocator that is just starting may unmap, and must not be asked for memory then. */
    return next.munmap ? next.munmap(address, bytes) : (int)syscall(SYS_munmap, address, bytes);
}

const struct cw_heap *cuwarden_heap(void)
{
    is_ready();
    return cw_heap_queries();
}
