/* What a copy or a fill came to: where its bytes really were, and how many. */
#pragma once

#include "model/memory.h"
#include "model/region.h"

/* What is known of one side of a copy. */
#define CW_SIDES(X)         \
    X(PAGEABLE, "pageable") \
    X(PINNED, "pinned")     \
    X(DEVICE, "device")     \
    X(MANAGED, "managed")   \
    X(ARRAY, "array")

enum cw_side_kind {
#define CW_SIDE(name, id) CW_SIDE_##name,
    CW_SIDES(CW_SIDE)
#undef CW_SIDE
};

struct cw_transfer_side {
    struct cw_region region; /* a symbol is given by its device address */
    enum cw_side_kind kind;
    int device; /* -1 on the host */
};

/* A copy, or with no source a fill. */
struct cw_transfer {
    struct cw_transfer_side to, from;
    uint64_t bytes;
    enum cw_direction direction; /* where the bytes really went */
    uint32_t value;              /* of a fill */
    bool async;  /* an Async call or a node: the call's duration is not the transfer's time */
    bool shaped; /* stated in rows and slices */
    struct cw_extent extent;
};
