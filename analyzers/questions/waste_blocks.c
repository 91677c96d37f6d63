/* Waste that shows in the life of a block. */
#include <string.h>

#include "analyzers/questions/waste.h"

enum {
    UPLOADS_KEPT = 4,
    UPLOAD_LEAST_BYTES = 4096, /* smaller ones may be messages to a kernel that is running */
    STREAM_LEGACY = 1
};

/* The bytes that a copy or fill writes. */
struct target {
    uint64_t address, bytes;
    uint64_t width, height, x, y, z, pitch, slice_rows; /* all 0 for a linear one */
};

/* An upload that nothing can have read yet. */
struct upload {
    struct target target;
    const char *call;
    uint64_t cost;
    uint32_t stack, kernels;
};

struct usage {
    uint64_t allocation_cost;
    uint32_t kernels_before;
    bool repeats; /* its stack had freed another that could have served */
    bool touched;
    bool shared; /* its address went where cuwarden cannot follow */
    unsigned upload_count, upload_room;
    struct upload uploads[];
};

/* The CPU reaches the other kinds unseen. */
static bool only_device_reaches(enum cw_memory kind)
{
    return kind == CW_MEMORY_DEVICE || kind == CW_MEMORY_POOL || kind == CW_MEMORY_ARRAY;
}

static bool is_slow_to_allocate(enum cw_memory kind)
{
    return kind == CW_MEMORY_DEVICE || kind == CW_MEMORY_MANAGED || kind == CW_MEMORY_PINNED ||
           kind == CW_MEMORY_REGISTERED || kind == CW_MEMORY_ARRAY;
}

/* A graph's kernels are counted at its launch, and not in their places among its other nodes. */
static bool is_node(const struct cw_trace_event *event)
{
    return event->role == CW_ROLE_NODE;
}

static void begin_block(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    struct cw_live_block *block = step->block;
    if (!only_device_reaches(block->kind) && !is_slow_to_allocate(block->kind))
        return;
    struct cw_habits *habits = cw_habits_of(watch, block->stack);
    struct usage *usage = block->usage = g_new(struct usage, 1);
    bool kernels_may_run = step->event->kernels != watch->process->awaited_kernels;
    *usage = (struct usage){.allocation_cost = step->event->duration,
                            .kernels_before = (uint32_t)step->event->kernels,
                            .repeats = habits->blocks < habits->most_blocks && step->selected,
                            .touched = !step->selected || kernels_may_run || is_node(step->event)};
    habits->blocks++;
    habits->bytes += block->bytes;
    habits->most_blocks = MAX(habits->most_blocks, habits->blocks);
    habits->most_bytes = MAX(habits->most_bytes, habits->bytes);
    struct cw_block *entry =
        only_device_reaches(block->kind)
            ? cw_registry_add(&watch->registry, block->kind, block->address, block->bytes)
            : NULL;
    if (entry)
        entry->serial = block->serial;
}

static void judge_use(struct cw_waste_watch *watch, const struct cw_live_block *block,
                      uint64_t kernels)
{
    const struct usage *usage = block->usage;
    if (usage && !usage->touched && usage->kernels_before == (uint32_t)kernels &&
        only_device_reaches(block->kind))
        cw_waste_add(watch, CW_UNUSED_BLOCK, block->stack,
                     (struct cw_waste_tally){block->call, 1, block->bytes, 0});
}

static void end_block(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    const struct cw_live_block *block = step->block;
    const struct cw_trace_event *event = step->event;
    const struct usage *usage = block->usage;
    if (!usage)
        return;
    struct cw_habits *habits = cw_habits_of(watch, block->stack);
    habits->blocks--;
    habits->bytes -= block->bytes;
    if (!is_node(event))
        judge_use(watch, block, event->kernels);
    if (usage->repeats && !event->leaked && is_slow_to_allocate(block->kind)) {
        /* A free waits for kernels, and that time is not its own. */
        bool waited = event->kernels != watch->process->awaited_kernels;
        uint64_t cost = waited ? MIN(event->duration, usage->allocation_cost) : event->duration;
        cw_waste_add(
            watch, CW_ALLOCATION_CHURN, block->stack,
            (struct cw_waste_tally){block->call, 1, block->bytes, usage->allocation_cost + cost});
    }
    struct cw_block *entry =
        cw_registry_at(&watch->registry, cw_memory_space(block->kind), block->address);
    if (entry && entry->serial == block->serial)
        cw_registry_retire(&watch->registry, entry);
}

static struct cw_live_block *touch(struct cw_waste_watch *watch, uint64_t address, bool is_array)
{
    if (watch->recent && watch->recent->address == address &&
        (watch->recent->kind == CW_MEMORY_ARRAY) == is_array)
        return watch->recent;
    const struct cw_block *entry = cw_registry_holding(
        &watch->registry, is_array ? CW_SPACE_HANDLE : CW_SPACE_ADDRESS, address);
    struct cw_live_block *block =
        entry ? g_hash_table_lookup(watch->process->blocks, &entry->serial) : NULL;
    if (!block || !block->usage)
        return NULL;
    ((struct usage *)block->usage)->touched = true;
    return watch->recent = block;
}

static bool covers(const struct cw_live_block *block, const struct target *later,
                   const struct target *earlier)
{
    if (later->bytes >= block->bytes || memcmp(later, earlier, sizeof *later) == 0)
        return true;
    return !later->width && !earlier->width && block->kind != CW_MEMORY_ARRAY &&
           later->address <= earlier->address &&
           later->address + later->bytes >= earlier->address + earlier->bytes;
}

static void overwrite(struct cw_waste_watch *watch, const struct cw_live_block *block,
                      const struct target *target, uint32_t kernels)
{
    struct usage *usage = block->usage;
    unsigned kept = 0;
    for (unsigned i = 0; i < usage->upload_count; i++) {
        const struct upload *upload = &usage->uploads[i];
        if (upload->kernels != kernels)
            continue;
        if (covers(block, target, &upload->target))
            cw_waste_add(
                watch, CW_OVERWRITTEN_UPLOAD, upload->stack,
                (struct cw_waste_tally){upload->call, 1, upload->target.bytes, upload->cost});
        else
            usage->uploads[kept++] = *upload;
    }
    usage->upload_count = kept;
}

/* On another stream than the legacy one, a kernel that was launched earlier may yet read it. */
static bool is_unread_until_next_kernel(const struct cw_waste_watch *watch,
                                        const struct cw_traced_move *move)
{
    return move->stream <= STREAM_LEGACY || move->kernels == watch->finished_kernels;
}

static void write_to(struct cw_waste_watch *watch, struct cw_live_block *block,
                     const struct cw_replay_step *step)
{
    const struct cw_trace_event *e = step->event;
    const struct cw_traced_move *move = step->move;
    struct target target = {e->to,   e->bytes, e->width,    e->height,       e->to_x,
                            e->to_y, e->to_z,  e->to_pitch, e->to_slice_rows};
    overwrite(watch, block, &target, move->kernels);
    struct usage *usage = block->usage;
    if (move->direction != CW_HOST_TO_DEVICE || move->bytes < UPLOAD_LEAST_BYTES || usage->shared ||
        !move->selected || usage->upload_count == UPLOADS_KEPT ||
        !is_unread_until_next_kernel(watch, move))
        return;
    if (usage->upload_count == usage->upload_room) {
        size_t room = ++usage->upload_room;
        usage = block->usage = g_realloc(usage, sizeof *usage + room * sizeof(struct upload));
    }
    usage->uploads[usage->upload_count++] =
        (struct upload){target, move->call, cw_move_cost(move), move->stack, move->kernels};
}

static void read_from(struct cw_live_block *block, bool for_ever)
{
    if (!block)
        return;
    struct usage *usage = block->usage;
    usage->upload_count = 0;
    usage->shared |= for_ever;
}

static void take_move(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    bool accepted = step->move;
    if (event->type == CW_ON_COPY && (!accepted || event->from_kind > CW_SIDE_PINNED))
        read_from(touch(watch, event->from, event->from_kind == CW_SIDE_ARRAY), false);
    if (accepted && event->to_kind <= CW_SIDE_PINNED)
        return;
    struct cw_live_block *block = touch(watch, event->to, event->to_kind == CW_SIDE_ARRAY);
    if (is_node(event))
        read_from(block, false);
    else if (block && accepted)
        write_to(watch, block, step);
}

void cw_watch_blocks(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    if (step->block)
        watch->recent = NULL;
    if (event->type == CW_ON_ALLOC && step->block) {
        begin_block(watch, step);
    } else if (event->type == CW_ON_FREE && step->block) {
        end_block(watch, step);
    } else if (event->type == CW_ON_COPY || event->type == CW_ON_FILL) {
        take_move(watch, step);
    } else if (event->type == CW_ON_USE || event->type == CW_ON_QUERY) {
        read_from(touch(watch, event->address, false), true);
        read_from(touch(watch, event->address, true), true);
    } else if (event->type == CW_ON_WAIT && !event->status &&
               (g_str_equal(event->text.call, "cudaDeviceSynchronize") ||
                g_str_equal(event->text.call, "cuCtxSynchronize"))) {
        watch->finished_kernels = (uint32_t)event->kernels;
    }
}

void cw_finish_blocks(struct cw_waste_watch *watch, const uint64_t *kernels)
{
    GHashTableIter blocks;
    g_hash_table_iter_init(&blocks, watch->process->blocks);
    for (void *block; kernels && g_hash_table_iter_next(&blocks, &block, NULL);)
        judge_use(watch, block, *kernels);
    cw_registry_clear(&watch->registry);
}
