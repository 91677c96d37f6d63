#include "analyzers/questions/copy_spans.h"

#include <stdbool.h>

enum {
    SPANS_MAX = 2048 /* besides one for each list */
};

struct cw_copy_spans {
    GPtrArray *lists;
    unsigned count, width_log;
};

static void add_timing(struct cw_timing *sum, struct cw_timing more)
{
    sum->count += more.count;
    sum->bytes += more.bytes;
    sum->nanoseconds += more.nanoseconds;
}

void cw_copy_figures_add(struct cw_copy_figures *sum, const struct cw_copy_figures *more)
{
    add_timing(&sum->calls, more->calls);
    add_timing(&sum->blocking, more->blocking);
    add_timing(&sum->on_device, more->on_device);
}

struct cw_copy_spans *cw_copy_spans_new(void)
{
    struct cw_copy_spans *spans = g_new0(struct cw_copy_spans, 1);
    spans->lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return spans;
}

void cw_copy_spans_free(struct cw_copy_spans *spans)
{
    g_ptr_array_unref(spans->lists);
    g_free(spans);
}

GArray *cw_copy_spans_list(struct cw_copy_spans *spans)
{
    GArray *list = g_array_new(false, false, sizeof(struct cw_copy_span));
    g_ptr_array_add(spans->lists, list);
    return list;
}

static bool absorb(const struct cw_copy_spans *spans, struct cw_copy_span *span,
                   const struct cw_copy_span *next)
{
    if (next->first >> spans->width_log > span->first >> spans->width_log)
        return false;
    span->last = next->last;
    cw_copy_figures_add(&span->figures, &next->figures);
    return true;
}

static void widen(struct cw_copy_spans *spans)
{
    spans->width_log++;
    spans->count = 0;
    for (guint i = 0; i < spans->lists->len; i++) {
        GArray *list = spans->lists->pdata[i];
        struct cw_copy_span *each = (void *)list->data;
        guint kept = MIN(list->len, 1);
        for (guint next = 1; next < list->len; next++) {
            if (!absorb(spans, &each[kept - 1], &each[next]))
                each[kept++] = each[next];
        }
        g_array_set_size(list, kept);
        spans->count += kept;
    }
}

/* The first span that ends at that time or later, else the last. */
static struct cw_copy_span *span_at(GArray *list, uint64_t time)
{
    struct cw_copy_span *low = (void *)list->data, *high = low + list->len - 1;
    while (low < high) {
        struct cw_copy_span *middle = low + (high - low) / 2;
        if (middle->last < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void cw_copy_spans_add(struct cw_copy_spans *spans, GArray *list, uint64_t time,
                       const struct cw_copy_figures *figures)
{
    if (list->len && !figures->calls.count) {
        cw_copy_figures_add(&span_at(list, time)->figures, figures);
        return;
    }
    struct cw_copy_span span = {time, time, *figures};
    if (list->len && absorb(spans, &g_array_index(list, struct cw_copy_span, list->len - 1), &span))
        return;
    g_array_append_val(list, span);
    if (++spans->count <= SPANS_MAX + spans->lists->len)
        return;
    while (spans->count > SPANS_MAX * 3 / 4 + spans->lists->len)
        widen(spans);
}
