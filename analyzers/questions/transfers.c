#include "analyzers/questions/transfers.h"

#include <string.h>

#include "analyzers/questions/copy_spans.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"

enum {
    SLOTS = 512,
    HOST_KINDS = CW_SIDE_MANAGED + 1
};

struct row {
    const char *label, *call; /* interned */
    uint8_t direction, host;
    json_t *site;
    struct cw_copy_figures figures;
    GArray *spans; /* NULL unless they are kept */
};

struct cw_transfers {
    GHashTable *rows_by_site;
    GPtrArray *rows;
    struct cw_copy_spans *spans;
    unsigned width_log;
    uint64_t origin, span;
    uint64_t bytes[SLOTS][CW_DIRECTION_COUNT];
};

static guint hash_row(const void *data)
{
    const struct row *row = data;
    return g_direct_hash(row->label) ^ g_direct_hash(row->call) * 31 ^ row->direction;
}

static gboolean rows_equal(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return a->label == b->label && a->call == b->call && a->direction == b->direction &&
           a->host == b->host;
}

static void free_row(void *data)
{
    struct row *row = data;
    json_decref(row->site);
    g_free(row);
}

struct cw_transfers *cw_transfers_new(void)
{
    struct cw_transfers *transfers = g_new0(struct cw_transfers, 1);
    transfers->rows_by_site = g_hash_table_new(hash_row, rows_equal);
    transfers->rows = g_ptr_array_new_with_free_func(free_row);
    return transfers;
}

void cw_transfers_keep_spans(struct cw_transfers *transfers)
{
    transfers->spans = cw_copy_spans_new();
}

static struct row *row_of(struct cw_transfers *transfers, struct cw_replayed_process *process,
                          const struct cw_traced_move *move)
{
    const struct cw_call_site *site = cw_call_site_of(process->sites, move->stack);
    struct row wanted = {
        .label = site->label, .call = move->call, .direction = move->direction, .host = move->host};
    struct row *row = g_hash_table_lookup(transfers->rows_by_site, &wanted);
    if (!row) {
        wanted.site = json_incref(site->members);
        wanted.spans = transfers->spans ? cw_copy_spans_list(transfers->spans) : NULL;
        row = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(transfers->rows_by_site, row);
        g_ptr_array_add(transfers->rows, row);
    }
    return row;
}

static size_t slot_at(struct cw_transfers *transfers, const struct cw_replayed_process *process,
                      uint64_t time)
{
    transfers->origin = process->filter->from;
    time -= MIN(time, transfers->origin);
    transfers->span = MAX(transfers->span, time);
    for (; time >> transfers->width_log >= SLOTS; transfers->width_log++) {
        for (size_t slot = 0; slot < SLOTS / 2; slot++) {
            for (int way = 0; way < CW_DIRECTION_COUNT; way++)
                transfers->bytes[slot][way] =
                    transfers->bytes[2 * slot][way] + transfers->bytes[2 * slot + 1][way];
        }
        memset(&transfers->bytes[SLOTS / 2], 0, sizeof transfers->bytes / 2);
    }
    return time >> transfers->width_log;
}

void cw_transfers_step(struct cw_transfers *transfers, struct cw_replayed_process *process,
                       const struct cw_replay_step *step)
{
    const struct cw_traced_move *move = step->move;
    if (!move || !step->selected || move->direction == CW_FILLED ||
        step->event->type == CW_ON_PAYLOAD)
        return;
    struct cw_timing timing = {1, move->bytes, step->event->duration};
    struct cw_copy_figures figures = {0};
    uint64_t time = process->now;
    if (step->event->type == CW_ON_DEVICE_TIME) {
        figures.on_device = timing;
        time = cw_process_time(process, move->start + move->duration);
    } else {
        figures.calls = timing;
        if (move->blocks && !move->waited)
            figures.blocking = timing;
        transfers->bytes[slot_at(transfers, process, time)][move->direction] += move->bytes;
    }
    struct row *row = row_of(transfers, process, move);
    cw_copy_figures_add(&row->figures, &figures);
    if (row->spans)
        cw_copy_spans_add(transfers->spans, row->spans, time, &figures);
}

void cw_transfers_end_process(struct cw_transfers *transfers,
                              const struct cw_replayed_process *process)
{
    uint64_t until = process->filter->until;
    slot_at(transfers, process, until ? MIN(until, process->now) : process->now);
}

static const struct cw_timing *timed_part(const struct cw_copy_figures *figures, bool by_device)
{
    return by_device ? &figures->on_device : &figures->blocking;
}

/* The time that a call took to enqueue a copy never becomes a bandwidth. */
static json_t *describe(enum cw_direction direction, const struct cw_copy_figures *figures)
{
    bool by_device = figures->on_device.nanoseconds;
    const struct cw_timing *timed = timed_part(figures, by_device);
    bool known = timed->nanoseconds;
    return json_pack(
        "{ss so so so ss? so so so}", "direction", cw_direction_id(direction), "count",
        cw_json_number(figures->calls.count), "bytes", cw_json_number(figures->calls.bytes),
        "call_seconds", cw_json_seconds(figures->calls.nanoseconds), "timed_by",
        known ? by_device ? "device" : "call" : NULL, "timed_count", cw_json_number(timed->count),
        "transfer_seconds", known ? cw_json_seconds(timed->nanoseconds) : json_null(),
        "bytes_per_second",
        known ? json_real((double)timed->bytes * 1e9 / (double)timed->nanoseconds) : json_null());
}

static json_t *describe_host(enum cw_side_kind host)
{
#define CW_SIDE(name, id) id,
    static const char *const ids[] = {CW_SIDES(CW_SIDE)};
    return host == CW_SIDE_DEVICE ? json_null() : json_string(ids[host]);
}

static json_t *describe_spans(const struct row *row)
{
    json_t *spans = json_array();
    for (guint i = 0; i < row->spans->len; i++) {
        const struct cw_copy_span *span = &g_array_index(row->spans, struct cw_copy_span, i);
        const struct cw_timing *calls = &span->figures.calls;
        const struct cw_timing *timed =
            timed_part(&span->figures, row->figures.on_device.nanoseconds);
        json_array_append_new(
            spans, json_pack("[ooooooo]", cw_json_seconds(span->first), cw_json_seconds(span->last),
                             cw_json_number(calls->count), cw_json_number(calls->bytes),
                             cw_json_seconds(calls->nanoseconds), cw_json_number(timed->bytes),
                             cw_json_seconds(timed->nanoseconds)));
    }
    return spans;
}

static json_t *describe_row(const struct row *row)
{
    json_t *object = describe(row->direction, &row->figures);
    json_object_set_new(object, "host_memory", describe_host(row->host));
    cw_set_text(object, "call", row->call);
    json_object_update(object, row->site);
    if (row->spans)
        json_object_set_new(object, "spans", describe_spans(row));
    return object;
}

static void describe_tables(const struct cw_transfers *transfers, json_t *object)
{
    struct cw_copy_figures by_direction[CW_DIRECTION_COUNT] = {0};
    struct cw_copy_figures by_host[CW_DIRECTION_COUNT][HOST_KINDS] = {0};
    json_t *directions = json_array(), *hosts = json_array(), *sites = json_array();
    for (guint i = 0; i < transfers->rows->len; i++) {
        const struct row *row = transfers->rows->pdata[i];
        cw_copy_figures_add(&by_direction[row->direction], &row->figures);
        cw_copy_figures_add(&by_host[row->direction][row->host], &row->figures);
        json_array_append_new(sites, describe_row(row));
    }
    cw_json_rank(sites, "bytes");
    for (enum cw_direction way = 0; way < CW_DIRECTION_COUNT; way++) {
        if (by_direction[way].calls.count)
            json_array_append_new(directions, describe(way, &by_direction[way]));
        for (int host = 0; host < HOST_KINDS; host++) {
            if (!by_host[way][host].calls.count)
                continue;
            json_t *row = describe(way, &by_host[way][host]);
            json_object_set_new(row, "host_memory", describe_host((enum cw_side_kind)host));
            json_array_append_new(hosts, row);
        }
    }
    json_object_set_new(object, "by_direction", directions);
    json_object_set_new(object, "by_host_memory", hosts);
    json_object_set_new(object, "by_site", sites);
}

static json_t *describe_history(const struct cw_transfers *transfers)
{
    json_t *slots = json_array();
    for (uint64_t slot = 0; slot <= transfers->span >> transfers->width_log; slot++) {
        json_t *sample = json_pack(
            "{so}", "seconds", cw_json_seconds(transfers->origin + (slot << transfers->width_log)));
        for (enum cw_direction way = 0; way < CW_DIRECTION_COUNT; way++) {
            if (transfers->bytes[slot][way])
                json_object_set_new(sample, cw_direction_id(way),
                                    cw_json_number(transfers->bytes[slot][way]));
        }
        json_array_append_new(slots, sample);
    }
    return slots;
}

json_t *cw_transfers_finish(struct cw_transfers *transfers)
{
    json_t *object = json_object();
    describe_tables(transfers, object);
    json_object_set_new(object, "slot_seconds",
                        cw_json_seconds((uint64_t)1 << transfers->width_log));
    json_object_set_new(object, "history", describe_history(transfers));
    g_hash_table_unref(transfers->rows_by_site);
    g_ptr_array_unref(transfers->rows);
    g_clear_pointer(&transfers->spans, cw_copy_spans_free);
    g_free(transfers);
    return object;
}
