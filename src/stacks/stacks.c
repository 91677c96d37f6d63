#include "stacks/stacks.h"

#define UNW_LOCAL_ONLY
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <libunwind.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/table.h"
#include "process/findings.h"
#include "process/process.h"
#include "stacks/modules.h"
#include "stacks/python.h"

enum {
    FRAMES_MAX = 64,
    RECENT = 64,
    SHARED = 1 << 15,
    /* The rest is kept for native stacks, which still tell whose a block is. */
    SCRIPTED_IDS = CW_STACKS_MAX / 2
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

/* What a stack is known by before it has been looked into. */
struct shortcut {
    uint64_t key;
    uint32_t id, unloads;
};

static _Thread_local struct shortcut recent[RECENT];
static struct shortcut shared[SHARED]; /* for stacks with script frames; under the lock */

const struct cw_stack *cw_stack_get(uint32_t id)
{
    const struct entry *entry = by_id[id];
    return entry ? &entry->stack : NULL;
}

static struct entry *build(void *const *addresses, size_t count, size_t script_count)
{
    struct entry *entry = calloc(1, sizeof *entry + count * sizeof *entry->frames +
                                        script_count * sizeof *entry->stack.script);
    if (!entry)
        return NULL;
    const struct cw_module *own = cw_module_at((uint64_t)&by_hash);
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
    *full = last_id >= (fresh && fresh->stack.script ? SCRIPTED_IDS : CW_STACKS_MAX - 1);
    if (!entry && fresh && !*full) {
        entry = fresh;
        entry->hash = hash;
        entry->id = ++last_id;
        by_id[entry->id] = entry;
        HASH_ADD(hh, by_hash, hash, sizeof hash, entry);
    }
    pthread_mutex_unlock(&lock);
    if (entry != fresh)
        free(fresh);
    return entry ? entry->id : 0;
}

/* The number of frames before the interpreter's first. */
static size_t count_inside_python(void *const *addresses, size_t count)
{
    size_t inside = 0;
    while (inside < count && !cw_is_python_module(cw_module_at((uint64_t)addresses[inside] - 1)))
        inside++;
    return inside;
}

static void tell_once(atomic_bool *told, const char *what)
{
    if (!atomic_exchange(told, true))
        cw_note(false, "the program has more different stacks than cuwarden keeps, so %s", what);
}

static uint32_t native_id(uint64_t hash, void *const *addresses, size_t count)
{
    bool full;
    uint32_t id = find_or_add(hash, NULL, &full);
    static atomic_bool told;
    if (!id && full)
        tell_once(&told, "new ones are not shown");
    if (id || full)
        return id;
    size_t inside = count_inside_python(addresses, count);
    /* A program may open its interpreter after CUDA has started, or out of the global scope. */
    if (inside < count)
        cw_python_search(cw_module_at((uint64_t)addresses[inside] - 1));
    return find_or_add(hash, build(addresses, count, 0), &full);
}

uint32_t cw_stack_of_caller(void *address)
{
    return address ? native_id(XXH3_64bits(&address, sizeof address), &address, 1) : 0;
}

/* One line of a script is one stack, though the interpreter changes its own way there as it warms
 * up, and though the line may be compiled many times. */
static uint32_t add_scripted(void *const *addresses, size_t count,
                             const struct cw_python_stack *python)
{
    size_t inside = count_inside_python(addresses, count);
    bool interpreted = inside < count;
    count =
        inside + interpreted; /* the script's frames stand for all after the interpreter's first */
    struct entry *fresh = build(addresses, count, python->count);
    if (!fresh)
        return 0;
    struct cw_stack *stack = &fresh->stack;
    struct cw_script_frame *script = (struct cw_script_frame *)(fresh->frames + count);
    stack->script = script;
    stack->script_count = cw_python_name(python, script);
    uint64_t hash =
        XXH3_64bits(stack->native, (stack->native_count - interpreted) * sizeof *stack->native);
    for (size_t i = 0; i < stack->script_count; i++) {
        uint64_t parts[] = {(uint64_t)script[i].function, (uint64_t)script[i].file, script[i].line};
        hash = XXH3_64bits_withSeed(parts, sizeof parts, hash);
    }
    bool full;
    uint32_t id = find_or_add(hash, fresh, &full);
    if (id)
        return id;
    static atomic_bool told;
    tell_once(&told, "new ones have no Python frames");
    return native_id(XXH3_64bits(addresses, count * sizeof *addresses), addresses, count);
}

static uint32_t scripted_id(struct shortcut wanted, void *const *addresses, size_t count,
                            const struct cw_python_stack *python)
{
    pthread_mutex_lock(&lock);
    struct shortcut known = shared[wanted.key % SHARED];
    pthread_mutex_unlock(&lock);
    if (known.key == wanted.key && known.unloads == wanted.unloads)
        return known.id;
    wanted.id = add_scripted(addresses, count, python);
    pthread_mutex_lock(&lock);
    shared[wanted.key % SHARED] = wanted;
    pthread_mutex_unlock(&lock);
    return wanted.id;
}

static uint32_t identify(void *const *addresses, size_t count)
{
    uint64_t key = XXH3_64bits(addresses, count * sizeof *addresses);
    struct cw_python_stack python;
    python.count = 0;
    if (cw_python_found) {
        cw_python_walk(&python);
        key += python.count ? XXH3_64bits(python.frames, python.count * sizeof *python.frames) : 0;
    }
    struct shortcut *slot = &recent[key % RECENT];
    if (slot->key == key && slot->unloads == unloads)
        return slot->id;
    bool had_python = cw_python_found;
    *slot = (struct shortcut){key, 0, unloads};
    slot->id = python.count ? scripted_id(*slot, addresses, count, &python)
                            : native_id(key, addresses, count);
    return had_python == cw_python_found ? slot->id : identify(addresses, count);
}

/* libunwind frees a thread's cache after ThreadSanitizer has let go of the thread, and crashes it.
 * So there libc's own backtrace, which libunwind would otherwise stand in for, is used. */
static int (*unwind)(void **addresses, int count) = unw_backtrace;

CW_NO_FRAME uint32_t cw_stack_capture(void)
{
    void *addresses[FRAMES_MAX];
    int cancel_state; /* in code that is new to it, the unwinder reads and writes a pipe */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int depth = unwind(addresses, FRAMES_MAX);
    pthread_setcancelstate(cancel_state, NULL);
    return identify(addresses, depth > 0 ? (size_t)depth : 0);
}

void cw_stacks_start(void)
{
    void *addresses[FRAMES_MAX];
    if (cw_process.shim->lookup(RTLD_DEFAULT, "__tsan_init"))
        unwind = (__typeof__(unwind))cw_process.shim->lookup(
            dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "backtrace");
    dlerror();
    unwind(addresses, FRAMES_MAX);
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
