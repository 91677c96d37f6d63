#include "analyzers/questions/advice.h"

#include "analyzers/questions/values.h"
#include "analyzers/read/sites.h"
#include "report/origins.h"
#include "report/words.h"

enum {
    LEAST_BYTES = 1 << 20,
    LEAST_CALLS = 32
};

/* The message reads "COUNT NOUNs (BYTES) FAULT". */
static const struct {
    const char *id, *noun, *fault, *remedy;
} kinds[CW_WASTE_COUNT] = {
    [CW_PAGEABLE_ASYNC] = {"pageable-async", "asynchronous copy",
                           "used pageable memory, which is slower and holds up the host",
                           "Allocate the host buffer once with cudaMallocHost, or pin it with "
                           "cudaHostRegister (in PyTorch, pin_memory=True)."},
    [CW_SMALL_COPIES] = {"small-copies", "small copy", "followed each other with no kernel between",
                         "Gather the data and copy it once, or use cudaMemcpy2D for rows and "
                         "cudaMemcpyBatchAsync for scattered pieces."},
    [CW_ALLOCATION_CHURN] = {"allocation-churn", "allocation",
                             "replaced blocks from the same line that had been freed",
                             "Allocate once outside the loop and reuse the block, or take device "
                             "memory from a pool with cudaMallocAsync."},
    [CW_OVERWRITTEN_UPLOAD] =
        {"overwritten-upload", "upload",
         "got overwritten before any kernel or copy could read the data",
         "Leave out this upload, or make it only when its data will be used."},
    [CW_UNUSED_BLOCK] = {"unused-block", "block", "saw no copy, fill or kernel",
                         "Leave out the allocation, or make it when it is first needed."},
    [CW_REPEATED_UPLOAD] = {"repeated-upload", "upload", "sent bytes that had been sent before",
                            "Upload them once and keep them on the device. If kernels change them, "
                            "restore them from a second block with a device-to-device copy."},
    [CW_ROUND_TRIP] = {"round-trip", "copy",
                       "brought back, unchanged, what had just gone the other way",
                       "Keep the data where it is, and leave out the copy back."},
};

struct cw_waste_watch *cw_advice_begin(struct cw_replayed_process *process, bool kernels_run)
{
    struct cw_waste_watch *watch = g_new0(struct cw_waste_watch, 1);
    watch->process = process;
    watch->kernels_run = kernels_run;
    watch->habits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return watch;
}

void cw_advice_step(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    cw_watch_blocks(watch, step);
    cw_watch_copies(watch, step);
}

/* A script can choose what it copies, but not how a framework allocates, or what the framework's
 * own Python code copies. */
static bool is_a_frameworks_affair(const struct cw_call_site *site, enum cw_waste waste)
{
    if (!site->library)
        return false;
    bool scripted = false, called_by_script = false;
    CW_EACH (frame, json_object_get(site->members, "stack")) {
        if (!scripted && !json_object_get(frame, "module"))
            called_by_script = !cw_frame_json_is_foreign(frame);
        scripted |= !json_object_get(frame, "module");
    }
    if (waste == CW_ALLOCATION_CHURN && scripted)
        return true;
    return scripted ? !called_by_script
                    : cw_frame_json_is_foreign(json_object_get(site->members, "site"));
}

static bool is_worth_telling(const struct cw_waste_watch *watch, const struct cw_habits *habits,
                             enum cw_waste waste)
{
    const struct cw_waste_tally *tally = &habits->tallies[waste];
    /* These two rest on something not having happened, which a trace with holes cannot show. */
    bool whole = !watch->process->record->lost_events;
    switch (waste) {
    case CW_SMALL_COPIES:
        return tally->count >= LEAST_CALLS;
    case CW_ALLOCATION_CHURN:
        return tally->count >= LEAST_CALLS && tally->count >= 3 * habits->most_blocks;
    case CW_OVERWRITTEN_UPLOAD:
        return whole && tally->bytes >= LEAST_BYTES;
    case CW_UNUSED_BLOCK:
        return whole && !watch->process->record->late &&
               MIN(tally->bytes, habits->most_bytes) >= LEAST_BYTES &&
               !cw_call_site_of(watch->process->sites, habits->stack)->library;
    default:
        return tally->bytes >= LEAST_BYTES;
    }
}

static double pinned_rate(const struct cw_waste_watch *watch)
{
    return watch->pinned_nanoseconds
               ? (double)watch->pinned_bytes / (double)watch->pinned_nanoseconds
               : CW_PINNED_RATE;
}

static void add_saving(json_t *item, const struct cw_waste_watch *watch,
                       const struct cw_habits *habits, enum cw_waste waste)
{
    const struct cw_waste_tally *tally = &habits->tallies[waste];
    double nanoseconds = (double)tally->nanoseconds;
    if (waste == CW_PAGEABLE_ASYNC || waste == CW_SMALL_COPIES)
        nanoseconds = MAX(0, nanoseconds - (double)tally->bytes / pinned_rate(watch));
    bool avoided =
        waste == CW_OVERWRITTEN_UPLOAD || waste == CW_REPEATED_UPLOAD || waste == CW_ROUND_TRIP;
    cw_add_number(item, "count", tally->count);
    cw_add_number(item, "bytes", tally->bytes);
    json_object_set_new(item, "saved_seconds",
                        json_real(cw_real_at(item, "saved_seconds") + nanoseconds / 1e9));
    cw_add_number(item, "saved_transfer_bytes", avoided ? tally->bytes : 0);
    cw_add_number(item, "saved_memory_bytes",
                  waste == CW_UNUSED_BLOCK ? MIN(tally->bytes, habits->most_bytes) : 0);
    if (waste == CW_PAGEABLE_ASYNC) {
        g_autofree char *text = g_strdup_printf(
            "Pinned copies run at %.1f GB/s, as %s.", pinned_rate(watch),
            watch->pinned_nanoseconds ? "others did in this run" : "on a PCIe 4 link");
        cw_set_text(item, "assumes", text);
    }
}

static void take_waste(struct cw_advice *advice, const struct cw_waste_watch *watch,
                       const struct cw_habits *habits, enum cw_waste waste)
{
    const struct cw_call_site *site = cw_call_site_of(watch->process->sites, habits->stack);
    const char *call = habits->tallies[waste].call;
    g_autofree char *key = g_strdup_printf("%d %p %p", waste, call, site->label);
    json_t *item = cw_object_at(advice->items, key);
    if (!json_object_size(item)) {
        cw_set_text(item, "kind", kinds[waste].id);
        cw_set_text(item, "remedy", kinds[waste].remedy);
        cw_set_text(item, "call", call);
        json_object_update(item, site->members);
    }
    add_saving(item, watch, habits, waste);
    if (cw_number_at(item, "last_process") != advice->processes)
        cw_set_number(item, "process_count", cw_number_at(item, "process_count") + 1);
    cw_set_number(item, "last_process", advice->processes);
    g_autofree char *message =
        g_strdup_printf("%s (%s) %s", CW_COUNT(cw_number_at(item, "count"), kinds[waste].noun),
                        CW_SIZE(cw_number_at(item, "bytes")), kinds[waste].fault);
    cw_set_text(item, "message", message);
}

static int by_stack(const void *left, const void *right)
{
    const struct cw_habits *a = left, *b = right;
    return (a->stack > b->stack) - (a->stack < b->stack);
}

void cw_advice_end(struct cw_advice *advice, struct cw_waste_watch *watch, const uint64_t *kernels)
{
    cw_finish_blocks(watch, kernels);
    cw_finish_copies(watch);
    if (!advice->items)
        advice->items = json_object();
    advice->processes++;
    advice->nanoseconds += watch->process->now;
    advice->peak_bytes += watch->process->record->totals.peak_bytes[CW_ACCOUNT_DEVICE];
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(watch->habits), by_stack);
    for (const GList *each = all; each; each = each->next) {
        for (enum cw_waste waste = 0; waste < CW_WASTE_COUNT; waste++) {
            const struct cw_habits *habits = each->data;
            if (is_worth_telling(watch, habits, waste) &&
                !is_a_frameworks_affair(cw_call_site_of(watch->process->sites, habits->stack),
                                        waste))
                take_waste(advice, watch, habits, waste);
        }
    }
    g_hash_table_unref(watch->habits);
    g_free(watch);
}

/* Time and memory are ranked together by their share of the run's time or of its peak. */
json_t *cw_advice_finish(struct cw_advice *advice)
{
    json_t *list = json_array(), *item;
    const char *key;
    json_object_foreach (advice->items, key, item) {
        double time = cw_real_at(item, "saved_seconds") * 1e9 / (double)MAX(advice->nanoseconds, 1);
        double memory = cw_real_at(item, "saved_memory_bytes") / (double)MAX(advice->peak_bytes, 1);
        json_object_set_new(item, "share", json_real(MIN(MAX(time, memory), 1)));
        json_object_del(item, "last_process");
        json_array_append(list, item);
    }
    cw_json_rank(list, "share");
    json_decref(advice->items);
    *advice = (struct cw_advice){0};
    return list;
}
