#include "process/stacks.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/table.h"
#include "process/modules.h"

enum {
    FRAMES_MAX = 64,
    RECENT = 64
};

/* Stacks are told apart by a 64-bit hash alone: with 2^18 of them, two collide once in 2^29 runs.
 */
struct entry {
    uint64_t hash;
    uint32_t id;
    struct cw_stack stack;
    UT_hash_handle hh;
    struct cw_native_frame frames[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *by_hash;
static _Atomic(struct entry *) by_id[CW_STACKS_MAX];
static uint32_t last_id;
static atomic_uint unloads;

static _Thread_local struct {
    uint64_t hash;
    uint32_t id, unloads;
} recent[RECENT];

const struct cw_stack *cw_stack_get(uint32_t id)
{
    const struct entry *entry = by_id[id];
    return entry ? &entry->stack : NULL;
}

static struct entry *build(uint64_t hash, void *const *addresses, size_t count)
{
    struct entry *entry = calloc(1, sizeof *entry + count * sizeof *entry->frames);
    if (!entry)
        return NULL;
    const struct cw_module *own = cw_module_at((uint64_t)&by_hash);
    entry->hash = hash;
    entry->stack.native = entry->frames;
    for (size_t i = 0; i < count; i++) {
        struct cw_native_frame frame = {cw_module_at((uint64_t)addresses[i] - 1),
                                        (uint64_t)addresses[i]};
        if (frame.module != own)
            entry->frames[entry->stack.native_count++] = frame;
    }
    return entry;
}

/* The id of the stack with this hash. If there is none, `fresh` becomes it, or the id is 0. */
static uint32_t find_or_add(uint64_t hash, struct entry *fresh, bool *full)
{
    struct entry *entry;
    pthread_mutex_lock(&lock);
    HASH_FIND(hh, by_hash, &hash, sizeof hash, entry);
    *full = last_id == CW_STACKS_MAX - 1;
    if (!entry && fresh && !*full) {
        entry = fresh;
        entry->id = ++last_id;
        by_id[entry->id] = entry;
        HASH_ADD(hh, by_hash, hash, sizeof hash, entry);
    }
    pthread_mutex_unlock(&lock);
    if (entry != fresh)
        free(fresh);
    return entry ? entry->id : 0;
}

uint32_t cw_stack_capture(void)
{
    void *addresses[FRAMES_MAX];
    int depth = unw_backtrace(addresses, FRAMES_MAX);
    size_t count = depth > 0 ? (size_t)depth : 0;
    uint64_t hash = XXH3_64bits(addresses, count * sizeof *addresses);
    __typeof__(*recent) *slot = &recent[hash % RECENT];
    if (slot->hash != hash || slot->unloads != unloads) {
        bool full;
        slot->unloads = unloads;
        slot->hash = hash;
        slot->id = find_or_add(hash, NULL, &full);
        if (!slot->id && !full)
            slot->id = find_or_add(hash, build(hash, addresses, count), &full);
    }
    return slot->id;
}

void cw_stacks_start(void)
{
    void *addresses[FRAMES_MAX];
    unw_backtrace(addresses, FRAMES_MAX);
}

static bool has_unloaded_frame(const struct cw_stack *stack)
{
    for (size_t i = 0; i < stack->native_count; i++) {
        if (stack->native[i].module && cw_module_is_unloaded(stack->native[i].module))
            return true;
    }
    return false;
}

void cw_stacks_forget_unloaded(void)
{
    if (!cw_modules_retire_unloaded())
        return;
    unw_flush_cache(unw_local_addr_space, 0, 0);
    struct entry *entry, *next;
    pthread_mutex_lock(&lock);
    HASH_ITER (hh, by_hash, entry, next) {
        if (has_unloaded_frame(&entry->stack))
            HASH_DEL(by_hash, entry);
    }
    unloads++;
    pthread_mutex_unlock(&lock);
}
