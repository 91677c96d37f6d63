#include "strict/plots.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "strict/launches.h"
#include "strict/unwritten.h"

enum {
    RECENT_BITS = 8
};

struct cw_plot *cw_plots, *cw_handed_plots;

static void *tree;
static struct cw_plot *recent[1 << RECENT_BITS];

static int compare(const void *left, const void *right)
{
    const struct cw_plot *a = left, *b = right;
    return (a->base >= b->base + b->size) - (b->base >= a->base + a->size);
}

struct cw_plot *cw_plot_holding(uint64_t address)
{
    struct cw_plot **slot = &recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
    if (*slot && address - (*slot)->base < (*slot)->size)
        return *slot;
    struct cw_plot point;
    point.base = address;
    point.size = 1;
    struct cw_plot **node = address < UINT64_MAX ? tfind(&point, &tree, compare) : NULL;
    return node ? *slot = *node : NULL;
}

struct cw_plot *cw_plot_new(enum cw_memory kind, uint64_t bytes, struct cw_station *station)
{
    struct cw_plot *plot = calloc(1, sizeof *plot);
    if (!plot)
        return NULL;
    plot->block.kind = kind;
    plot->block.bytes = bytes;
    plot->block.call = cw_above->call;
    plot->station = station;
    cw_lock();
    plot->born_at = cw_launch_count;
    cw_unwritten_begin(plot);
    cw_unlock();
    return plot;
}

/* A plot in the way is one whose end was never seen. It is only set aside: lists may hold it. */
void cw_plot_enter(struct cw_plot *plot)
{
    struct cw_plot **node;
    cw_lock();
    while ((node = tsearch(plot, &tree, compare)) && *node != plot)
        cw_plot_remove(*node);
    cw_process.model.out_of_memory |= !node;
    plot->gone = false;
    DL_APPEND2(cw_plots, plot, previous, next);
    cw_unlock();
}

void cw_plot_adopt(uint64_t address)
{
    cw_lock();
    struct cw_plot *plot = cw_plot_holding(address);
    const struct cw_block *block =
        cw_registry_at(&cw_process.model.registry, CW_SPACE_ADDRESS, address);
    if (plot && block && plot->block.address == address) {
        plot->block.stack = block->stack;
        plot->block.call = block->call;
        plot->block.device = block->device;
        plot->block.flags = block->flags;
    }
    cw_unlock();
}

static void clear_suspects(struct cw_plot *plot)
{
    if (plot->previous_handed)
        DL_DELETE2(cw_handed_plots, plot, previous_handed, next_handed);
    plot->previous_handed = NULL;
    plot->suspects.count = 0;
    plot->suspects.more = false;
}

void cw_plot_remove(struct cw_plot *plot)
{
    if (plot->gone)
        return;
    plot->gone = true;
    tdelete(plot, &tree, compare);
    memset(recent, 0, sizeof recent);
    DL_DELETE2(cw_plots, plot, previous, next);
    if (plot->previous_handed)
        DL_DELETE2(cw_handed_plots, plot, previous_handed, next_handed);
    plot->previous_handed = NULL;
    struct cw_block *block =
        cw_registry_at(&cw_process.model.registry, CW_SPACE_ADDRESS, plot->block.address);
    if (block)
        block->flags &= (uint16_t)~CW_BLOCK_HELD_BACK;
}

void cw_plot_dispose(struct cw_plot *plot)
{
    plot->size = 0;
    if (!plot->checks)
        free(plot);
}

void cw_plot_hand(struct cw_plot *plot, const struct cw_handed *handed)
{
    struct cw_suspects *suspects = &plot->suspects;
    if (plot->excused || !(plot->before + plot->after))
        return;
    plot->unchecked++;
    struct cw_handed *place = suspects->list, *oldest = place;
    for (; place < suspects->list + suspects->count; place++) {
        if (place->kernel == handed->kernel && place->stack == handed->stack) {
            place->launch = handed->launch;
            return;
        }
        if (place->launch < oldest->launch)
            oldest = place;
    }
    suspects->more |= suspects->count == CW_HANDED_MAX;
    *(suspects->count == CW_HANDED_MAX ? oldest : &suspects->list[suspects->count++]) = *handed;
    if (!plot->previous_handed)
        DL_APPEND2(cw_handed_plots, plot, previous_handed, next_handed);
}

void cw_plot_clear_suspect(struct cw_plot *plot, uint64_t launch)
{
    struct cw_suspects *suspects = &plot->suspects;
    for (unsigned i = 0; i < suspects->count; i++) {
        if (suspects->list[i].launch == launch)
            suspects->list[i] = suspects->list[--suspects->count];
    }
    if (!suspects->count)
        clear_suspects(plot);
}

void cw_plot_excuse(struct cw_plot *plot)
{
    plot->excused = true;
    clear_suspects(plot);
}
