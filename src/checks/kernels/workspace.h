/* The memory that twins work with: records of what their sites did, the table of blocks, and the
 * ring of reports. Call these with no lock held, except where it says otherwise. */
#pragma once

#include "device/contexts.h"
#include "ptx/twin_abi.h"

enum {
    CW_SITES_MAX = 1 << 14
};

/* Device memory of one stream or one executable graph. It is only changed in that stream's order,
 * so nothing waits for it; and never freed, which would wait for the device. */
struct cw_slab {
    struct cw_context *context; /* NULL once that has ended */
    uint64_t table, records;    /* addresses */
    uint64_t capacity;          /* in records */
    /* Positions count records since the start, and go round the capacity. Each graph that gets
     * the slab has one whole round, up to `zeroed`. */
    uint64_t taken, zeroed;
    uint64_t table_version;
    struct cw_stream_key stream; /* of its latest launch: a lane may pass to another stream */
    uint32_t thread;
    uint64_t last_launch; /* of a graph's slab */
    bool spare;
    struct cw_slab *next;
};

/* Mapped host memory. */
struct cw_channel {
    struct cw_miss_report reports[CW_MISS_REPORTS];
    struct cw_site_record fetched[CW_SITES_MAX];
    _Atomic uint32_t report_count;
};

struct cw_workspace {
    struct cw_channel *channel;
    uint64_t channel_on_device;
    _Atomic uint32_t reports_read;
    uint32_t fetch_mark; /* behind a fetch that the host gave up waiting for, or 0 */
    struct cw_slab *lanes[CW_LANES], *slabs;
    atomic_bool open;
};

/* That of the current context. NULL if it cannot have one. */
struct cw_workspace *cw_workspace_open(void);
void cw_workspace_close(struct cw_context *context);

/* Takes `count` records that are zero when the stream's next work runs. NULL if that fails. */
struct cw_slab *cw_slab_for_launch(struct cw_context *context, uint64_t stream, uint32_t count,
                                   uint64_t *position);
struct cw_slab *cw_slab_for_graph(struct cw_context *context, uint64_t count);
/* Zeroes the records that are taken, in the stream's order. */
bool cw_slab_clear(struct cw_slab *slab, CUstream stream);
/* Brings the slab's table up to date, in the stream's order. False if it takes any address for
 * valid. */
bool cw_slab_send_table(struct cw_slab *slab, CUstream stream);
/* With the lock held. */
void cw_table_outdated(void);

/* With CW_LOCK_VERDICTS held, which the result lasts for until the next call. NULL if the records
 * have gone to later launches, or do not arrive. */
const struct cw_site_record *cw_slab_fetch(const struct cw_slab *slab, uint64_t position,
                                           uint32_t count);
/* Waits a moment for a mark on cuwarden's own stream. */
bool cw_await_mark(const struct cw_context *context, uint32_t mark);

static inline uint64_t cw_slab_address(const struct cw_slab *slab, uint64_t position)
{
    return slab->records + position % slab->capacity * sizeof(struct cw_site_record);
}
