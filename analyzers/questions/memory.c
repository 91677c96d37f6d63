#include "analyzers/questions/memory.h"

#include "analyzers/questions/history.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"
#include "report/offline/identity.h"

/* One kind of memory on one device. */
struct series {
    int device;
    enum cw_account account;
    bool started; /* the filter's span of time has begun */
    uint64_t bytes, peak_bytes, peak_time, peaks;
    struct cw_history *history;
};

/* The blocks of one kind that one stack allocates on one device. */
struct holder {
    const char *call;
    const struct cw_call_site *site;
    enum cw_memory kind;
    int device;
    struct series *series; /* NULL for a kind that is not counted */
    unsigned share;
    struct cw_level bytes, blocks;
    struct cw_tally unfreed;
};

struct cw_memory_analysis {
    struct cw_replayed_process *process;
    GPtrArray *series, *holders;
    GHashTable *by_stack, *by_words; /* holders */
};

const char *cw_account_id(enum cw_account account)
{
    static const char *const ids[] = {[CW_ACCOUNT_DEVICE] = "device",
                                      [CW_ACCOUNT_MANAGED] = "managed",
                                      [CW_ACCOUNT_PINNED] = "pinned"};
    return ids[account];
}

char *cw_memory_title(const char *account, int device)
{
    if (g_str_equal(account, "pinned"))
        return g_strdup("Pinned host memory");
    const char *kind = g_str_equal(account, "managed") ? "Managed memory" : "Memory";
    return device < 0 ? g_strdup(kind) : g_strdup_printf("%s on device %d", kind, device);
}

static void free_series(void *data)
{
    struct series *series = data;
    cw_history_free(series->history);
    g_free(series);
}

struct cw_memory_analysis *cw_memory_begin(struct cw_replayed_process *process)
{
    struct cw_memory_analysis *analysis = g_new(struct cw_memory_analysis, 1);
    analysis->process = process;
    analysis->series = g_ptr_array_new_with_free_func(free_series);
    analysis->holders = g_ptr_array_new_with_free_func(g_free);
    analysis->by_stack = g_hash_table_new(NULL, NULL);
    analysis->by_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return analysis;
}

static struct series *series_of(struct cw_memory_analysis *analysis,
                                const struct cw_live_block *block)
{
    enum cw_account account = cw_memory_account(block->kind);
    if (account == CW_ACCOUNT_UNCOUNTED)
        return NULL;
    int device = account == CW_ACCOUNT_PINNED ? -1 : block->device;
    for (guint i = 0; i < analysis->series->len; i++) {
        struct series *series = analysis->series->pdata[i];
        if (series->device == device && series->account == account)
            return series;
    }
    struct series *series = g_new(struct series, 1);
    *series = (struct series){.device = device, .account = account, .history = cw_history_new()};
    g_ptr_array_add(analysis->series, series);
    return series;
}

/* An unrolled loop has several stacks that read the same, and they are one holder. */
static struct holder *holder_by_words(struct cw_memory_analysis *analysis,
                                      const struct cw_live_block *block)
{
    const struct cw_call_site *site = cw_call_site_of(analysis->process->sites, block->stack);
    g_autofree char *stack = cw_finding_stack_key(site->members);
    g_autofree char *words =
        g_strdup_printf("%d %d %s %s", block->kind, block->device, block->call, stack);
    char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA1, words, -1);
    struct holder *holder = g_hash_table_lookup(analysis->by_words, key);
    if (!holder) {
        holder = g_new(struct holder, 1);
        *holder = (struct holder){.call = block->call,
                                  .site = site,
                                  .kind = block->kind,
                                  .device = block->device,
                                  .series = series_of(analysis, block)};
        g_autofree char *label = site->library
                                     ? g_strdup_printf("%s [%s]", site->label, site->library)
                                     : g_strdup(site->label);
        if (holder->series)
            holder->share = cw_history_site(holder->series->history, g_intern_string(label));
        g_ptr_array_add(analysis->holders, holder);
    }
    g_hash_table_insert(analysis->by_words, key, holder);
    return holder;
}

static struct holder *holder_of(struct cw_memory_analysis *analysis,
                                const struct cw_live_block *block)
{
    void *key = GSIZE_TO_POINTER(block->stack | (gsize)block->kind << 32 |
                                 (gsize)(uint8_t)block->device << 40);
    struct holder *holder = g_hash_table_lookup(analysis->by_stack, key);
    if (!holder) {
        holder = holder_by_words(analysis, block);
        g_hash_table_insert(analysis->by_stack, key, holder);
    }
    return holder;
}

static void look_for_peak(struct series *series, uint64_t time)
{
    if (series->bytes <= series->peak_bytes)
        return;
    series->peak_bytes = series->bytes;
    series->peak_time = time;
    series->peaks++;
}

/* What is live when the span of time begins is the first sample, and may be the peak. */
static void start(struct series *series, uint64_t time)
{
    if (series->started)
        return;
    series->started = true;
    cw_history_mark(series->history, time);
    look_for_peak(series, time);
}

static void change(const struct cw_replayed_process *process, struct holder *holder, uint64_t bytes,
                   uint64_t blocks)
{
    struct series *series = holder->series;
    const struct cw_trace_filter *filter = process->filter;
    if (!series || (filter->until && process->now > filter->until))
        return;
    if (process->now >= filter->from)
        start(series, filter->from);
    cw_level_add(&holder->bytes, series->peaks, bytes);
    cw_level_add(&holder->blocks, series->peaks, blocks);
    series->bytes += bytes;
    cw_history_add(series->history, series->started ? process->now : CW_UNRECORDED, holder->share,
                   bytes);
    if (series->started)
        look_for_peak(series, process->now);
}

void cw_memory_step(struct cw_memory_analysis *analysis, const struct cw_replay_step *step)
{
    const struct cw_live_block *block = step->block;
    if (!block || !block->selected)
        return;
    struct holder *holder = holder_of(analysis, block);
    bool begins = step->event->type == CW_ON_ALLOC;
    uint64_t blocks = begins ? 1 : UINT64_MAX;
    change(analysis->process, holder, blocks * block->bytes, blocks);
    if (cw_filter_takes_time(analysis->process->filter, block->born) &&
        (begins || !step->event->leaked)) {
        holder->unfreed.count += blocks;
        holder->unfreed.bytes += blocks * block->bytes;
    }
}

static json_t *describe_holding(const struct holder *holder, struct cw_tally tally)
{
    json_t *object =
        json_pack("{so so ss so so ss?}", "bytes", cw_json_number(tally.bytes), "blocks",
                  cw_json_number(tally.count), "kind", cw_memory_id(holder->kind), "device",
                  cw_json_device(holder->device), "call", cw_json_text(holder->call), "library",
                  holder->site->library);
    json_object_update(object, holder->site->members);
    return object;
}

static json_t *describe_series(const struct cw_memory_analysis *analysis, struct series *series)
{
    const struct cw_replayed_process *process = analysis->process;
    const struct cw_trace_filter *filter = process->filter;
    start(series, filter->from);
    cw_history_mark(series->history,
                    filter->until ? MIN(filter->until, process->now) : process->now);
    json_t *holdings = json_array();
    for (guint i = 0; i < analysis->holders->len; i++) {
        const struct holder *holder = analysis->holders->pdata[i];
        struct cw_tally tally = {cw_level_at(&holder->blocks, series->peaks),
                                 cw_level_at(&holder->bytes, series->peaks)};
        if (holder->series == series && tally.bytes)
            json_array_append_new(holdings, describe_holding(holder, tally));
    }
    cw_json_rank(holdings, "bytes");
    json_t *object =
        json_pack("{ss so so so so so}", "memory", cw_account_id(series->account), "device",
                  cw_json_device(series->device), "peak_bytes", cw_json_number(series->peak_bytes),
                  "peak_seconds", cw_json_seconds(series->peak_time), "final_bytes",
                  cw_json_number(series->bytes), "at_peak", holdings);
    g_autofree char *title = cw_memory_title(cw_account_id(series->account), series->device);
    cw_set_text(object, "title", title);
    cw_history_describe(series->history, object);
    return object;
}

static void describe_unfreed(const struct cw_memory_analysis *analysis, bool judged, json_t *object)
{
    json_t *leaks = json_array(), *held = json_array(), *live = json_array();
    struct cw_tally leaked = {0};
    for (guint i = 0; i < analysis->holders->len; i++) {
        const struct holder *holder = analysis->holders->pdata[i];
        if (!holder->unfreed.count || !cw_memory_can_leak(holder->kind))
            continue;
        json_t *list = holder->site->library ? held : judged ? leaks : live;
        json_array_append_new(list, describe_holding(holder, holder->unfreed));
        if (list == leaks) {
            leaked.count += holder->unfreed.count;
            leaked.bytes += holder->series ? holder->unfreed.bytes : 0;
        }
    }
    cw_json_rank(leaks, "bytes");
    cw_json_rank(held, "bytes");
    cw_json_rank(live, "bytes");
    json_object_update_new(object, json_pack("{sb so so so so so}", "leaks_judged", judged,
                                             "leaked_bytes", cw_json_number(leaked.bytes),
                                             "leaked_blocks", cw_json_number(leaked.count), "leaks",
                                             leaks, "held_by_libraries", held, "still_live", live));
}

static int by_account_and_device(const void *left, const void *right)
{
    const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;
    return a->account != b->account ? (int)a->account - (int)b->account : a->device - b->device;
}

json_t *cw_memory_end(struct cw_memory_analysis *analysis, bool leaks_judged)
{
    const struct cw_replayed_process *process = analysis->process;
    json_t *usage = json_array();
    g_ptr_array_sort(analysis->series, by_account_and_device);
    for (guint i = 0; process->now >= process->filter->from && i < analysis->series->len; i++)
        json_array_append_new(usage, describe_series(analysis, analysis->series->pdata[i]));
    json_t *object = json_pack("{so}", "usage", usage);
    describe_unfreed(analysis, leaks_judged, object);
    g_hash_table_unref(analysis->by_stack);
    g_hash_table_unref(analysis->by_words);
    g_ptr_array_unref(analysis->holders);
    g_ptr_array_unref(analysis->series);
    g_free(analysis);
    return object;
}
