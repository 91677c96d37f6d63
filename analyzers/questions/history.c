#include "analyzers/questions/history.h"

#include "analyzers/questions/values.h"

enum {
    SAMPLES_MAX = 2048,
    SHARES_MAX = 16 /* a sample names its largest sites; the rest are only in its total */
};

/* The moments between two samples, of which only the bounds are kept. */
struct merged {
    uint64_t count, since, low, high;
};

struct history_sample {
    uint64_t time, bytes;
    struct merged before;
    uint64_t share_bytes[SHARES_MAX]; /* largest first, then zeros */
    unsigned share_sites[SHARES_MAX];
};

struct cw_history {
    GPtrArray *labels;
    GHashTable *indexes; /* by label, plus one */
    GArray *levels, *samples;
    unsigned width_log;
    uint64_t bytes, peaks;

    /* The slot that is being filled. Its two samples get their shares when it is closed. */
    bool open, last_is_highest;
    struct history_sample highest, last;
};

struct cw_history *cw_history_new(void)
{
    struct cw_history *history = g_new0(struct cw_history, 1);
    history->labels = g_ptr_array_new();
    history->indexes = g_hash_table_new(NULL, NULL);
    history->levels = g_array_new(false, true, sizeof(struct cw_level));
    history->samples = g_array_new(false, false, sizeof(struct history_sample));
    return history;
}

void cw_history_free(struct cw_history *history)
{
    g_ptr_array_unref(history->labels);
    g_hash_table_unref(history->indexes);
    g_array_unref(history->levels);
    g_array_unref(history->samples);
    g_free(history);
}

unsigned cw_history_site(struct cw_history *history, const char *label)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(history->indexes, label));
    if (!number) {
        g_ptr_array_add(history->labels, (char *)label);
        number = history->labels->len;
        g_hash_table_insert(history->indexes, (char *)label, GUINT_TO_POINTER(number));
        g_array_set_size(history->levels, number);
    }
    return number - 1;
}

static void offer_share(struct history_sample *sample, unsigned site, uint64_t bytes)
{
    int place = SHARES_MAX - 1;
    if (bytes <= sample->share_bytes[place])
        return;
    for (; place > 0 && bytes > sample->share_bytes[place - 1]; place--) {
        sample->share_bytes[place] = sample->share_bytes[place - 1];
        sample->share_sites[place] = sample->share_sites[place - 1];
    }
    sample->share_bytes[place] = bytes;
    sample->share_sites[place] = site;
}

static bool in_one_slot(const struct cw_history *history, uint64_t a, uint64_t b)
{
    return a >> history->width_log == b >> history->width_log;
}

static struct merged join(struct merged a, struct merged b)
{
    if (!a.count || !b.count)
        return a.count ? a : b;
    return (struct merged){a.count + b.count, a.since, MIN(a.low, b.low), MAX(a.high, b.high)};
}

/* What the next sample inherits if this one is dropped. */
static struct merged remains_of(const struct history_sample *sample)
{
    return join(sample->before, (struct merged){1, sample->time, sample->bytes, sample->bytes});
}

static void thin_out(struct cw_history *history)
{
    struct history_sample *samples = (void *)history->samples->data;
    guint count = history->samples->len, kept = 0;
    for (guint first = 0, end; first < count; first = end) {
        guint highest = first;
        for (end = first + 1;
             end < count && in_one_slot(history, samples[first].time, samples[end].time); end++)
            highest = samples[end].bytes > samples[highest].bytes ? end : highest;
        for (guint i = first; i < end; i++) {
            if (i == highest || i + 1 == end)
                samples[kept++] = samples[i];
            else
                samples[i + 1].before = join(remains_of(&samples[i]), samples[i + 1].before);
        }
    }
    g_array_set_size(history->samples, kept);
}

static void close_slot(struct cw_history *history)
{
    if (!history->open)
        return;
    history->open = false;
    struct history_sample highest = history->highest, last = history->last;
    for (unsigned site = 0; site < history->levels->len; site++) {
        const struct cw_level *level = &g_array_index(history->levels, struct cw_level, site);
        offer_share(&highest, site, cw_level_at(level, history->peaks));
        offer_share(&last, site, level->now);
    }
    g_array_append_val(history->samples, highest);
    if (!history->last_is_highest)
        g_array_append_val(history->samples, last);
    if (history->samples->len <= SAMPLES_MAX)
        return;
    while (history->samples->len > SAMPLES_MAX * 3 / 4) {
        history->width_log++;
        thin_out(history);
    }
}

static void leave_old_slot(struct cw_history *history, uint64_t time)
{
    if (time == CW_UNRECORDED || !in_one_slot(history, history->last.time, time))
        close_slot(history);
}

void cw_history_mark(struct cw_history *history, uint64_t time)
{
    leave_old_slot(history, time);
    struct history_sample *highest = &history->highest, *last = &history->last;
    const struct merged nothing = {0};
    last->before = history->open && !history->last_is_highest ? remains_of(last) : nothing;
    last->time = time;
    last->bytes = history->bytes;
    history->last_is_highest = !history->open || last->bytes > highest->bytes;
    if (history->last_is_highest) {
        history->peaks++;
        highest->before = history->open ? join(remains_of(highest), last->before) : nothing;
        highest->time = time;
        highest->bytes = last->bytes;
    }
    history->open = true;
}

void cw_history_add(struct cw_history *history, uint64_t time, unsigned site, uint64_t change)
{
    leave_old_slot(history, time);
    cw_level_add(&g_array_index(history->levels, struct cw_level, site), history->peaks, change);
    history->bytes += change;
    if (time != CW_UNRECORDED)
        cw_history_mark(history, time);
}

static json_t *describe_sample(const struct history_sample *sample)
{
    json_t *sites = json_array(), *bytes = json_array();
    for (int i = 0; i < SHARES_MAX && sample->share_bytes[i]; i++) {
        json_array_append_new(sites, json_integer(sample->share_sites[i]));
        json_array_append_new(bytes, cw_json_number(sample->share_bytes[i]));
    }
    const struct merged *before = &sample->before;
    json_t *merged =
        before->count
            ? json_pack("{so so so so}", "count", cw_json_number(before->count), "from_seconds",
                        cw_json_seconds(before->since), "low_bytes", cw_json_number(before->low),
                        "high_bytes", cw_json_number(before->high))
            : NULL;
    return json_pack("{so so so so so*}", "seconds", cw_json_seconds(sample->time), "bytes",
                     cw_json_number(sample->bytes), "sites", sites, "site_bytes", bytes, "merged",
                     merged);
}

void cw_history_describe(struct cw_history *history, json_t *object)
{
    close_slot(history);
    json_t *labels = json_array(), *samples = json_array();
    for (guint i = 0; i < history->labels->len; i++)
        json_array_append_new(labels, json_string(history->labels->pdata[i]));
    for (guint i = 0; i < history->samples->len; i++)
        json_array_append_new(
            samples, describe_sample(&g_array_index(history->samples, struct history_sample, i)));
    json_object_set_new(object, "sites", labels);
    json_object_set_new(object, "history", samples);
}
