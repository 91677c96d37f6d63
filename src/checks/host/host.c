#include "checks/host/host.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "annotations/ranges.h"
#include "checks/host/batches.h"
#include "checks/host/downloads.h"
#include "checks/host/sources.h"
#include "process/findings.h"
#include "shim/heap.h"
#include "stacks/stacks.h"

enum {
    PAGE = 4096
};

struct registration {
    uint64_t first, end, context;
    bool mapped, on_stack;
    struct registration *prev, *next;
};

/* Any munmap in the process looks at these, perhaps under the lock of an allocator or of LTTng. So
 * they have a lock of their own, under which nothing else is done. */
static struct registration *registrations;
static _Atomic(const struct cw_heap *) heap;

static struct registration *overlapping(uint64_t first, uint64_t end)
{
    struct registration *registration = registrations;
    while (registration && (registration->first >= end || first >= registration->end))
        registration = registration->next;
    return registration;
}

static void report_released(uint64_t address, bool unmapped, uint64_t bytes)
{
    struct cw_finding finding = {.stack = cw_stack_capture(), .range = cw_current_range()};
    cw_lock();
    struct cw_model *model = &cw_process.model;
    struct cw_block *block = cw_registry_at(&model->registry, CW_SPACE_ADDRESS, address);
    bool found = block && block->life == CW_LIVE && !cw_model_is_lost(model, block->device);
    if (found) {
        finding.call = block->call;
        CW_FOUND(&finding, released_while_registered, bytes, unmapped);
        cw_finding_locate(&finding, address, block);
        cw_blame(block);
    }
    cw_unlock();
    if (found)
        cw_finding_report(&finding);
}

static void on_release(uint64_t first, uint64_t bytes, bool unmaps)
{
    if (!cw_process.watching || cw_is_reentered())
        return;
    cw_batch_see_release(first, bytes, unmaps);
    cw_acquire(CW_LOCK_REGISTRATIONS);
    struct registration *registration = overlapping(first, first + bytes);
    if (registration)
        DL_DELETE(registrations, registration);
    cw_release(CW_LOCK_REGISTRATIONS);
    if (!registration)
        return;
    cw_sources_forget(registration->first, registration->end);
    cw_downloads_forget(registration->first, registration->end);
    report_released(registration->first, unmaps, bytes);
    free(registration);
}

static const struct cw_heap *connect_once(void)
{
    static atomic_bool tried;
    if (tried || atomic_exchange(&tried, true))
        return heap;
    __typeof__(cuwarden_heap) *open = cw_process.shim->lookup(RTLD_DEFAULT, "cuwarden_heap");
    dlerror();
    const struct cw_heap *found = open ? open() : NULL;
    if (!found)
        cw_note(false, "host buffers are not checked: libcuwarden-heap.so is not preloaded");
    else if (found->other_allocator)
        cw_note(false, "heap buffers are not checked, since malloc is not the C library's but %s's",
                found->other_allocator);
    heap = found;
    return found;
}

/* `slack` is how far past the end the call may reach without harm. */
static bool check_range(enum cw_side_role role, const struct cw_span *span, uint64_t slack,
                        struct cw_finding *finding)
{
    const struct cw_heap *known = connect_once();
    struct cw_heap_block found;
    if (!known || !known->find_misuse(span->first, span->end - slack, &found))
        return false;
    bool unmapped = found.state == CW_HEAP_UNMAPPED;
    struct cw_buffer_facts buffer = {found.address,
                                     found.bytes,
                                     unmapped ? 0 : cw_stack_of_caller(found.allocator),
                                     found.freer ? cw_stack_of_caller(found.freer) : 0,
                                     found.freer,
                                     unmapped};
    if (found.state == CW_HEAP_LIVE)
        CW_FOUND(finding, host_overrun, *span, buffer);
    else
        CW_FOUND(finding, freed_host_buffer, buffer);
    finding->side = role;
    finding->address = span->first;
    return true;
}

bool cw_host_check(const struct cw_resolved *side, struct cw_finding *finding)
{
    return check_range(side->role, &side->span, 0, finding);
}

/* Programs round what they register to whole pages, which then hold other buffers too. */
void cw_host_before_registering(struct cw_step *step)
{
    const struct cw_op *op = &step->op;
    struct cw_finding finding = {.call = op->call, .stack = op->stack};
    uint64_t end = op->address + op->bytes;
    struct cw_span span = {op->address, end, .extent = {op->bytes, 1, 1}};
    bool rounded = op->address % PAGE == 0 && op->bytes % PAGE == 0;
    if (step->state.verdict != CW_CLEAN || end <= op->address || rounded)
        return;
    if (check_range(CW_AS_RANGE, &span, op->bytes > PAGE ? PAGE : op->bytes - 1, &finding))
        cw_convict(step, &finding);
}

void cw_host_watch(uint64_t first, uint64_t end)
{
    const struct cw_heap *known = connect_once();
    if (known)
        known->watch(first, end, on_release);
}

static bool may_be_on_own_stack(uint64_t address)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return true;
    bool inside =
        pthread_attr_getstack(&attributes, &lowest, &bytes) || address - (uint64_t)lowest < bytes;
    pthread_attr_destroy(&attributes);
    return inside;
}

static void add_registration(const struct cw_op *op)
{
    const struct cw_heap *known = connect_once();
    struct registration *registration = known ? malloc(sizeof *registration) : NULL;
    if (!registration)
        return;
    /* Only the check of downloads asks, and for the main thread this reads the memory map. */
    bool on_stack = cw_process.options.kernels && may_be_on_own_stack(op->address);
    *registration = (struct registration){op->address, op->address + op->bytes, op->context,
                                          .mapped = op->alloc.flags & CU_MEMHOSTREGISTER_DEVICEMAP,
                                          .on_stack = on_stack};
    cw_acquire(CW_LOCK_REGISTRATIONS);
    DL_PREPEND(registrations, registration);
    cw_release(CW_LOCK_REGISTRATIONS);
    cw_host_watch(op->address, op->address + op->bytes);
}

static void remove_registrations(const struct cw_op *op)
{
    struct registration *registration, *next, *ended = NULL;
    cw_acquire(CW_LOCK_REGISTRATIONS);
    DL_FOREACH_SAFE (registrations, registration, next) {
        if (op->kind == CW_OP_RESET ? registration->context == op->context
                                    : registration->first == op->address) {
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
            DL_DELETE(registrations, registration);
            LL_PREPEND(ended, registration);
        }
    }
    cw_release(CW_LOCK_REGISTRATIONS);
    for (; ended; ended = next) {
        next = ended->next;
        free(ended);
    }
}

void cw_host_after(const struct cw_op *op)
{
    bool registers = op->memory == CW_MEMORY_REGISTERED, accepted = op->outcome == CW_ACCEPTED;
    if (op->kind == CW_OP_ALLOC && registers && accepted)
        add_registration(op);
    else if ((op->kind == CW_OP_RESET && accepted) ||
             (op->kind == CW_OP_FREE && registers && op->outcome != CW_BAD_ARGUMENT))
        remove_registrations(op);
}

void cw_host_note_mapped(uint64_t address)
{
    cw_acquire(CW_LOCK_REGISTRATIONS);
    struct registration *registration = overlapping(address, address + 1);
    if (registration)
        registration->mapped = true;
    cw_release(CW_LOCK_REGISTRATIONS);
}

/* A copy, which is all zero if the address is not registered. */
static struct registration registration_at(uint64_t address)
{
    cw_acquire(CW_LOCK_REGISTRATIONS);
    const struct registration *found = overlapping(address, address + 1);
    struct registration copy = found ? *found : (struct registration){0};
    cw_release(CW_LOCK_REGISTRATIONS);
    return copy;
}

bool cw_host_is_mapped(uint64_t address)
{
    return registration_at(address).mapped;
}

bool cw_host_is_pinned(const struct cw_resolved *side)
{
    const struct cw_block *block = side->block;
    if (!side->has_span || !block || block->life != CW_LIVE || side->span.end > cw_block_end(block))
        return false;
    return block->kind == CW_MEMORY_PINNED ||
           (block->kind == CW_MEMORY_REGISTERED && registration_at(block->address).end &&
            !heap->other_allocator);
}

bool cw_host_is_on_stack(const struct cw_block *block)
{
    return block->kind == CW_MEMORY_REGISTERED && registration_at(block->address).on_stack;
}
