#include "stacks/unwind.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "process/locks.h"
#include "stacks/modules.h"
#include "stacks/python.h"

enum {
    SLOTS = 1 << 18,
    KEPT_MAX = SLOTS / 2,
    SPAN_MAX = 1 << 20 /* words; frames that lie further apart are on different stacks */
};

/* A search tree, spread over a hash table. The root's key is made from the depth. Where the stack
 * differs from a node's frames, the next key is made from the word that differs. Slots are filled
 * under the lock of stacks, are never emptied, and are read with no lock. */
static struct slot {
    _Atomic uint64_t key;
    _Atomic(struct cw_addresses *) frames;
} slots[SLOTS];
static uint32_t kept;
static _Atomic uint32_t generation;

static uint64_t mix(uint64_t key, uint64_t word)
{
    key = (key ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (key ^ key >> 29) | 1;
}

static struct slot *slot_for(uint64_t key)
{
    size_t index = key >> 46;
    while (slots[index].key && slots[index].key != key)
        index = (index + 1) % SLOTS;
    return &slots[index];
}

/* A word is read only when all before it have matched, and so its frame is there. Returns NULL,
 * with the key that the frames belong under, if they are not known. */
__attribute__((no_sanitize("address", "thread"))) static struct cw_addresses *
search(const uint64_t *anchor, uint64_t *key)
{
    for (uint32_t matched = 0;;) {
        const struct slot *slot = slot_for(*key);
        struct cw_addresses *frames = slot->key == *key ? slot->frames : NULL;
        if (!frames || frames->generation != generation)
            return NULL;
        while (matched < frames->count &&
               anchor[frames->returns[matched].place] == frames->returns[matched].address)
            matched++;
        if (matched == frames->count)
            return frames;
        *key = mix(*key + matched, anchor[frames->returns[matched].place]);
        matched = 0;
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
        plain = plain && place < SPAN_MAX && anchor[place] == address;
        frames->returns[frames->count++] = (struct cw_return){address, place};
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
    struct slot *slot = slot_for(key);
    struct cw_addresses *frames = slot->frames;
    if (frames && are_alike(frames, fresh)) {
        frames->stack = 0;
        frames->generation = fresh->generation;
    } else if ((!frames || frames->generation != generation) && kept < KEPT_MAX &&
               (frames = malloc(size_of(fresh)))) {
        kept++;
        slot->frames = memcpy(frames, fresh, size_of(fresh));
        slot->key = key;
    } else {
        frames = fresh;
    }
    cw_release(CW_LOCK_STACKS);
    return frames;
}

static __attribute__((noinline)) struct cw_addresses *
learn(const uint64_t *anchor, bool to_interpreter, uint64_t key, struct cw_addresses *fresh)
{
    int cancel_state; /* in code that is new to it, the unwinder reads and writes a pipe */
    fresh->stack = 0;
    fresh->generation = generation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool plain = walk(anchor, to_interpreter, fresh);
    pthread_setcancelstate(cancel_state, NULL);
    return plain ? keep(key, fresh) : fresh;
}

struct cw_addresses *cw_unwind(const uint64_t *anchor, bool to_interpreter,
                               union cw_frames_buffer *buffer)
{
    /* A thread's control block is at the top of its stack, so threads that run alike share a depth.
     */
    uint64_t key = mix(to_interpreter, (uint64_t)pthread_self() - (uint64_t)anchor);
    struct cw_addresses *frames = search(anchor, &key);
    return frames ? frames : learn(anchor, to_interpreter, key, &buffer->frames);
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
