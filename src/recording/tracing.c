#include "recording/tracing.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "annotations/ranges.h"
#include "process/process.h"
#include "report/journal.h"
#include "stacks/stacks.h"

enum {
    MODULES_MAX = 1 << 14,
    STALLS_MAX = 2
};

/* Just under the blocking timeout that `cuwarden run` gives its session. */
#define STALL_NANOSECONDS UINT64_C(1900000000)

static _Atomic(const struct cw_tracer *) loaded;
static atomic_bool on;
static bool over;
static unsigned stalls;
static bool stack_written[CW_STACKS_MAX], module_written[MODULES_MAX], range_written[CW_RANGES_MAX];

/* LTTng names a process's trace by the thread that loads it, the process id and the second. So a
 * program that executes itself again, or has an LTTng of its own beside the wheel's, would
 * overwrite the trace, but for another name. */
static void *open_under_new_name(const char *path)
{
    size_t earlier =
        cw_process.options.folder ? cw_journal_count_earlier(cw_process.options.folder) : 0;
    char name[16] = "", other[32];
    prctl(PR_GET_NAME, name);
    snprintf(other, sizeof other, "%.8s.%zu", name, earlier + 1);
    prctl(PR_SET_NAME, other);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    prctl(PR_SET_NAME, name);
    return library;
}

const char *cw_tracing_start(void)
{
    char path[PATH_MAX];
    cw_process.shim->beside("libcuwarden-trace.so", path, sizeof path);
    void *library = open_under_new_name(path);
    void *entry = library ? cw_process.shim->lookup(library, "cuwarden_tracer") : NULL;
    if (!entry)
        return dlerror();
    loaded = ((__typeof__(cuwarden_tracer) *)entry)();
    dlerror();
    return NULL;
}

const struct cw_tracer *cw_tracer_loaded(void)
{
    return loaded;
}

void cw_trace_stack(uint32_t id)
{
    const struct cw_stack *stack = stack_written[id] ? NULL : cw_stack_get(id);
    if (!stack)
        return;
    const struct cw_tracer *tracer = loaded;
    stack_written[id] = true;
    for (size_t i = 0; i < stack->native_count; i++) {
        const struct cw_module *module = stack->native[i].module;
        if (module && (module->id >= MODULES_MAX || !module_written[module->id])) {
            module_written[module->id % MODULES_MAX] |= module->id < MODULES_MAX;
            tracer->module(module);
        }
    }
    tracer->stack(id, stack);
}

void cw_trace_range(uint32_t id)
{
    while (!range_written[id]) {
        uint32_t outermost = id;
        for (uint32_t at = id; at && !range_written[at]; at = cw_range_parent(at))
            outermost = at;
        range_written[outermost] = true;
        cw_tracer_loaded()->range(outermost, cw_range_parent(outermost), cw_range_name(outermost));
    }
}

static void write_live_block(struct cw_block *block, void *unused)
{
    (void)unused;
    struct cw_event_call call = {
        .call = block->call, .role = CW_ROLE_PART, .stack = block->stack, .start = cw_now()};
    struct cw_event_alloc alloc = {.block = block->serial,
                                   .address = block->address,
                                   .bytes = block->bytes,
                                   .kind = block->kind,
                                   .device = block->device};
    cw_trace_stack(block->stack);
    cw_tracer_loaded()->alloc(&call, &alloc);
}

static void begin(const struct cw_tracer *tracer)
{
    if (tracer->last_sequence()) {
        memset(stack_written, 0, sizeof stack_written);
        memset(module_written, 0, sizeof module_written);
        memset(range_written, 0, sizeof range_written);
    }
    tracer->begin(program_invocation_name);
    cw_registry_each(&cw_process.model.registry, write_live_block, NULL);
}

const struct cw_tracer *cw_tracer(void)
{
    const struct cw_tracer *tracer = loaded;
    bool recording = tracer && !over && tracer->enabled();
    if (recording != on) {
        on = recording;
        if (recording)
            begin(tracer);
    }
    return recording ? tracer : NULL;
}

bool cw_tracing_is_on(void)
{
    return atomic_load_explicit(&on, memory_order_relaxed);
}

bool cw_tracing_took(uint64_t nanoseconds)
{
    stalls = nanoseconds >= STALL_NANOSECONDS ? stalls + 1 : 0;
    over |= stalls == STALLS_MAX;
    return stalls == STALLS_MAX;
}

void cw_tracing_flush(void)
{
    if (on && !over)
        cw_tracer_loaded()->flush();
}

void cw_tracing_end(void)
{
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer)
        tracer->end();
    over = true;
}
