#include <dlfcn.h>
#include <limits.h>
#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-fork.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tracepoints/staging.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints/provider.h"

enum {
    FRAMES_MAX = 256
};

static int pid;
static uint32_t sequence;
static sigset_t signals_at_fork;

/* The number moves on even if a session has this event off, so that a reader sees the gap. LTTng
 * wakes its consumer with a write, at which the program's thread must not be cancelled. */
#define WRITE(event, ...)                                                  \
    do {                                                                   \
        int cancel_state;                                                  \
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);     \
        sequence++;                                                        \
        lttng_ust_tracepoint(cuwarden, event, pid, sequence, __VA_ARGS__); \
        pthread_setcancelstate(cancel_state, NULL);                        \
    } while (0)

static struct cw_event_tensors tensors;
static uint64_t next_block = 1;

static void flush(void)
{
    if (tensors.count)
        WRITE(tensors, &tensors.call, &tensors);
    tensors.count = tensors.begun = 0;
}

#define EMIT(...)           \
    do {                    \
        flush();            \
        WRITE(__VA_ARGS__); \
    } while (0)

#define ENABLED(event) lttng_ust_tracepoint_enabled(cuwarden, event)

static bool enabled(void)
{
    return ENABLED(begin) || ENABLED(alloc) || ENABLED(alloc_3d) || ENABLED(free) ||
           ENABLED(copy) || ENABLED(copy_3d) || ENABLED(fill) || ENABLED(fill_3d) || ENABLED(use) ||
           ENABLED(query) || ENABLED(wait) || ENABLED(reset) || ENABLED(tensors) ||
           ENABLED(finding);
}

static uint32_t last_sequence(void)
{
    return sequence;
}

static void emit_begin(const char *command)
{
    char host[HOST_NAME_MAX + 1] = "";
    tensors.count = tensors.begun = 0; /* they were for a session that has ended */
    gethostname(host, HOST_NAME_MAX);
    EMIT(begin, getppid(), host, command);
}

static void emit_module(const struct cw_module *module)
{
    EMIT(module, module);
}

static void emit_stack(uint32_t id, const struct cw_stack *stack)
{
    uint64_t addresses[FRAMES_MAX];
    uint32_t modules[FRAMES_MAX];
    size_t count = stack->native_count < FRAMES_MAX ? stack->native_count : FRAMES_MAX;
    for (size_t i = 0; i < count; i++) {
        addresses[i] = stack->native[i].address;
        modules[i] = stack->native[i].module ? stack->native[i].module->id : 0;
    }
    EMIT(stack, id, count, addresses, modules);
    for (size_t i = 0; i < stack->script_count; i++)
        EMIT(script_frame, id, &stack->script[i]);
}

static void emit_range(uint32_t id, uint32_t parent, const char *name)
{
    EMIT(range, id, parent, name);
}

#define PLAIN_EMITTER(event, type)                                                        \
    static void emit_##event(const struct cw_event_call *call, const struct type *fields) \
    {                                                                                     \
        EMIT(event, call, fields);                                                        \
    }

#define SHAPED_EMITTER(event, type)                                                       \
    static void emit_##event(const struct cw_event_call *call, const struct type *fields) \
    {                                                                                     \
        if (fields->shaped)                                                               \
            EMIT(event##_3d, call, fields);                                               \
        else                                                                              \
            EMIT(event, call, fields);                                                    \
    }

static void add_change(const struct cw_event_call *call, uint32_t age)
{
    const struct cw_event_call *shared = &tensors.call;
    if (tensors.count == CW_TENSORS_PER_EVENT || call->call != shared->call ||
        call->thread != shared->thread || call->range != shared->range ||
        call->start - shared->start > UINT32_MAX)
        flush();
    if (!tensors.count) {
        tensors.call = *call;
        tensors.call.stack = 0;
        tensors.block = next_block;
    }
    tensors.call.kernels = call->kernels;
    tensors.times[tensors.count] = (uint32_t)(call->start - shared->start);
    tensors.stacks[tensors.count] = call->stack;
    tensors.ages[tensors.count++] = age;
}

static void add_tensor(const struct cw_event_call *call, const struct cw_event_alloc *alloc)
{
    if (alloc->block != next_block ||
        (tensors.begun && (alloc->kind != tensors.kind || alloc->device != tensors.device ||
                           call->stream != tensors.call.stream)))
        flush();
    next_block = alloc->block;
    add_change(call, 0);
    tensors.kind = alloc->kind;
    tensors.device = alloc->device;
    tensors.call.stream = call->stream;
    tensors.addresses[tensors.begun] = alloc->address;
    tensors.sizes[tensors.begun++] = alloc->bytes;
    next_block++;
}

static void emit_alloc(const struct cw_event_call *call, const struct cw_event_alloc *alloc)
{
    if (cw_memory_is_tensor(alloc->kind))
        add_tensor(call, alloc);
    else if (alloc->shaped)
        EMIT(alloc_3d, call, alloc);
    else
        EMIT(alloc, call, alloc);
}

static void emit_free(const struct cw_event_call *call, const struct cw_event_free *freed)
{
    if (freed->of_tensor && next_block - freed->block - 1 < UINT32_MAX)
        add_change(call, (uint32_t)(next_block - freed->block));
    else
        EMIT(free, call, freed);
}

SHAPED_EMITTER(copy, cw_transfer)
SHAPED_EMITTER(fill, cw_transfer)
PLAIN_EMITTER(use, cw_event_other)
PLAIN_EMITTER(query, cw_event_other)
PLAIN_EMITTER(wait, cw_event_other)
PLAIN_EMITTER(reset, cw_event_other)

static void emit_range_span(uint32_t range, uint32_t thread, uint64_t start, uint64_t duration)
{
    EMIT(range_span, range, thread, start, duration);
}

static void emit_device_time(uint32_t of, uint64_t start, uint64_t duration)
{
    EMIT(device_time, of, start, duration);
}

static void emit_payload(uint32_t of, uint64_t hash)
{
    EMIT(payload, of, hash);
}

static void emit_finding(const char *rule, const char *severity, const char *call,
                         const char *message)
{
    EMIT(finding, rule, severity, call, message);
}

static void emit_journal(const char *line)
{
    EMIT(journal, line);
}

static void emit_end(void)
{
    flush();
    sequence++;
    lttng_ust_tracepoint(cuwarden, end, pid, sequence);
}

/* LTTng's own fork wrapper takes the same locks, and they do not nest. */
static bool lttng_handles_fork;

static void before_fork(void)
{
    if (!lttng_handles_fork)
        lttng_ust_before_fork(&signals_at_fork);
}

static void after_fork(void)
{
    if (!lttng_handles_fork)
        lttng_ust_after_fork_parent(&signals_at_fork);
}

static void abandon_event(void)
{
    while (lttng_ust_urcu_read_ongoing())
        lttng_ust_urcu_read_unlock();
}

/* What liblttng-ust-fd.so is built on; LTTng exports it and installs no header for it. */
int lttng_ust_safe_close_fd(int descriptor, int (*close)(int));

static int close_nothing(int descriptor)
{
    (void)descriptor;
    return 0;
}

static bool owns_descriptor(int descriptor)
{
    return lttng_ust_safe_close_fd(descriptor, close_nothing) != 0;
}

const struct cw_tracer *cuwarden_tracer(void)
{
    static const struct cw_tracer tracer = {
        .enabled = enabled,
        .last_sequence = last_sequence,
        .begin = emit_begin,
        .module = emit_module,
        .stack = emit_stack,
        .range = emit_range,
        .alloc = emit_alloc,
        .free = emit_free,
        .copy = emit_copy,
        .fill = emit_fill,
        .use = emit_use,
        .query = emit_query,
        .wait = emit_wait,
        .reset = emit_reset,
        .flush = flush,
        .range_span = emit_range_span,
        .device_time = emit_device_time,
        .payload = emit_payload,
        .finding = emit_finding,
        .journal = emit_journal,
        .end = emit_end,
        .before_fork = before_fork,
        .after_fork = after_fork,
        .abandon_event = abandon_event,
        .owns_descriptor = owns_descriptor,
    };
    pid = getpid();
    lttng_handles_fork = dlopen("liblttng-ust-fork.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL;
    return &tracer;
}
