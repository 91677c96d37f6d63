#include "stacks/stacks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model/table.h"
#include "process/findings.h"
#include "process/process.h"
#include "process/shared_map.h"
#include "stacks/modules.h"
#include "stacks/python.h"
#include "stacks/unwind.h"

enum {
    SHORTCUTS_MAX = 1 << 15,
    /* The rest is kept for native stacks, which still tell whose a block is. */
    SCRIPTED_IDS = CW_STACKS_MAX / 2
};

/* Stacks are told apart by a 64-bit hash alone: with 2^18 of them, two collide once in 2^29 runs.
 */
struct known_stack {
    uint64_t hash;
    uint32_t id;
    struct cw_stack stack;
    UT_hash_handle hh;
    struct cw_native_frame frames[];
};

static struct known_stack *by_hash;
static _Atomic(struct known_stack *) by_id[CW_STACKS_MAX];
static uint32_t last_id;

/* The ids of stacks with script frames, plus one, by a hash of their raw frames. */
static struct cw_shared_map shortcuts;
static _Atomic uint64_t unloads;
static struct cw_addresses no_frames;

_Atomic uint32_t cw_backward_caller;

const struct cw_stack *cw_stack_get(uint32_t id)
{
    const struct known_stack *entry = by_id[id];
    return entry ? &entry->stack : NULL;
}

bool cw_stack_has_module(uint32_t id, bool (*test)(const struct cw_module *))
{
    const struct cw_stack *stack = cw_stack_get(id);
    for (size_t i = 0; stack && i < stack->native_count; i++) {
        if (stack->native[i].module && test(stack->native[i].module))
            return true;
    }
    return false;
}

static struct known_stack *build(const struct cw_return *returns, size_t count, size_t script_count)
{
    struct known_stack *entry = calloc(1, sizeof *entry + count * sizeof *entry->frames +
                                              script_count * sizeof *entry->stack.script);
    if (!entry)
        return NULL;
    const struct cw_module *own = cw_module_at((uint64_t)&by_hash);
    entry->stack.native = entry->frames;
    for (size_t i = 0; i < count; i++) {
        uint64_t address = returns[i].address;
        struct cw_native_frame frame = {cw_module_at(address - 1), address};
        if (frame.module != own)
            entry->frames[entry->stack.native_count++] = frame;
    }
    return entry;
}

/* The id of the stack with this hash. If there is none, `fresh` becomes it, or the id is 0. */
static uint32_t find_or_add(uint64_t hash, struct known_stack *fresh)
{
    struct known_stack *entry;
    cw_acquire(CW_LOCK_STACKS);
    HASH_FIND(hh, by_hash, &hash, sizeof hash, entry);
    if (!entry && last_id < (fresh->stack.script ? SCRIPTED_IDS : CW_STACKS_MAX - 1)) {
        entry = fresh;
        entry->hash = hash;
        entry->id = ++last_id;
        by_id[entry->id] = entry;
        HASH_ADD(hh, by_hash, hash, sizeof hash, entry);
    }
    cw_release(CW_LOCK_STACKS);
    if (entry != fresh)
        free(fresh);
    return entry ? entry->id : 0;
}

static uint64_t hash_named(const struct cw_script_frame *frames, size_t count, uint64_t hash)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t parts[] = {(uint64_t)frames[i].function, (uint64_t)frames[i].file, frames[i].line};
        hash = XXH3_64bits_withSeed(parts, sizeof parts, hash);
    }
    return hash;
}

static void tell_once(atomic_bool *told, const char *what)
{
    if (!atomic_exchange(told, true))
        cw_note(false, "the program has more different stacks than cuwarden keeps, so %s", what);
}

/* A frame names its module, so a library that takes another's addresses has stacks of its own. */
static uint32_t add_native(const struct cw_return *returns, size_t count)
{
    static atomic_bool told;
    struct known_stack *fresh = build(returns, count, 0);
    if (!fresh)
        return 0;
    /* A program may open its interpreter after CUDA has started, or out of the global scope. */
    for (size_t i = 0; i < fresh->stack.native_count && !cw_python_found; i++) {
        if (cw_is_python_module(fresh->frames[i].module))
            cw_python_search(fresh->frames[i].module);
    }
    uint32_t id = find_or_add(
        XXH3_64bits(fresh->frames, fresh->stack.native_count * sizeof *fresh->frames), fresh);
    if (!id)
        tell_once(&told, "new ones are not shown");
    return id;
}

static uint32_t native_id(struct cw_addresses *frames)
{
    uint32_t id = frames->stack;
    if (!id)
        frames->stack = id = add_native(frames->returns, frames->count);
    return id;
}

uint32_t cw_stack_of_caller(void *address)
{
    return address ? add_native(&(struct cw_return){.address = (uint64_t)address}, 1) : 0;
}

uint32_t cw_stack_in_kernel(const struct cw_script_frame *frames, size_t count, uint32_t launch)
{
    struct known_stack *fresh = count ? calloc(1, sizeof *fresh + count * sizeof *frames) : NULL;
    if (!fresh)
        return launch;
    if (launch)
        fresh->stack = *cw_stack_get(launch);
    fresh->stack.device = memcpy(fresh->frames, frames, count * sizeof *frames);
    fresh->stack.device_count = count;
    uint32_t id = find_or_add(hash_named(frames, count, launch), fresh);
    return id ? id : launch;
}

/* One line of a script is one stack, though the interpreter changes its own way there as it warms
 * up, and though the line may be compiled many times. */
static uint32_t add_scripted(const struct cw_addresses *frames,
                             const struct cw_python_stack *python,
                             const struct cw_script_frame *outer, size_t outer_count)
{
    static atomic_bool told;
    struct known_stack *fresh = build(frames->returns, frames->count, python->count + outer_count);
    if (!fresh)
        return 0;
    struct cw_stack *stack = &fresh->stack;
    struct cw_script_frame *script = (struct cw_script_frame *)(fresh->frames + frames->count);
    stack->script = script;
    stack->script_count = cw_python_name(python, script) + outer_count;
    if (outer_count)
        memcpy(script + python->count, outer, outer_count * sizeof *outer);

    size_t count = stack->native_count;
    count -= count && cw_is_python_module(stack->native[count - 1].module);
    uint64_t hash = XXH3_64bits(stack->native, count * sizeof *stack->native);
    uint32_t id = find_or_add(hash_named(script, stack->script_count, hash), fresh);
    if (!id)
        tell_once(&told, "new ones have no Python frames");
    return id;
}

uint32_t cw_stack_of_script(const struct cw_script_frame *frames, size_t count)
{
    static const struct cw_python_stack none;
    return add_scripted(&no_frames, &none, frames, count);
}

static __attribute__((noinline)) uint32_t add_shortcut(uint64_t key, struct cw_addresses *frames,
                                                       const struct cw_python_stack *python,
                                                       uint32_t caller)
{
    const struct cw_stack *outer = cw_stack_get(caller);
    uint32_t id =
        add_scripted(frames, python, outer ? outer->script : NULL, outer ? outer->script_count : 0);
    if (!id && frames->count)
        id = native_id(frames);
    cw_acquire(CW_LOCK_STACKS);
    /* A script that keeps compiling code keeps making new raw frames. */
    if (cw_map_count(&shortcuts) == SHORTCUTS_MAX)
        cw_map_clear(&shortcuts);
    cw_map_put(&shortcuts, key, id + 1);
    cw_release(CW_LOCK_STACKS);
    return id;
}

static CW_NO_FRAME uint32_t scripted_id(struct cw_addresses *frames,
                                        const struct cw_python_stack *python, uint32_t caller)
{
    /* With a seed, a long input would first have a secret made for it. */
    uint64_t parts[] = {
        python->count ? XXH3_64bits(python->digests, python->count * sizeof *python->digests) : 0,
        frames->hash, unloads, caller};
    uint64_t key = XXH3_64bits(parts, sizeof parts) | 1;
    uint64_t known = cw_map_get(&shortcuts, key);
    return known ? (uint32_t)known - 1 : add_shortcut(key, frames, python, caller);
}

static uint32_t caller_of_thread(void)
{
    uint32_t caller = atomic_load_explicit(&cw_backward_caller, memory_order_relaxed);
    return caller && cw_thread.runs_backward ? caller : 0;
}

/* A script's frames stand for all native ones after the interpreter's first. */
__attribute__((noinline)) uint32_t cw_stack_capture(void)
{
    union cw_frames_buffer buffer;
    struct cw_python_stack python;
    uint32_t caller = caller_of_thread();
    for (;;) {
        bool had_python = cw_python_found;
        python.count = 0;
        if (had_python)
            cw_python_walk(&python, CW_PYTHON_FRAMES_MAX);
        struct cw_addresses *frames = cw_unwind(__builtin_frame_address(0), python.count, &buffer);
        uint32_t id =
            python.count || caller ? scripted_id(frames, &python, caller) : native_id(frames);
        if (had_python == cw_python_found)
            return id;
    }
}

uint32_t cw_stack_capture_script(size_t most)
{
    struct cw_python_stack python;
    uint32_t caller = caller_of_thread();
    python.count = 0;
    if (cw_python_found)
        cw_python_walk(&python, most < CW_PYTHON_FRAMES_MAX ? most : CW_PYTHON_FRAMES_MAX);
    return python.count ? scripted_id(&no_frames, &python, python.count < most ? caller : 0)
                        : caller;
}

uint32_t cw_stack_at_fault(uint64_t instruction)
{
    uint32_t id = cw_stack_capture();
    const struct cw_stack *whole = cw_stack_get(id);
    size_t first = 0;
    while (whole && first < whole->native_count && whole->native[first].address != instruction)
        first++;
    size_t count = whole ? whole->native_count - first : 0;
    struct known_stack *fresh =
        count ? calloc(1, sizeof *fresh + count * sizeof *fresh->frames) : NULL;
    if (!fresh)
        return 0;
    fresh->stack = *whole;
    fresh->stack.native =
        memcpy(fresh->frames, whole->native + first, count * sizeof *fresh->frames);
    fresh->stack.native_count = count;
    fresh->frames->address++; /* frames are looked up just before their address, as calls are */
    return find_or_add(XXH3_64bits_withSeed(&instruction, sizeof instruction, id), fresh);
}

void cw_stacks_forget_unloaded(void)
{
    if (!cw_modules_retire_unloaded())
        return;
    cw_unwind_forget();
    unloads++;
}
