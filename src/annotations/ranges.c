#include "annotations/ranges.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "annotations/texts.h"
#include "model/table.h"
#include "process/findings.h"
#include "process/locks.h"
#include "recording/tracing.h"

enum {
    NAMES_MAX = CW_RANGES_MAX - 1024, /* the rest are for the stand-in name */
    DEPTH_MAX = 64,
    STARTED_MAX = 4096,
    RECENT = 64
};

struct range {
    UT_hash_handle hh;
    uint32_t id;
    uint32_t parent; /* the key is this and the name */
    char name[];
};

struct pass {
    uint32_t range, thread;
    uint64_t start;
};

static struct range *by_key;
static _Atomic(const struct range *) by_id[CW_RANGES_MAX];
static uint32_t last_id;

/* With about this many open at once, a new one takes the place of an old one. */
static struct {
    _Atomic uint64_t handle;
    struct pass pass;
} started[STARTED_MAX];
static uint64_t last_handle;

static _Thread_local struct {
    unsigned depth, too_deep;
    struct open_range {
        const void *domain;
        uint64_t handle; /* 0 if it was pushed */
        struct pass pass;
    } open[DEPTH_MAX];
    const struct range *recent[RECENT];
} own;

const char *cw_range_name(uint32_t id)
{
    return by_id[id]->name;
}

uint32_t cw_range_parent(uint32_t id)
{
    return by_id[id]->parent;
}

const char *cw_range_path(uint32_t id)
{
    static const char between[] = " > ";
    char path[4 * CW_RANGE_NAME_MAX], *start = path + sizeof path - 1;
    *start = '\0';
    for (; id && strlen(by_id[id]->name) + sizeof between < (size_t)(start - path);
         id = by_id[id]->parent) {
        if (*start)
            memcpy(start -= sizeof between - 1, between, sizeof between - 1);
        size_t length = strlen(by_id[id]->name);
        memcpy(start -= length, by_id[id]->name, length);
    }
    return cw_keep_text(start);
}

struct key {
    uint32_t parent;
    char name[CW_RANGE_NAME_MAX];
};

static const struct range *find_or_add(uint32_t parent, const char *name, uint32_t limit)
{
    struct key key;
    size_t length = strnlen(name, sizeof key.name - 1), size = sizeof parent + length + 1;
    key.parent = parent;
    *(char *)mempcpy(key.name, name, length) = '\0';
    const struct range **recent = &own.recent[cw_hash(&key, size) % RECENT];
    if (*recent && (*recent)->parent == parent && !strcmp((*recent)->name, key.name))
        return *recent;
    struct range *range;
    cw_acquire(CW_LOCK_NAMES);
    HASH_FIND(hh, by_key, &key, size, range);
    if (!range && last_id + 1 < limit && (range = malloc(sizeof *range + length + 1))) {
        range->id = ++last_id;
        range->parent = parent;
        memcpy(range->name, key.name, length + 1);
        HASH_ADD_KEYPTR(hh, by_key, &range->parent, size, range);
        by_id[range->id] = range;
    }
    cw_release(CW_LOCK_NAMES);
    return *recent = range;
}

static uint32_t identify(uint32_t parent, const char *name)
{
    static const char stand_in[] = "(other ranges)";
    static atomic_bool told;
    const struct range *range = find_or_add(parent, name, NAMES_MAX);
    if (range)
        return range->id;
    if (cw_process.watching && !atomic_exchange(&told, true))
        cw_note(false, "the program has over %d different ranges; later ones are called %s",
                NAMES_MAX, stand_in);
    if (parent && !strcmp(cw_range_name(parent), stand_in))
        return parent;
    range = find_or_add(parent, stand_in, CW_RANGES_MAX);
    return range ? range->id : parent;
}

/* Drops the ranges that have ended, here or on another thread. */
uint32_t cw_range_innermost(void)
{
    unsigned kept = 0;
    for (const struct open_range *open = own.open; open < own.open + own.depth; open++) {
        if (open->handle && started[open->handle % STARTED_MAX].handle != open->handle)
            continue;
        if (open != &own.open[kept])
            own.open[kept] = *open;
        kept++;
    }
    own.depth = kept;
    return cw_thread.range = kept ? own.open[kept - 1].pass.range : 0;
}

static struct pass begin_pass(uint32_t parent, const char *name)
{
    int saved_errno = errno;
    struct pass pass = {identify(parent, *name ? name : "(unnamed)"), cw_thread_id(), cw_now()};
    errno = saved_errno;
    return pass;
}

static void end_pass(struct pass pass)
{
    if (!pass.range || !cw_process.watching || !cw_tracing_is_on())
        return;
    int saved_errno = errno;
    uint64_t end = cw_now();
    cw_lock();
    const struct cw_tracer *tracer = cw_tracer();
    if (tracer) {
        cw_trace_range(pass.range);
        tracer->range_span(pass.range, pass.thread, pass.start, end - pass.start);
    }
    bool gave_up = tracer && cw_tracing_took(cw_now() - end);
    cw_unlock();
    if (gave_up)
        cw_note(true, "the LTTng session kept the program waiting, so tracing was stopped");
    errno = saved_errno;
}

static void open_here(struct open_range open)
{
    own.open[own.depth++] = open;
    cw_thread.range = open.pass.range;
}

static bool is_pushed_in(const struct open_range *open, const void *domain)
{
    return !open->handle && open->domain == domain;
}

static int depth_in(const void *domain)
{
    int depth = (int)own.too_deep;
    for (unsigned i = 0; i < own.depth; i++)
        depth += is_pushed_in(&own.open[i], domain);
    return depth;
}

int cw_range_push(const void *domain, const char *name)
{
    uint32_t parent = cw_range_innermost();
    int depth = depth_in(domain);
    if (own.depth < DEPTH_MAX && !own.too_deep)
        open_here((struct open_range){domain, 0, begin_pass(parent, name)});
    else
        own.too_deep++;
    return depth;
}

int cw_range_pop(const void *domain)
{
    if (own.too_deep) {
        own.too_deep--;
        return depth_in(domain);
    }
    for (unsigned i = own.depth; i--;) {
        if (!is_pushed_in(&own.open[i], domain))
            continue;
        end_pass(own.open[i].pass);
        memmove(&own.open[i], &own.open[i + 1], (--own.depth - i) * sizeof *own.open);
        cw_range_innermost();
        return depth_in(domain);
    }
    return -1;
}

/* Ranges that overlap are not each other's parents, or a pipeline would nest without end. */
static uint32_t innermost_pushed(void)
{
    cw_range_innermost();
    for (unsigned i = own.depth; i--;) {
        if (!own.open[i].handle)
            return own.open[i].pass.range;
    }
    return 0;
}

uint64_t cw_range_start(const char *name)
{
    struct pass pass = begin_pass(innermost_pushed(), name);
    cw_acquire(CW_LOCK_NAMES);
    uint64_t handle = ++last_handle;
    for (int tries = 1; started[handle % STARTED_MAX].handle && tries < DEPTH_MAX; tries++)
        handle = ++last_handle;
    started[handle % STARTED_MAX].handle = handle;
    started[handle % STARTED_MAX].pass = pass;
    cw_release(CW_LOCK_NAMES);
    /* Half the room is kept for pushed ranges. */
    if (own.depth < DEPTH_MAX / 2)
        open_here((struct open_range){NULL, handle, pass});
    return handle;
}

void cw_range_end(uint64_t handle)
{
    struct pass pass = {0};
    cw_acquire(CW_LOCK_NAMES);
    if (handle && started[handle % STARTED_MAX].handle == handle) {
        pass = started[handle % STARTED_MAX].pass;
        started[handle % STARTED_MAX].handle = 0;
    }
    cw_release(CW_LOCK_NAMES);
    end_pass(pass);
}
