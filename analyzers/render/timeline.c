#include "analyzers/render/timeline.h"

#include <inttypes.h>
#include <string.h>

#include "analyzers/questions/lanes.h"
#include "analyzers/questions/series.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"
#include "report/filter.h"
#include "report/words.h"

enum {
    FIRST_OWN_ID = 1 << 23, /* above any process or thread id of Linux */
    RANGE_TRACK = 3         /* no stream has this key, shifted or not */
};

struct cw_timeline {
    FILE *out;
    bool written;
    int next_id;
    uint64_t flows;
    GHashTable *pids;
    int64_t clock_offset; /* of the first process, whose clock the others are shown on */
};

struct track {
    uint64_t id;
    uint64_t end; /* of its latest copy or fill */
};

struct cw_timeline_process {
    struct cw_timeline *timeline;
    struct cw_replayed_process *process;
    int pid;
    double shift;
    GHashTable *tracks;   /* by the key of a stream or of a thread's ranges */
    GHashTable *counters; /* their bytes, by name */
    json_t *held;         /* the findings that may yet be withdrawn, by id */
    bool started;         /* the filter's span of time has begun */
    bool has_tensors;
    /* The caches' bytes get counters only once there are tensors to compare them with. */
    uint64_t reserved[CW_ACCOUNT_UNCOUNTED][UINT8_MAX + 1];
};

/* Takes the object over. Track 0 stands for the whole process. */
static void emit(struct cw_timeline_process *tracks, const char *phase, const char *name,
                 uint64_t track, json_t *object)
{
    cw_set_text(object, "ph", phase);
    cw_set_text(object, "name", name);
    cw_set_number(object, "pid", (uint32_t)tracks->pid);
    cw_set_number(object, "tid", track ? track : (uint32_t)tracks->pid);
    g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(16));
    if (text)
        fprintf(tracks->timeline->out, "%s\n%s", tracks->timeline->written ? "," : "", text);
    tracks->timeline->written |= text != NULL;
    json_decref(object);
}

static json_t *at(const struct cw_timeline_process *tracks, uint64_t time, const char *category)
{
    return json_pack("{sf ss}", "ts", ((double)time + tracks->shift) / 1000, "cat", category);
}

static void emit_slice(struct cw_timeline_process *tracks, const struct cw_trace_event *event,
                       const char *category, const char *name, uint64_t track, json_t *arguments)
{
    json_t *slice = at(tracks, event->start, category);
    json_object_set_new(slice, "dur", json_real((double)event->duration / 1000));
    json_object_set_new(slice, "args", arguments);
    emit(tracks, "X", name, track, slice);
}

static void emit_name(struct cw_timeline_process *tracks, const char *what, uint64_t track,
                      const char *name)
{
    emit(tracks, "M", what, track, json_pack("{s{so}}", "args", "name", cw_json_text(name)));
}

static void *begin_process(struct cw_replayed_process *process, void *data)
{
    struct cw_timeline *timeline = data;
    const struct cw_traced_process *record = process->record;
    if (!g_hash_table_size(timeline->pids))
        timeline->clock_offset = process->clock_offset;
    struct cw_timeline_process *tracks = g_new0(struct cw_timeline_process, 1);
    tracks->timeline = timeline;
    tracks->process = process;
    tracks->shift =
        (double)(int64_t)((uint64_t)process->clock_offset - (uint64_t)timeline->clock_offset);
    tracks->tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tracks->counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    tracks->held = json_object();
    bool first_use = g_hash_table_add(timeline->pids, GINT_TO_POINTER(record->pid));
    tracks->pid = first_use ? record->pid : timeline->next_id++;
    g_autofree char *name =
        g_strdup_printf("%s (%s:%d)", record->command, record->host, record->pid);
    emit_name(tracks, "process_name", 0, name);
    return tracks;
}

/* A stream's track, or with no move that of a thread's ranges. */
static struct track *track_of(struct cw_timeline_process *tracks, const struct cw_traced_move *move,
                              uint64_t thread)
{
    void *key = GSIZE_TO_POINTER(move ? cw_lane_key(move) : thread << 8 | RANGE_TRACK);
    struct track *track = g_hash_table_lookup(tracks->tracks, key);
    if (!track) {
        track = g_new0(struct track, 1);
        track->id = (uint64_t)tracks->timeline->next_id++;
        g_hash_table_insert(tracks->tracks, key, track);
        g_autofree char *name =
            move ? cw_stream_name(move) : g_strdup_printf("NVTX ranges of thread %" PRIu64, thread);
        emit_name(tracks, "thread_name", track->id, name);
    }
    return track;
}

static const char *move_name(const struct cw_traced_move *move)
{
    return move->direction == CW_FILLED ? "fill" : cw_direction_id(move->direction);
}

static void emit_call(struct cw_timeline_process *tracks, const struct cw_replay_step *step)
{
    const struct cw_trace_event *event = step->event;
    json_t *arguments = json_object();
    if (event->bytes || step->block)
        cw_set_number(arguments, "bytes", step->block ? step->block->bytes : event->bytes);
    if (step->move)
        cw_set_text(arguments, "direction", move_name(step->move));
    if (event->status)
        cw_set_number(arguments, "status", event->status);
    if (event->stack)
        cw_set_text(arguments, "where",
                    cw_call_site_of(tracks->process->sites, (uint32_t)event->stack)->label);
    emit_slice(tracks, event, "call", event->text.call, event->thread, arguments);
}

static void emit_device_move(struct cw_timeline_process *tracks, const struct cw_replay_step *step)
{
    const struct cw_traced_move *move = step->move;
    struct track *track = track_of(tracks, move, 0);
    struct cw_trace_event span = *step->event;
    /* The clocks agree only to a microsecond or so, and Perfetto drops a flow that runs backwards.
     */
    if (span.start <= move->start)
        span.start = move->start + 1;
    /* It also drops a slice that starts inside the one before, as rounding can make it. */
    uint64_t end_time = span.start + span.duration, flow = ++tracks->timeline->flows;
    if (span.start <= track->end && track->end < end_time) {
        span.start = track->end + 1;
        span.duration = end_time - span.start;
    }
    track->end = end_time;
    emit_slice(tracks, &span, "device", move_name(move), track->id,
               json_pack("{so ss}", "bytes", cw_json_number(move->bytes), "where",
                         cw_call_site_of(tracks->process->sites, move->stack)->label));
    json_t *start = at(tracks, move->start, "flow"), *end = at(tracks, span.start, "flow");
    cw_set_number(start, "id", flow);
    cw_set_number(end, "id", flow);
    cw_set_text(end, "bp", "e"); /* to the slice that encloses it */
    emit(tracks, "s", "enqueue", move->thread, start);
    emit(tracks, "f", "enqueue", track->id, end);
}

static void emit_counter(struct cw_timeline_process *tracks, const char *name, uint64_t time,
                         uint64_t bytes)
{
    json_t *counter = at(tracks, tracks->process->began + time, "memory");
    cw_set_number(cw_object_at(counter, "args"), "bytes", bytes);
    emit(tracks, "C", name, 0, counter);
}

/* What is held when the span of time begins may never change inside it. */
static void start_counters(struct cw_timeline_process *tracks)
{
    tracks->started = true;
    GHashTableIter counters;
    g_hash_table_iter_init(&counters, tracks->counters);
    for (void *name, *bytes; g_hash_table_iter_next(&counters, &name, &bytes);) {
        if (*(uint64_t *)bytes)
            emit_counter(tracks, name, tracks->process->filter->from, *(uint64_t *)bytes);
    }
}

static uint64_t *counter_of(struct cw_timeline_process *tracks, const char *name)
{
    uint64_t *bytes = g_hash_table_lookup(tracks->counters, name);
    if (!bytes)
        g_hash_table_insert(tracks->counters, g_strdup(name), bytes = g_new0(uint64_t, 1));
    return bytes;
}

static void add_to_counter(struct cw_timeline_process *tracks, const char *name, uint64_t change)
{
    const struct cw_replayed_process *process = tracks->process;
    uint64_t bytes = *counter_of(tracks, name) += change;
    if (cw_filter_takes_time(process->filter, process->now))
        emit_counter(tracks, name, process->now, bytes);
}

static void count_reserved(struct cw_timeline_process *tracks, struct cw_series_key key,
                           uint64_t change)
{
    uint64_t bytes = tracks->reserved[key.account][(uint8_t)key.device] += change;
    key.measure = CW_IN_CACHES;
    g_autofree char *name = cw_series_title(key);
    if (tracks->has_tensors)
        add_to_counter(tracks, name, bytes - *counter_of(tracks, name));
}

static void count_block(struct cw_timeline_process *tracks, const struct cw_replay_step *step)
{
    const struct cw_live_block *block = step->block;
    struct cw_series_key key = cw_series_of_block(block);
    if (key.account == CW_ACCOUNT_UNCOUNTED || !block->selected)
        return;
    uint64_t change = step->event->type == CW_ON_ALLOC ? block->bytes : -block->bytes;
    const struct cw_call_site *site = cw_call_site_of(tracks->process->sites, block->stack);
    g_autofree char *name = cw_series_title(key);
    if (key.measure == CW_IN_TENSORS) {
        g_autofree char *line = g_strdup_printf("%s: %s", name, site->label);
        tracks->has_tensors = true;
        if (!g_hash_table_contains(tracks->counters, name))
            count_reserved(tracks, key, 0);
        add_to_counter(tracks, line, change);
    }
    add_to_counter(tracks, name, change);
    key = cw_series_of_segment(block, site->library);
    if (key.account != CW_ACCOUNT_UNCOUNTED)
        count_reserved(tracks, key, change);
}

static void emit_finding(struct cw_timeline_process *tracks, uint64_t time, const char *rule,
                         const char *message)
{
    json_t *instant = at(tracks, time, "finding");
    cw_set_text(instant, "s", "p"); /* it belongs to the whole process */
    cw_set_text(cw_object_at(instant, "args"), "message", message);
    emit(tracks, "i", rule, 0, instant);
}

/* A held finding has no event of its own, only its lines in the journal. */
static void follow_held(struct cw_timeline_process *tracks, const struct cw_trace_event *event)
{
    if (!json_object_size(tracks->held) && !strstr(event->text.line, "\"held\":"))
        return;
    json_auto_t *line = json_loads(event->text.line, 0, NULL);
    if (cw_flag_at(line, "held") && !cw_finding_is_muted(line)) {
        cw_set_number(line, "time", event->time);
        json_object_set(tracks->held, CW_NUMBER(cw_number_at(line, "id")), line);
    } else if (cw_text_is(line, "type", "count") && !cw_number_at(line, "count")) {
        json_object_del(tracks->held, CW_NUMBER(cw_number_at(line, "id")));
    }
}

/* At an exit they are judged anew; without one they stand. */
static void emit_held(struct cw_timeline_process *tracks)
{
    const struct cw_replayed_process *process = tracks->process;
    const char *id;
    json_t *finding;
    json_object_foreach (tracks->held, id, finding) {
        uint64_t time = cw_number_at(finding, "time");
        if (cw_filter_takes_time(process->filter, cw_process_time(process, time)))
            emit_finding(tracks, time, cw_text_at(finding, "rule"), cw_text_at(finding, "message"));
    }
}

static void take_step(void *state, const struct cw_replay_step *step)
{
    struct cw_timeline_process *tracks = state;
    const struct cw_trace_event *event = step->event;
    const struct cw_range *range;
    if (!tracks->started && tracks->process->now >= tracks->process->filter->from)
        start_counters(tracks);
    if (event->type == CW_ON_JOURNAL)
        follow_held(tracks, event);
    if (step->block)
        count_block(tracks, step);
    /* A tensor is no call, and its counters say where it was made. */
    if (!step->selected || (step->block && cw_memory_is_tensor(step->block->kind)))
        return;
    if (cw_event_is_call(event))
        emit_call(tracks, step);
    else if (event->type == CW_ON_DEVICE_TIME)
        emit_device_move(tracks, step);
    else if (event->type == CW_ON_FINDING)
        emit_finding(tracks, event->time, event->text.rule, event->text.message);
    else if (event->type == CW_ON_RANGE_SPAN &&
             (range = cw_process_range(tracks->process, event->range)))
        emit_slice(tracks, event, "range", range->name, track_of(tracks, NULL, event->thread)->id,
                   json_object());
}

static void end_process(void *state)
{
    struct cw_timeline_process *tracks = state;
    if (!tracks->process->record->ended)
        emit_held(tracks);
    g_hash_table_unref(tracks->tracks);
    g_hash_table_unref(tracks->counters);
    json_decref(tracks->held);
    g_free(tracks);
}

struct cw_replay_observer cw_timeline_open(FILE *out)
{
    struct cw_timeline *timeline = g_new(struct cw_timeline, 1);
    *timeline = (struct cw_timeline){
        .out = out, .next_id = FIRST_OWN_ID, .pids = g_hash_table_new(NULL, NULL)};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    return (struct cw_replay_observer){begin_process, take_step, end_process, timeline};
}

void cw_timeline_close(const struct cw_replay_observer *observer)
{
    struct cw_timeline *timeline = observer->data;
    fputs("\n]}\n", timeline->out);
    g_hash_table_unref(timeline->pids);
    g_free(timeline);
}
