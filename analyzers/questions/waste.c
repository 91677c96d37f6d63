#include "analyzers/questions/waste.h"

enum {
    BLOCKING_NANOSECONDS = 10000 /* about what the smallest blocking copy takes */
};

struct cw_habits *cw_habits_of(struct cw_waste_watch *watch, uint32_t stack)
{
    struct cw_habits *habits = g_hash_table_lookup(watch->habits, GUINT_TO_POINTER(stack));
    if (!habits) {
        habits = g_new0(struct cw_habits, 1);
        habits->stack = stack;
        g_hash_table_insert(watch->habits, GUINT_TO_POINTER(stack), habits);
    }
    return habits;
}

void cw_waste_add(struct cw_waste_watch *watch, enum cw_waste waste, uint32_t stack,
                  struct cw_waste_tally more)
{
    struct cw_waste_tally *tally = &cw_habits_of(watch, stack)->tallies[waste];
    tally->call = more.call;
    tally->count += more.count;
    tally->bytes += more.bytes;
    tally->nanoseconds += more.nanoseconds;
}

uint64_t cw_move_cost(const struct cw_traced_move *move)
{
    bool pageable = move->host == CW_SIDE_PAGEABLE;
    uint64_t transfer = move->bytes / (pageable ? CW_PAGEABLE_RATE : CW_PINNED_RATE);
    if (!move->blocks && !pageable)
        return move->duration + (move->host == CW_SIDE_DEVICE ? 0 : transfer);
    /* Time spent waiting for a kernel would only be spent in the next call instead. */
    return move->waited ? MIN(move->duration, BLOCKING_NANOSECONDS + transfer) : move->duration;
}
