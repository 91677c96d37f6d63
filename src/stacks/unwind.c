#include "stacks/unwind.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "process/locks.h"
#include "process/shared_map.h"
#include "stacks/modules.h"
#include "stacks/python.h"

enum {
    KEPT_MAX = 1 << 17,
    /* In words. Frames that lie further apart may be on different stacks. */
    DISTANCE_MAX = (1 << (64 - CW_ADDRESS_BITS)) - 1,
    CACHE_LINE = 64,
    PREFETCHED_LINES = 5
};

/* A search tree, spread over a map. The root's key is made from the depth. Where the stack differs
 * from a node's frames, the next key is made from the word that differs. Nodes are added under the
 * lock of stacks, and are never freed. */
static struct cw_shared_map nodes;
static uint32_t kept;
static _Atomic uint32_t generation;

/* How far a search has come. */
struct trail {
    uint64_t key;
    const struct cw_addresses *parent;
    uint32_t matched; /* of the parent's frames */
};

static uint64_t mix(uint64_t key, uint64_t word)
{
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (key ^ key >> 29) | 1;
}

/* A word is read only when all before it have matched, and so its frame is there. Returns NULL,
 * with the place that the frames belong in, if they are not known. */
__attribute__((no_sanitize("address", "thread"))) static struct cw_addresses *
search(const uint64_t *anchor, struct trail *trail)
{
    for (;;) {
        struct cw_addresses *frames = (struct cw_addresses *)cw_map_get(&nodes, trail->key);
        if (!frames)
            return NULL;
        for (size_t line = 1; line < PREFETCHED_LINES; line++)
            __builtin_prefetch((char *)frames + line * CACHE_LINE);
        if (frames->generation != generation)
            return NULL;
        uint32_t matched = frames->inherited, count = frames->count;
        const uint64_t *word = anchor;
        for (uint32_t i = 0; i < matched; i++)
            word += frames->returns[i].distance;
        while (matched < count &&
               *(word += frames->returns[matched].distance) == frames->returns[matched].address)
            matched++;
        if (matched == count)
            return frames;
        *trail = (struct trail){mix(mix((uint64_t)frames, 0) + matched, *word), frames, matched};
    }
}

/* Returns whether the frames can be told again by their words. Those under a signal handler cannot.
 */
__attribute__((no_sanitize("address", "thread"))) static bool
walk(const uint64_t *anchor, bool to_interpreter, struct cw_addresses *frames)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t address, top;
    uint64_t previous = 0;
    bool plain = true;
    frames->hash = frames->count = 0;
    if (unw_getcontext(&context) || unw_init_local(&cursor, &context))
        return false;
    while (frames->count < CW_FRAMES_MAX && unw_step(&cursor) > 0 &&
           !unw_get_reg(&cursor, UNW_REG_IP, &address) && !unw_get_reg(&cursor, UNW_REG_SP, &top) &&
           address) {
        uint64_t place = (top - (uint64_t)anchor) / sizeof *anchor - 1;
        if (!frames->count && top <= (uint64_t)anchor)
            continue;
        plain = plain && place - previous <= DISTANCE_MAX && anchor[place] == address &&
                !(address >> CW_ADDRESS_BITS);
        frames->returns[frames->count++] = (struct cw_return){address, place - previous};
        previous = place;
        frames->hash = XXH3_64bits_withSeed(&address, sizeof address, frames->hash);
        if (to_interpreter && cw_is_python_module(cw_module_at(address - 1)))
            break;
    }
    return plain && frames->count;
}

static size_t size_of(const struct cw_addresses *frames)
{
    return sizeof *frames + frames->count * sizeof *frames->returns;
}

static bool are_alike(const struct cw_addresses *a, const struct cw_addresses *b)
{
    return a->count == b->count && !memcmp(a->returns, b->returns, a->count * sizeof *a->returns);
}

/* A library that is loaded again usually comes back where it was, and its frames with it. */
static struct cw_addresses *keep(uint64_t key, struct cw_addresses *fresh)
{
    cw_acquire(CW_LOCK_STACKS);
    struct cw_addresses *frames = (struct cw_addresses *)cw_map_get(&nodes, key);
    if (frames && are_alike(frames, fresh)) {
        frames->stack = 0;
        frames->generation = fresh->generation;
    } else if ((!frames || frames->generation != generation) && kept < KEPT_MAX &&
               (frames = malloc(size_of(fresh)))) {
        kept++;
        cw_map_put(&nodes, key, (uint64_t)memcpy(frames, fresh, size_of(fresh)));
    } else {
        frames = fresh;
    }
    cw_release(CW_LOCK_STACKS);
    return frames;
}

static __attribute__((noinline)) struct cw_addresses *
learn(const uint64_t *anchor, bool to_interpreter, struct trail trail, struct cw_addresses *fresh)
{
    int cancel_state; /* in code that is new to it, the unwinder reads and writes a pipe */
    fresh->stack = 0;
    fresh->generation = generation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool plain = walk(anchor, to_interpreter, fresh);
    pthread_setcancelstate(cancel_state, NULL);
    fresh->inherited = 0;
    while (fresh->inherited < trail.matched && fresh->inherited < fresh->count &&
           !memcmp(&fresh->returns[fresh->inherited], &trail.parent->returns[fresh->inherited],
                   sizeof *fresh->returns))
        fresh->inherited++;
    return plain ? keep(trail.key, fresh) : fresh;
}

struct cw_addresses *cw_unwind(const uint64_t *anchor, bool to_interpreter,
                               union cw_frames_buffer *buffer)
{
    /* A thread's control block is at the top of its stack, so threads that run alike share a depth.
     */
    uint64_t depth = (uint64_t)__builtin_thread_pointer() - (uint64_t)anchor;
    struct trail trail = {.key = mix(to_interpreter, depth)};
    struct cw_addresses *frames = search(anchor, &trail);
    return frames ? frames : learn(anchor, to_interpreter, trail, &buffer->frames);
}

void cw_unwind_forget(void)
{
    unw_flush_cache(unw_local_addr_space, 0, 0);
    generation++;
}

void cw_unwind_start(void)
{
    union cw_frames_buffer buffer;
    walk(__builtin_frame_address(0), false, &buffer.frames);
}

bool cw_has_interrupted(const char *library)
{
    unw_context_t context;
    unw_cursor_t cursor;
    unw_word_t address;
    bool interrupted = false;
    if (unw_getcontext(&context) || unw_init_local(&cursor, &context))
        return false;
    for (int depth = 0; depth < CW_FRAMES_MAX && unw_step(&cursor) > 0 &&
                        !unw_get_reg(&cursor, UNW_REG_IP, &address);
         depth++) {
        interrupted |= unw_is_signal_frame(&cursor) > 0;
        const struct cw_module *module = interrupted ? cw_module_at(address) : NULL;
        if (module && !strncmp(basename(module->path), library, strlen(library)))
            return true;
    }
    return false;
}
