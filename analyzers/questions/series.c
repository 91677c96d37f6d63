#include "analyzers/questions/series.h"

#include "analyzers/questions/values.h"

static struct cw_series_key key_of(enum cw_measure measure, enum cw_account account, int device)
{
    return (struct cw_series_key){measure, account, account == CW_ACCOUNT_PINNED ? -1 : device};
}

struct cw_series_key cw_series_of_block(const struct cw_live_block *block)
{
    if (!cw_memory_is_tensor(block->kind))
        return key_of(CW_IN_BLOCKS, cw_memory_account(block->kind), block->device);
    return key_of(CW_IN_TENSORS,
                  block->kind == CW_MEMORY_TENSOR ? CW_ACCOUNT_DEVICE : CW_ACCOUNT_PINNED,
                  block->device);
}

/* The calls that make tensors are named after the libraries that own the caches. */
struct cw_series_key cw_series_of_segment(const struct cw_live_block *block, const char *library)
{
    bool per_thread;
    enum cw_account account = cw_memory_account(block->kind);
    if (!library || !cw_call_from_symbol(library, &per_thread))
        account = CW_ACCOUNT_UNCOUNTED;
    return key_of(CW_IN_CACHES, account == CW_ACCOUNT_MANAGED ? CW_ACCOUNT_DEVICE : account,
                  block->device);
}

char *cw_series_title(struct cw_series_key key)
{
    static const char *const titles[CW_MEASURE_COUNT][CW_ACCOUNT_UNCOUNTED] = {
        {"Memory", "Managed memory", "Pinned host memory"},
        {"Tensors", NULL, "Pinned tensors"},
        {"Reserved for tensors", NULL, "Reserved for pinned tensors"}};
    const char *title = titles[key.measure][key.account];
    return key.device < 0 ? g_strdup(title) : g_strdup_printf("%s on device %d", title, key.device);
}

static void free_series(void *data)
{
    struct cw_series *series = data;
    cw_history_free(series->history);
    g_free(series);
}

GPtrArray *cw_series_list_new(void)
{
    return g_ptr_array_new_with_free_func(free_series);
}

static int compare(struct cw_series_key a, struct cw_series_key b)
{
    if (a.measure != b.measure)
        return (int)a.measure - (int)b.measure;
    return a.account != b.account ? (int)a.account - (int)b.account : a.device - b.device;
}

static struct cw_series *find_or_add(GPtrArray *list, struct cw_series_key key)
{
    for (guint i = 0; i < list->len; i++) {
        struct cw_series *series = list->pdata[i];
        if (!compare(series->key, key))
            return series;
    }
    struct cw_series *series = g_new(struct cw_series, 1);
    *series = (struct cw_series){.key = key, .history = cw_history_new()};
    g_ptr_array_add(list, series);
    return series;
}

struct cw_series *cw_series_for(GPtrArray *list, struct cw_series_key key)
{
    struct cw_series *series = key.account == CW_ACCOUNT_UNCOUNTED ? NULL : find_or_add(list, key);
    if (series && key.measure == CW_IN_TENSORS)
        series->reserved = find_or_add(list, key_of(CW_IN_CACHES, key.account, key.device));
    return series;
}

static int by_key(const void *left, const void *right)
{
    return compare((*(struct cw_series *const *)left)->key,
                   (*(struct cw_series *const *)right)->key);
}

void cw_series_list_sort(GPtrArray *list)
{
    g_ptr_array_sort(list, by_key);
}

static void look_for_peak(struct cw_series *series, uint64_t time)
{
    if (series->bytes <= series->peak_bytes)
        return;
    series->peak_bytes = series->bytes;
    series->peak_time = time;
    series->peaks++;
    series->reserved_at_peak = series->reserved ? series->reserved->bytes : 0;
}

/* What is live when the span of time begins is the first sample, and may be the peak. */
static void start(struct cw_series *series, uint64_t time)
{
    if (series->started)
        return;
    series->started = true;
    cw_history_mark(series->history, time);
    look_for_peak(series, time);
}

bool cw_series_is_open(struct cw_series *series, const struct cw_replayed_process *process)
{
    const struct cw_trace_filter *filter = process->filter;
    if (filter->until && process->now > filter->until)
        return false;
    if (process->now >= filter->from)
        start(series, filter->from);
    return true;
}

void cw_series_add(struct cw_series *series, const struct cw_replayed_process *process,
                   unsigned share, uint64_t bytes)
{
    series->bytes += bytes;
    cw_history_add(series->history, series->started ? process->now : CW_UNRECORDED, share, bytes);
    if (series->started)
        look_for_peak(series, process->now);
}

static json_t *describe_course(struct cw_series *series, const struct cw_replayed_process *process)
{
    const struct cw_trace_filter *filter = process->filter;
    start(series, filter->from);
    cw_history_mark(series->history,
                    filter->until ? MIN(filter->until, process->now) : process->now);
    g_autofree char *title = cw_series_title(series->key);
    json_t *object = json_pack("{so so so ss}", "peak_bytes", cw_json_number(series->peak_bytes),
                               "peak_seconds", cw_json_seconds(series->peak_time), "final_bytes",
                               cw_json_number(series->bytes), "title", title);
    cw_history_describe(series->history, object);
    return object;
}

json_t *cw_series_describe(struct cw_series *series, const struct cw_replayed_process *process)
{
    static const char *const ids[][CW_ACCOUNT_UNCOUNTED] = {{"device", "managed", "pinned"},
                                                            {"tensors", NULL, "pinned_tensors"}};
    json_t *object = json_pack("{ss so}", "memory", ids[series->key.measure][series->key.account],
                               "device", cw_json_device(series->key.device));
    json_object_update_new(object, describe_course(series, process));
    if (series->reserved) {
        cw_set_number(object, "reserved_at_peak_bytes", series->reserved_at_peak);
        json_object_set_new(object, "reserved", describe_course(series->reserved, process));
    }
    return object;
}
