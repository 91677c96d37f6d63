/* Holds a kind of check to a small share of the program's time. */
#pragma once

#include "process/process.h"

enum {
    CW_TIME_SHARE = 50,           /* one part in this many */
    CW_TIME_BURST_NS = 100000000, /* of the program's time, whose share may be spent at once */
};

/* All zero is a full budget. Threads may lose each other's charges, which only costs a little. */
struct cw_time_share {
    _Atomic uint64_t repaid_at;
};

static inline bool cw_time_share_allows(const struct cw_time_share *budget, uint64_t now)
{
    return now + CW_TIME_BURST_NS > budget->repaid_at;
}

static inline void cw_time_share_charge(struct cw_time_share *budget, uint64_t now, uint64_t cost)
{
    uint64_t from = budget->repaid_at;
    budget->repaid_at = (from > now ? from : now) + cost * CW_TIME_SHARE;
}
