#include "analyzers/questions/lanes.h"

#include <inttypes.h>

#include "analyzers/questions/transfers.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"

enum {
    BARS_MAX = 6000,
    LANES_MAX = 24,
    RANGE_DEPTH_MAX = 4,
    STREAM_LEGACY = 1,
    STREAM_PER_THREAD = 2
};

struct bar {
    uint64_t start, end, count, bytes;
    uint64_t weight;  /* of its largest member, which the rest describes */
    uint32_t subject; /* a stack or a range */
    uint8_t direction;
};

struct lane {
    uint64_t key;
    char *name;
    GArray *bars;
};

struct group {
    struct lane lanes[LANES_MAX + 1]; /* the last takes what the others have no room for */
    size_t lane_count, bar_count;
    unsigned width_log;
    uint64_t members;
};

struct cw_lanes {
    struct cw_replayed_process *process;
    struct group calls, device, ranges;
    struct cw_transfers *copies;
};

struct cw_lanes *cw_lanes_begin(struct cw_replayed_process *process)
{
    struct cw_lanes *lanes = g_new0(struct cw_lanes, 1);
    lanes->process = process;
    lanes->copies = cw_transfers_new();
    cw_transfers_keep_spans(lanes->copies);
    return lanes;
}

uint64_t cw_lane_key(const struct cw_traced_move *move)
{
    uint64_t stream = MAX(move->stream, STREAM_LEGACY);
    if (stream == STREAM_PER_THREAD)
        stream |= (uint64_t)move->thread << 8;
    return stream ^ (uint64_t)(uint8_t)move->device << 56;
}

char *cw_stream_name(const struct cw_traced_move *move)
{
    g_autofree char *place =
        move->device < 0 ? g_strdup("host") : g_strdup_printf("device %d", move->device);
    if (move->stream <= STREAM_LEGACY)
        return g_strdup_printf("%s, default stream", place);
    if (move->stream == STREAM_PER_THREAD)
        return g_strdup_printf("%s, stream of thread %" PRIu32, place, move->thread);
    return g_strdup_printf("%s, stream %#" PRIx64, place, move->stream);
}

/* A new lane has no name yet. */
static struct lane *lane_of(struct group *group, uint64_t key)
{
    for (size_t i = 0; i < group->lane_count; i++) {
        if (group->lanes[i].key == key || i == LANES_MAX)
            return &group->lanes[i];
    }
    struct lane *lane = &group->lanes[group->lane_count];
    lane->key = key;
    lane->bars = g_array_new(false, false, sizeof(struct bar));
    if (group->lane_count++ == LANES_MAX)
        lane->name = g_strdup("all others");
    return lane;
}

static bool absorb(const struct group *group, struct bar *bar, const struct bar *next)
{
    if (next->start >> group->width_log > bar->start >> group->width_log)
        return false;
    struct bar merged = next->weight > bar->weight ? *next : *bar;
    merged.start = MIN(bar->start, next->start);
    merged.end = MAX(bar->end, next->end);
    merged.count = bar->count + next->count;
    merged.bytes = bar->bytes + next->bytes;
    *bar = merged;
    return true;
}

static void widen(struct group *group)
{
    group->width_log++;
    group->bar_count = 0;
    for (size_t i = 0; i < group->lane_count; i++) {
        GArray *array = group->lanes[i].bars;
        struct bar *bars = (void *)array->data;
        guint kept = 0;
        for (guint next = 1; next < array->len; next++) {
            if (!absorb(group, &bars[kept], &bars[next]))
                bars[++kept] = bars[next];
        }
        g_array_set_size(array, kept + 1);
        group->bar_count += array->len;
    }
}

static void add_bar(struct group *group, struct lane *lane, struct bar bar)
{
    group->members++;
    GArray *bars = lane->bars;
    if (bars->len && absorb(group, &g_array_index(bars, struct bar, bars->len - 1), &bar))
        return;
    g_array_append_val(bars, bar);
    if (++group->bar_count <= BARS_MAX)
        return;
    while (group->bar_count > BARS_MAX * 3 / 4)
        widen(group);
}

static struct bar bar_of(const struct cw_lanes *lanes, const struct cw_trace_event *event)
{
    uint64_t start = cw_process_time(lanes->process, event->start);
    return (struct bar){.start = start,
                        .end = cw_process_time(lanes->process, event->start + event->duration),
                        .count = 1};
}

static void add_range(struct cw_lanes *lanes, const struct cw_trace_event *event)
{
    const struct cw_range *range = cw_process_range(lanes->process, event->range);
    if (!range || range->depth >= RANGE_DEPTH_MAX)
        return;
    struct lane *lane = lane_of(&lanes->ranges, event->thread << 8 | range->depth);
    if (!lane->name)
        lane->name =
            g_strdup_printf("thread %" PRIu64 ", NVTX level %u", event->thread, range->depth + 1);
    struct bar bar = bar_of(lanes, event);
    bar.weight = event->duration;
    bar.subject = (uint32_t)event->range;
    add_bar(&lanes->ranges, lane, bar);
}

void cw_lanes_step(struct cw_lanes *lanes, const struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    cw_transfers_step(lanes->copies, lanes->process, step);
    if (step->selected && event->type == CW_ON_RANGE_SPAN)
        add_range(lanes, event);
    if (!step->selected || !step->move || event->type == CW_ON_PAYLOAD)
        return;
    struct group *group = event->type == CW_ON_DEVICE_TIME ? &lanes->device : &lanes->calls;
    struct lane *lane = lane_of(group, cw_lane_key(step->move));
    if (!lane->name)
        lane->name = cw_stream_name(step->move);
    struct bar bar = bar_of(lanes, event);
    bar.weight = bar.bytes = step->move->bytes;
    bar.subject = step->move->stack;
    bar.direction = step->move->direction;
    add_bar(group, lane, bar);
}

/* A name's place in the list, which `places` tracks. */
static json_t *place_of(json_t *names, json_t *places, const char *name)
{
    if (!json_object_get(places, name)) {
        json_object_set_new(places, name, cw_json_number(json_array_size(names)));
        json_array_append_new(names, json_string(name));
    }
    return json_object_get(places, name);
}

static json_t *describe_group(struct cw_lanes *lanes, const struct group *group, json_t *names)
{
    json_auto_t *places = json_object();
    json_t *list = json_array();
    for (size_t i = 0; i < group->lane_count; i++) {
        const struct lane *lane = &group->lanes[i];
        json_t *bars = json_array();
        for (guint j = 0; j < lane->bars->len; j++) {
            const struct bar *bar = &g_array_index(lane->bars, struct bar, j);
            const char *name = group == &lanes->ranges
                                   ? cw_process_range(lanes->process, bar->subject)->name
                                   : cw_call_site_of(lanes->process->sites, bar->subject)->label;
            json_array_append_new(
                bars, json_pack("[ooooiO]", cw_json_seconds(bar->start), cw_json_seconds(bar->end),
                                cw_json_number(bar->count), cw_json_number(bar->bytes),
                                bar->direction, place_of(names, places, name)));
        }
        json_array_append_new(list, json_pack("{ss so}", "name", lane->name, "bars", bars));
    }
    return list;
}

static void clear_group(struct group *group)
{
    for (size_t i = 0; i < group->lane_count; i++) {
        g_free(group->lanes[i].name);
        g_array_unref(group->lanes[i].bars);
    }
}

static int by_key(const void *left, const void *right)
{
    const struct lane *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

json_t *cw_lanes_end(struct cw_lanes *lanes)
{
    bool on_device = lanes->device.members * 2 > lanes->calls.members;
    qsort(lanes->ranges.lanes, MIN(lanes->ranges.lane_count, LANES_MAX), sizeof(struct lane),
          by_key);
    json_t *names = json_array();
    json_t *streams = describe_group(lanes, on_device ? &lanes->device : &lanes->calls, names);
    json_t *ranges = describe_group(lanes, &lanes->ranges, names);
    clear_group(&lanes->calls);
    clear_group(&lanes->device);
    clear_group(&lanes->ranges);
    json_auto_t *copies = cw_transfers_finish(lanes->copies);
    g_free(lanes);
    return json_pack("{sb so so so sO}", "on_device", on_device, "streams", streams, "ranges",
                     ranges, "names", names, "by_site", json_object_get(copies, "by_site"));
}
