#include "analyzers/questions/history.h"

#include "analyzers/questions/values.h"

enum {
    SLOTS_MAX = 1024,
    SHARES_MAX = 16 /* a sample names its largest sites; the rest are only in its total */
};

struct history_sample {
    uint64_t time, bytes;
    uint64_t share_bytes[SHARES_MAX]; /* largest first, then zeros */
    unsigned share_sites[SHARES_MAX];
};

struct history_slot {
    struct history_sample highest, last;
};

struct cw_history {
    GPtrArray *labels;
    GHashTable *indexes; /* by label, plus one */
    GArray *levels, *slots;
    unsigned width_log;
    uint64_t bytes;

    /* The slot that is being filled. */
    bool open;
    uint64_t peaks, highest, highest_time, last_time;
};

struct cw_history *cw_history_new(void)
{
    struct cw_history *history = g_new0(struct cw_history, 1);
    history->labels = g_ptr_array_new();
    history->indexes = g_hash_table_new(NULL, NULL);
    history->levels = g_array_new(false, true, sizeof(struct cw_level));
    history->slots = g_array_new(false, false, sizeof(struct history_slot));
    return history;
}

void cw_history_free(struct cw_history *history)
{
    g_ptr_array_unref(history->labels);
    g_hash_table_unref(history->indexes);
    g_array_unref(history->levels);
    g_array_unref(history->slots);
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

static void merge_slots(struct cw_history *history)
{
    struct history_slot *slots = (void *)history->slots->data;
    guint kept = 0;
    for (guint i = 1; i < history->slots->len; i++) {
        if (!in_one_slot(history, slots[kept].last.time, slots[i].last.time)) {
            slots[++kept] = slots[i];
            continue;
        }
        if (slots[i].highest.bytes > slots[kept].highest.bytes)
            slots[kept].highest = slots[i].highest;
        slots[kept].last = slots[i].last;
    }
    g_array_set_size(history->slots, kept + 1);
}

static void close_slot(struct cw_history *history)
{
    if (!history->open)
        return;
    history->open = false;
    struct history_slot slot = {
        .highest = {.time = history->highest_time, .bytes = history->highest},
        .last = {.time = history->last_time, .bytes = history->bytes}};
    for (unsigned site = 0; site < history->levels->len; site++) {
        const struct cw_level *level = &g_array_index(history->levels, struct cw_level, site);
        offer_share(&slot.highest, site, cw_level_at(level, history->peaks));
        offer_share(&slot.last, site, level->now);
    }
    g_array_append_val(history->slots, slot);
    if (history->slots->len <= SLOTS_MAX)
        return;
    while (history->slots->len > SLOTS_MAX * 3 / 4) {
        history->width_log++;
        merge_slots(history);
    }
}

static void leave_old_slot(struct cw_history *history, uint64_t time)
{
    if (time == CW_UNRECORDED || !in_one_slot(history, history->last_time, time))
        close_slot(history);
}

void cw_history_mark(struct cw_history *history, uint64_t time)
{
    leave_old_slot(history, time);
    if (!history->open || history->bytes > history->highest) {
        history->peaks++;
        history->highest = history->bytes;
        history->highest_time = time;
    }
    history->open = true;
    history->last_time = time;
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
    return json_pack("{so so so so}", "seconds", cw_json_seconds(sample->time), "bytes",
                     cw_json_number(sample->bytes), "sites", sites, "site_bytes", bytes);
}

void cw_history_describe(struct cw_history *history, json_t *object)
{
    close_slot(history);
    json_t *labels = json_array(), *samples = json_array();
    for (guint i = 0; i < history->labels->len; i++)
        json_array_append_new(labels, json_string(history->labels->pdata[i]));
    for (guint i = 0; i < history->slots->len; i++) {
        const struct history_slot *slot = &g_array_index(history->slots, struct history_slot, i);
        if (slot->highest.time != slot->last.time || slot->highest.bytes != slot->last.bytes)
            json_array_append_new(samples, describe_sample(&slot->highest));
        json_array_append_new(samples, describe_sample(&slot->last));
    }
    json_object_set_new(object, "sites", labels);
    json_object_set_new(object, "history", samples);
}
