#include "analyzers/read/replay.h"

#include <fnmatch.h>

#include "analyzers/read/sites.h"
#include "analyzers/read/tensors.h"

enum {
    MOVES_KEPT = 1 << 16,
    DEVICE_SPEEDUP = 16, /* a device's memory is at least this much faster than its bus */
    NEGLIGIBLE = 16 /* a copy may wait for this fraction of its own bytes, and still be timed */
};

static void free_block(void *data)
{
    struct cw_live_block *block = data;
    g_free(block->usage);
    g_free(block);
}

static void free_range(void *data)
{
    struct cw_range *range = data;
    g_free(range->name);
    g_free(range);
}

static void end_process(struct cw_replay *replay, struct cw_replayed_process *process)
{
    process->record->nanoseconds = process->now;
    replay->observer.end(process->observer_state);
    g_hash_table_remove(replay->processes, GINT_TO_POINTER(process->record->pid));
    g_hash_table_unref(process->blocks);
    g_hash_table_unref(process->ranges);
    cw_call_sites_free(process->sites);
    g_free(process->moves);
    g_free(process);
    replay->current = NULL;
}

static struct cw_replayed_process *begin_process(struct cw_replay *replay,
                                                 const struct cw_trace_event *event)
{
    bool proper = event->type == CW_ON_BEGIN;
    struct cw_traced_process *record = g_new(struct cw_traced_process, 1);
    *record = (struct cw_traced_process){
        .pid = (int)event->pid,
        .host = g_utf8_make_valid(event->text.host, -1),
        .command = g_utf8_make_valid(event->text.command, -1),
        .late = proper && event->sequence != 1,
        .journal = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(replay->records, record);
    struct cw_replayed_process *process = g_new(struct cw_replayed_process, 1);
    *process = (struct cw_replayed_process){
        .record = record,
        .filter = replay->filter,
        .began = event->time,
        .clock_offset = event->clock_offset,
        .sequence = proper ? (uint32_t)event->sequence - 1 : 0,
        .blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_block),
        .ranges = g_hash_table_new_full(NULL, NULL, NULL, free_range),
        .sites = cw_call_sites_new(replay->symbols),
    };
    g_hash_table_insert(replay->processes, GINT_TO_POINTER(record->pid), process);
    process->observer_state = replay->observer.begin(process, replay->observer.data);
    return process;
}

/* A second `begin` under one pid, after an exec or a pause of the session, starts a new record. */
static struct cw_replayed_process *process_of(struct cw_replay *replay,
                                              const struct cw_trace_event *event)
{
    if (!replay->processes)
        replay->processes = g_hash_table_new(NULL, NULL);
    struct cw_replayed_process *process = replay->current;
    if (!process || process->record->pid != (int)event->pid)
        process = g_hash_table_lookup(replay->processes, GINT_TO_POINTER((int)event->pid));
    if (process && event->type == CW_ON_BEGIN && event->sequence != process->sequence) {
        end_process(replay, process);
        process = NULL;
    }
    return replay->current = process ? process : begin_process(replay, event);
}

/* False for an event that came before: a session may have it on in two channels. */
static bool take_sequence(struct cw_replayed_process *process, uint32_t sequence)
{
    uint32_t skipped = sequence - process->sequence - 1;
    if (skipped > INT32_MAX)
        return false;
    process->record->lost_events += skipped;
    process->sequence = sequence;
    return true;
}

const struct cw_range *cw_process_range(const struct cw_replayed_process *process, uint64_t id)
{
    return id ? g_hash_table_lookup(process->ranges, GUINT_TO_POINTER((guint)id)) : NULL;
}

static void define_range(struct cw_replayed_process *process, const struct cw_trace_event *event)
{
    if (cw_process_range(process, event->id))
        return;
    const struct cw_range *parent = cw_process_range(process, event->parent);
    const char *pattern = process->filter->range;
    struct cw_range *range = g_new(struct cw_range, 1);
    range->name = g_utf8_make_valid(event->text.name, -1);
    range->depth = parent ? parent->depth + 1 : 0;
    range->selected =
        pattern && ((parent && parent->selected) || g_str_equal(pattern, range->name) ||
                    fnmatch(pattern, range->name, 0) == 0);
    g_hash_table_insert(process->ranges, GUINT_TO_POINTER((guint)event->id), range);
}

static bool takes_range(const struct cw_replayed_process *process, uint64_t id)
{
    if (!process->filter->range)
        return true;
    const struct cw_range *range = cw_process_range(process, id);
    return range && range->selected;
}

static bool takes_device(const struct cw_replayed_process *process, uint64_t device)
{
    return !process->filter->one_device || process->filter->device == (int)device;
}

static void count(struct cw_tally *tally, uint64_t bytes)
{
    tally->count++;
    tally->bytes += bytes;
}

static void begin_block(struct cw_replayed_process *process, struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    step->selected &= takes_device(process, event->device);
    if (!event->block || event->kind >= CW_MEMORY_COUNT ||
        g_hash_table_contains(process->blocks, &event->block))
        return;
    struct cw_live_block *block = step->block = g_new(struct cw_live_block, 1);
    *block = (struct cw_live_block){
        .serial = event->block,
        .address = event->address,
        .bytes = event->bytes,
        .born = process->now,
        .call = event->text.call,
        .stack = (uint32_t)event->stack,
        .kind = (enum cw_memory)event->kind,
        .device = (int8_t)event->device,
        .selected = takes_device(process, event->device) && takes_range(process, event->range),
    };
    g_hash_table_add(process->blocks, block);
    /* Blocks from before the session are told by no thread. */
    process->record->late |=
        event->role == CW_ROLE_PART && !event->thread && block->kind != CW_MEMORY_SYMBOL;
    struct cw_totals *totals = &process->record->totals;
    enum cw_account account = cw_memory_account(block->kind);
    totals->live_tensor_bytes += block->kind == CW_MEMORY_TENSOR ? block->bytes : 0;
    totals->peak_tensor_bytes = MAX(totals->peak_tensor_bytes, totals->live_tensor_bytes);
    if (account == CW_ACCOUNT_UNCOUNTED)
        return;
    count(&totals->allocations, block->bytes);
    totals->live_bytes[account] += block->bytes;
    totals->peak_bytes[account] = MAX(totals->peak_bytes[account], totals->live_bytes[account]);
}

static void end_block(struct cw_replayed_process *process, struct cw_replay_step *step)
{
    struct cw_live_block *block = g_hash_table_lookup(process->blocks, &step->event->block);
    if (!block)
        return;
    step->block = block;
    step->selected &= takes_device(process, (uint64_t)block->device);
    enum cw_account account = cw_memory_account(block->kind);
    if (account != CW_ACCOUNT_UNCOUNTED)
        process->record->totals.live_bytes[account] -= block->bytes;
    if (block->kind == CW_MEMORY_TENSOR)
        process->record->totals.live_tensor_bytes -= block->bytes;
}

static enum cw_side_kind host_side(const struct cw_trace_event *copy)
{
    uint64_t kind = CW_SIDE_DEVICE;
    if (copy->direction == CW_HOST_TO_DEVICE)
        kind = copy->from_kind;
    else if (copy->direction == CW_DEVICE_TO_HOST)
        kind = copy->to_kind;
    else if (copy->direction == CW_HOST_TO_HOST)
        kind = copy->to_kind == CW_SIDE_PAGEABLE ? copy->to_kind : copy->from_kind;
    return kind == CW_SIDE_PAGEABLE || kind == CW_SIDE_PINNED || kind == CW_SIDE_MANAGED
               ? (enum cw_side_kind)kind
               : CW_SIDE_DEVICE;
}

static void note_wait(struct cw_replayed_process *process, const struct cw_trace_event *event)
{
    process->awaited_kernels = (uint32_t)event->kernels;
    process->pending_bytes = 0;
}

static void take_move(struct cw_replayed_process *process, struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    bool copy = event->type == CW_ON_COPY;
    step->selected &= takes_device(process, event->to_device) ||
                      (copy && takes_device(process, event->from_device));
    if (event->status || event->direction >= CW_DIRECTION_COUNT)
        return;
    if (!process->moves)
        process->moves = g_new0(struct cw_traced_move, MOVES_KEPT);
    struct cw_traced_move *move = &process->moves[event->sequence % MOVES_KEPT];
    *move = (struct cw_traced_move){
        .bytes = event->bytes,
        .to = event->to,
        .from = event->from,
        .stream = event->stream,
        .start = event->start,
        .duration = event->duration,
        .call = event->text.call,
        .sequence = (uint32_t)event->sequence,
        .stack = (uint32_t)event->stack,
        .thread = (uint32_t)event->thread,
        .kernels = (uint32_t)event->kernels,
        .device = (int16_t)(copy && (int16_t)event->to_device < 0 ? event->from_device
                                                                  : event->to_device),
        .direction = copy ? (uint8_t)event->direction : CW_FILLED,
        .host = copy ? host_side(event) : CW_SIDE_DEVICE,
        .waited = event->kernels != process->awaited_kernels ||
                  process->pending_bytes > event->bytes / NEGLIGIBLE,
        .selected = step->selected,
    };
    /* Even a plain cudaMemcpy only enqueues a copy that stays on devices. */
    move->blocks = !event->async && event->role == CW_ROLE_CALL && move->host != CW_SIDE_DEVICE;
    if (move->blocks)
        note_wait(process, event);
    else if (move->host != CW_SIDE_PAGEABLE)
        process->pending_bytes += move->bytes / (move->host == CW_SIDE_DEVICE ? DEVICE_SPEEDUP : 1);
    struct cw_totals *totals = &process->record->totals;
    count(copy ? &totals->transfers[event->direction] : &totals->fills, event->bytes);
    step->move = move;
}

static void find_move(const struct cw_replayed_process *process, struct cw_replay_step *step)
{
    const struct cw_traced_move *move =
        process->moves ? &process->moves[step->event->of % MOVES_KEPT] : NULL;
    step->move = move && move->call && move->sequence == step->event->of ? move : NULL;
    step->selected = step->move && move->selected;
}

static void take_call(struct cw_replayed_process *process, struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    process->now = MAX(process->now, cw_process_time(process, event->start + event->duration));
    struct cw_totals *totals = &process->record->totals;
    totals->calls += event->role == CW_ROLE_CALL;
    int32_t launches = (int32_t)((uint32_t)event->kernels - (uint32_t)totals->kernels);
    totals->kernels += (uint64_t)MAX(launches, 0);
    step->selected =
        cw_filter_takes_time(process->filter, process->now) && takes_range(process, event->range);
    if (event->type == CW_ON_ALLOC)
        begin_block(process, step);
    else if (event->type == CW_ON_FREE)
        end_block(process, step);
    else if (event->type == CW_ON_COPY || event->type == CW_ON_FILL)
        take_move(process, step);
    else if (event->type == CW_ON_WAIT && !event->status)
        note_wait(process, event);
}

static void take_other(struct cw_replayed_process *process, struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    switch (event->type) {
    case CW_ON_MODULE:
    case CW_ON_STACK:
    case CW_ON_SCRIPT_FRAME:
        cw_call_sites_define(process->sites, event);
        break;
    case CW_ON_RANGE:
        define_range(process, event);
        break;
    case CW_ON_RANGE_SPAN: {
        uint64_t start = cw_process_time(process, event->start);
        step->selected =
            takes_range(process, event->range) &&
            cw_process_time(process, event->start + event->duration) >= process->filter->from &&
            (!process->filter->until || start <= process->filter->until);
        break;
    }
    case CW_ON_DEVICE_TIME:
    case CW_ON_PAYLOAD:
        find_move(process, step);
        break;
    case CW_ON_FINDING:
        step->selected =
            cw_filter_takes_time(process->filter, cw_process_time(process, event->time));
        break;
    case CW_ON_JOURNAL:
        g_ptr_array_add(process->record->journal, g_strdup(event->text.line));
        break;
    case CW_ON_END:
        process->record->ended = true;
        process->now = MAX(process->now, cw_process_time(process, event->time));
        break;
    default:
        break;
    }
}

static void take_event(struct cw_replay *replay, struct cw_replayed_process *process,
                       const struct cw_trace_event *event)
{
    struct cw_replay_step step = {.event = event};
    if (cw_event_is_call(event))
        take_call(process, &step);
    else
        take_other(process, &step);
    replay->observer.step(process->observer_state, &step);
    if (event->type == CW_ON_FREE && step.block)
        g_hash_table_remove(process->blocks, step.block);
}

bool cw_replay_event(struct cw_replay *replay, struct cw_trace_event *event)
{
    if (event->type == CW_ON_BEGIN && event->version > CW_TRACE_VERSION) {
        replay->newer_version = event->version;
        return false;
    }
    event->bytes = MIN(event->bytes, CW_EVENT_VALUE_MAX);
    event->time = MIN(event->time, CW_EVENT_VALUE_MAX);
    event->start = MIN(event->start, CW_EVENT_VALUE_MAX);
    event->duration = MIN(event->duration, CW_EVENT_VALUE_MAX);
    if (!event->pid && replay->current)
        event->pid = (uint64_t)replay->current->record->pid;
    struct cw_replayed_process *process = process_of(replay, event);
    if (!take_sequence(process, (uint32_t)event->sequence))
        return true;
    if (event->type != CW_ON_TENSORS) {
        take_event(replay, process, event);
        return true;
    }
    for (struct cw_tensor_changes changes = {event, *event, 0, 0}; cw_next_tensor_change(&changes);)
        take_event(replay, process, &changes.change);
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct cw_replayed_process *a = left, *b = right;
    return (a->began > b->began) - (a->began < b->began);
}

void cw_replay_finish(struct cw_replay *replay)
{
    if (!replay->processes)
        return;
    g_autoptr(GList) processes = g_list_sort(g_hash_table_get_values(replay->processes), by_start);
    for (GList *each = processes; each; each = each->next)
        end_process(replay, each->data);
    g_clear_pointer(&replay->processes, g_hash_table_unref);
}
