#include "device/launches.h"

#include <inttypes.h>

#include "annotations/ranges.h"
#include "model/describe.h"
#include "process/findings.h"
#include "process/host_memory.h"

uint64_t cw_launch_count;
struct cw_launch cw_launches[CW_LAUNCHES_KEPT];

static struct cw_registry *const registry = &cw_process.model.registry;

static struct cw_launch *launch_at(uint64_t number)
{
    struct cw_launch *launch = &cw_launches[number % CW_LAUNCHES_KEPT];
    return number && launch->is.launch == number ? launch : NULL;
}

bool cw_launch_is_finished(uint64_t number)
{
    const struct cw_launch *launch = launch_at(number);
    return !launch || launch->refused ||
           (launch->moment.tick &&
            cw_order_precedes(&cw_process.model.order, launch->moment, CW_NO_LANE));
}

void cw_launches_queued(uint64_t first, uint64_t last, int lane)
{
    uint64_t tick = cw_process.model.order.lanes[lane].clock[lane];
    for (uint64_t number = first; number <= last; number++) {
        struct cw_launch *launch = launch_at(number);
        if (launch && !launch->moment.tick)
            launch->moment = (struct cw_moment){.tick = tick, .lane = (unsigned)lane};
    }
}

/* An argument that points into a block which the program has freed. */
struct stale {
    struct cw_block block;
    struct cw_pointer pointer;
    bool certain; /* or else its address may have a new owner that was not seen */
};

static void note_stale(struct cw_launch *launch, const struct cw_pointer *pointer,
                       const struct cw_block *block, bool certain, struct stale *stale)
{
    if (pointer->in_struct)
        launch->stale = pointer->address;
    if (pointer->in_struct || stale->pointer.address)
        return;
    *stale = (struct stale){*block, *pointer, certain};
    stale->block.shape = NULL;
}

/* Returns false if the launch has it already. */
static bool note_given(struct cw_launch *launch, uint64_t address)
{
    for (unsigned i = 0; i < launch->given_count && i < CW_GIVEN_KEPT; i++) {
        if (launch->given[i] == address)
            return false;
    }
    if (launch->given_count++ < CW_GIVEN_KEPT)
        launch->given[launch->given_count - 1] = address;
    return true;
}

/* A pointer to the end of one block is also the start of the next; and the base of a reservation
 * serves for whatever is mapped in it. */
static bool may_mean_another(const struct cw_block *block, enum cw_space space, uint64_t address)
{
    const struct cw_block *before =
        address == block->address ? cw_registry_holding(registry, space, address - 1) : NULL;
    if (before && before->life != CW_FREED)
        return true;
    const struct cw_block *reservation =
        space == CW_SPACE_ADDRESS ? cw_registry_holding(registry, CW_SPACE_RESERVATION, address)
                                  : NULL;
    if (!reservation || reservation->life == CW_FREED)
        return false;
    for (uint64_t at = reservation->address, end = cw_block_end(reservation);
         (block = cw_registry_first_in(registry, CW_SPACE_ADDRESS, at, end));
         at = cw_block_end(block)) {
        if (block->life != CW_FREED)
            return true;
    }
    return false;
}

static void follow_into_piece(struct cw_launch *launch, const struct cw_pointer *pointer,
                              struct stale *stale)
{
    const struct cw_block *piece = cw_registry_holding(registry, CW_SPACE_PIECE, pointer->address);
    if (!piece || piece->life != CW_FREED ||
        may_mean_another(piece, CW_SPACE_PIECE, pointer->address))
        return;
    const struct cw_block *whole =
        cw_registry_holding(registry, CW_SPACE_ADDRESS, pointer->address);
    if (whole && whole->serial < piece->serial)
        note_stale(launch, pointer, piece, true, stale);
}

static bool follow_unpadded(struct cw_launch *launch, const struct cw_pointer *pointer,
                            struct stale *stale)
{
    const struct cw_block *block =
        cw_registry_holding(registry, CW_SPACE_ADDRESS, pointer->address);
    if (!block)
        return false;
    if (block->life != CW_FREED) {
        note_given(launch, block->address);
        return cw_host_can_reach(block);
    }
    if (block->kind != CW_MEMORY_REGISTERED && !(block->flags & CW_BLOCK_FROM_GRAPH) &&
        (pointer->in_struct || !may_mean_another(block, CW_SPACE_ADDRESS, pointer->address)))
        note_stale(launch, pointer, block, false, stale);
    return false;
}

/* Returns whether it leads to the host's memory. */
static bool follow(struct cw_launch *launch, const struct cw_pointer *pointer, struct stale *stale)
{
    if (registry->by_key[CW_SPACE_PIECE] && !pointer->in_struct)
        follow_into_piece(launch, pointer, stale);
    struct cw_chunk *chunk = cw_chunk_holding(pointer->address);
    if (!chunk)
        return follow_unpadded(launch, pointer, stale);
    if (chunk->block.life == CW_FREED) {
        if (pointer->address - chunk->block.address < chunk->block.bytes)
            note_stale(launch, pointer, &chunk->block, true, stale);
        return false;
    }
    if (note_given(launch, chunk->block.address))
        cw_chunk_hand(chunk, &launch->is);
    chunk->device_knows_it = true;
    return cw_chunk_is_on_host(chunk);
}

/* If the address does have a new owner, the freed block is forgotten, so that this is rare. */
static bool is_ownerless(const struct stale *stale)
{
    int device;
    uint64_t address = stale->pointer.address;
    enum cw_whereabouts whereabouts = cw_locate(address, &device);
    if (whereabouts == CW_NO_ANSWER)
        return false;
    if (whereabouts == CW_DISOWNED && cw_locate_on_host(address) == CW_NOWHERE)
        return true;
    cw_lock();
    struct cw_block *block = cw_registry_holding(registry, CW_SPACE_ADDRESS, address);
    if (block && block->life == CW_FREED)
        cw_registry_forget(registry, block);
    cw_unlock();
    return false;
}

static void report(const struct cw_handed *handed, const struct stale *stale)
{
    struct cw_finding finding = {
        .call = handed->call, .stack = handed->stack, .range = cw_current_range()};
    cw_finding_set(&finding, CW_RULE_USE_AFTER_FREE, "kernel %s is given %s that %s",
                   CW_KERNEL_NAME(handed->kernel), CW_A(cw_memory_noun(stale->block.kind)),
                   stale->block.flags & CW_BLOCK_LOST ? "is gone with its context" : "was freed");
    cw_finding_add(&finding, 0, "Its argument %" PRIu32 " is 0x%" PRIx64 ", at offset %s.",
                   stale->pointer.argument + 1, stale->pointer.address,
                   CW_NUMBER(stale->pointer.address - stale->block.address));
    cw_describe_block(&finding, NULL, &stale->block);
    cw_lock();
    struct cw_launch *launch = launch_at(handed->launch);
    if (launch)
        launch->reported = true;
    cw_unlock();
    cw_finding_report(&finding);
}

bool cw_launch_begin(struct cw_handed *handed, const struct cw_pointer *pointers, unsigned count)
{
    struct stale stale;
    bool reaches_host = false;
    stale.pointer.address = 0;
    cw_lock();
    handed->launch = ++cw_launch_count;
    struct cw_launch *launch = &cw_launches[handed->launch % CW_LAUNCHES_KEPT];
    *launch = (struct cw_launch){.is = *handed};
    for (unsigned i = 0; i < count && !cw_process.model.context_lost; i++)
        reaches_host |= follow(launch, &pointers[i], &stale);
    cw_unlock();
    if (stale.pointer.address && (stale.certain || is_ownerless(&stale)))
        report(handed, &stale);
    return reaches_host;
}

void cw_launches_end(uint64_t first, uint64_t last, CUstream stream, CUresult status)
{
    const char *hint;
    bool marks = cw_process.options.guard_pages || cw_process.options.check_each_launch;
    if (!status && !marks)
        return;
    /* After a fault, the marks show how far each stream had come. */
    struct cw_station *station = status ? NULL : cw_station_here();
    uint32_t mark = station ? cw_station_mark(station, stream) : 0;
    bool refused = status && cw_classify(status, &hint) != CW_CONTEXT_LOST;
    cw_lock();
    for (uint64_t number = first; number <= last; number++) {
        struct cw_launch *launch = launch_at(number);
        if (launch) {
            launch->refused = refused;
            launch->mark = mark;
            launch->station = station;
        }
    }
    cw_unlock();
}
