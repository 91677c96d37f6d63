/* The bytes of one kind of memory on one device, over time, and their peak. */
#pragma once

#include "analyzers/questions/history.h"
#include "analyzers/read/replay.h"

/* What a series counts, in the order in which they are listed. */
enum cw_measure {
    CW_IN_BLOCKS,
    CW_IN_TENSORS,
    CW_IN_CACHES, /* the blocks that tensors are pieces of */
    CW_MEASURE_COUNT
};

struct cw_series_key {
    enum cw_measure measure;
    enum cw_account account; /* CW_ACCOUNT_UNCOUNTED if the block counts in no series */
    int device;
};

struct cw_series {
    struct cw_series_key key;
    bool started; /* the filter's span of time has begun */
    uint64_t bytes, peak_bytes, peak_time, peaks;
    struct cw_history *history;
    struct cw_series *reserved; /* for tensors: their caches */
    uint64_t reserved_at_peak;
};

/* Where a block counts itself, and where it counts as a segment of a framework's cache. */
struct cw_series_key cw_series_of_block(const struct cw_live_block *block);
struct cw_series_key cw_series_of_segment(const struct cw_live_block *block, const char *library);
/* Such as "Managed memory on device 1". The caller frees it. */
char *cw_series_title(struct cw_series_key key);

GPtrArray *cw_series_list_new(void);
/* Adds it to the list if need be. NULL for what is not counted. */
struct cw_series *cw_series_for(GPtrArray *list, struct cw_series_key key);
void cw_series_list_sort(GPtrArray *list);

/* Call it before a change. False if the process is past the filter's span of time. */
bool cw_series_is_open(struct cw_series *series, const struct cw_replayed_process *process);
/* `bytes` is modulo 2^64, and `share` is from cw_history_site. */
void cw_series_add(struct cw_series *series, const struct cw_replayed_process *process,
                   unsigned share, uint64_t bytes);
json_t *cw_series_describe(struct cw_series *series, const struct cw_replayed_process *process);
