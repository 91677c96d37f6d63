#include "analyzers/questions/memory.h"

#include "analyzers/questions/series.h"
#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"
#include "report/offline/identity.h"

/* The blocks of one kind that one stack allocates on one device. */
struct holder {
    const char *call;
    const struct cw_call_site *site;
    enum cw_memory kind;
    int device;
    const char *library;      /* whose own the blocks are; a tensor is nobody's own */
    struct cw_series *series; /* NULL for a kind that is not counted */
    struct cw_series *caches; /* NULL unless the blocks are segments of a framework's cache */
    unsigned share, caches_share;
    struct cw_level bytes, blocks;
    struct cw_tally unfreed;
};

struct cw_memory_analysis {
    struct cw_replayed_process *process;
    GPtrArray *series, *holders;
    GHashTable *by_stack, *by_words; /* holders */
};

struct cw_memory_analysis *cw_memory_begin(struct cw_replayed_process *process)
{
    struct cw_memory_analysis *analysis = g_new(struct cw_memory_analysis, 1);
    analysis->process = process;
    analysis->series = cw_series_list_new();
    analysis->holders = g_ptr_array_new_with_free_func(g_free);
    analysis->by_stack = g_hash_table_new(NULL, NULL);
    analysis->by_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return analysis;
}

static struct holder *new_holder(struct cw_memory_analysis *analysis,
                                 const struct cw_live_block *block, const struct cw_call_site *site)
{
    const char *library = cw_memory_is_tensor(block->kind) ? NULL : site->library;
    struct holder *holder = g_new(struct holder, 1);
    *holder = (struct holder){
        .call = block->call,
        .site = site,
        .kind = block->kind,
        .device = block->device,
        .library = library,
        .series = cw_series_for(analysis->series, cw_series_of_block(block)),
        .caches = cw_series_for(analysis->series, cw_series_of_segment(block, library))};
    g_autofree char *label =
        library ? g_strdup_printf("%s [%s]", site->label, library) : g_strdup(site->label);
    if (holder->series)
        holder->share = cw_history_site(holder->series->history, g_intern_string(label));
    if (holder->caches)
        holder->caches_share = cw_history_site(holder->caches->history, library);
    g_ptr_array_add(analysis->holders, holder);
    return holder;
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
    if (!holder)
        holder = new_holder(analysis, block, site);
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

static void change(const struct cw_replayed_process *process, struct holder *holder, uint64_t bytes,
                   uint64_t blocks)
{
    struct cw_series *series = holder->series;
    if (!series || !cw_series_is_open(series, process))
        return;
    cw_level_add(&holder->bytes, series->peaks, bytes);
    cw_level_add(&holder->blocks, series->peaks, blocks);
    cw_series_add(series, process, holder->share, bytes);
    if (holder->caches && cw_series_is_open(holder->caches, process))
        cw_series_add(holder->caches, process, holder->caches_share, bytes);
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

static bool ends_with(const json_t *stack, const json_t *outer)
{
    if (json_array_size(stack) < json_array_size(outer))
        return false;
    size_t inner = json_array_size(stack) - json_array_size(outer);
    CW_EACH (frame, outer) {
        const json_t *own = json_array_get(stack, inner + frame_index);
        if (!cw_agree_on(own, frame, "offset") &&
            !(cw_agree_on(own, frame, "file") && cw_agree_on(own, frame, "line")))
            return false;
    }
    return true;
}

bool cw_memory_has_blocks_under(const struct cw_memory_analysis *analysis, const json_t *stack)
{
    for (guint i = 0; i < analysis->holders->len; i++) {
        const struct holder *holder = analysis->holders->pdata[i];
        if (ends_with(json_object_get(holder->site->members, "stack"), stack))
            return true;
    }
    return false;
}

static json_t *describe_holding(const struct holder *holder, struct cw_tally tally)
{
    json_t *object = json_pack("{so so ss so so ss?}", "bytes", cw_json_number(tally.bytes),
                               "blocks", cw_json_number(tally.count), "kind",
                               cw_memory_id(holder->kind), "device", cw_json_device(holder->device),
                               "call", cw_json_text(holder->call), "library", holder->library);
    json_object_update(object, holder->site->members);
    return object;
}

static json_t *list_holders(const struct cw_memory_analysis *analysis,
                            const struct cw_series *series, bool at_peak)
{
    json_t *holdings = json_array();
    for (guint i = 0; i < analysis->holders->len; i++) {
        const struct holder *holder = analysis->holders->pdata[i];
        struct cw_tally tally = {holder->blocks.now, holder->bytes.now};
        if (at_peak)
            tally = (struct cw_tally){cw_level_at(&holder->blocks, series->peaks),
                                      cw_level_at(&holder->bytes, series->peaks)};
        if (holder->series == series && tally.bytes)
            json_array_append_new(holdings, describe_holding(holder, tally));
    }
    cw_json_rank(holdings, "bytes");
    return holdings;
}

static json_t *describe_series(const struct cw_memory_analysis *analysis, struct cw_series *series)
{
    json_t *object = cw_series_describe(series, analysis->process);
    json_object_set_new(object, "at_peak", list_holders(analysis, series, true));
    if (series->key.measure == CW_IN_TENSORS)
        json_object_set_new(object, "at_end", list_holders(analysis, series, false));
    return object;
}

/* A library's reserved addresses hold nothing, and its mappings what is counted already. */
static bool is_listed_as_unfreed(const struct holder *holder)
{
    enum cw_memory kind = holder->kind;
    return holder->unfreed.count && cw_memory_can_leak(kind) && !cw_memory_is_tensor(kind) &&
           !(holder->library && (kind == CW_MEMORY_RESERVATION || kind == CW_MEMORY_MAPPING));
}

static void describe_unfreed(const struct cw_memory_analysis *analysis, bool judged, json_t *object)
{
    json_t *leaks = json_array(), *held = json_array(), *live = json_array();
    struct cw_tally leaked = {0};
    for (guint i = 0; i < analysis->holders->len; i++) {
        const struct holder *holder = analysis->holders->pdata[i];
        if (!is_listed_as_unfreed(holder))
            continue;
        json_t *list = holder->library ? held : judged ? leaks : live;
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

json_t *cw_memory_end(struct cw_memory_analysis *analysis, bool leaks_judged)
{
    const struct cw_replayed_process *process = analysis->process;
    json_t *usage = json_array();
    cw_series_list_sort(analysis->series);
    for (guint i = 0; process->now >= process->filter->from && i < analysis->series->len; i++) {
        struct cw_series *series = analysis->series->pdata[i];
        if (series->key.measure != CW_IN_CACHES)
            json_array_append_new(usage, describe_series(analysis, series));
    }
    json_t *object = json_pack("{so}", "usage", usage);
    describe_unfreed(analysis, leaks_judged, object);
    g_hash_table_unref(analysis->by_stack);
    g_hash_table_unref(analysis->by_words);
    g_ptr_array_unref(analysis->holders);
    g_ptr_array_unref(analysis->series);
    g_free(analysis);
    return object;
}
