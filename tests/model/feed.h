/* Seeded random numbers, and a model that is fed by hand as the library would feed it. */
#pragma once

#include <stdlib.h>

#include "model/model.h"
#include "tests/unit.h"

static unsigned short seed[3] = {2025, 7, 1};

static inline uint64_t below(uint64_t limit)
{
    return (uint64_t)nrand48(seed) % limit;
}

struct feed {
    struct cw_model model;
    struct cw_finding finding; /* the latest */
    unsigned finding_count;
};

static inline int feed_open(void **state)
{
    *state = calloc(1, sizeof(struct feed));
    return *state == NULL;
}

static inline int feed_close(void **state)
{
    cw_model_clear(&((struct feed *)*state)->model);
    free(*state);
    return 0;
}

#define FED_TEST(test) cmocka_unit_test_setup_teardown(test, feed_open, feed_close)

static inline void feed_found(void *data, const struct cw_finding *finding)
{
    struct feed *feed = data;
    feed->finding = *finding;
    feed->finding_count++;
}

static inline void feed_ended(void *data, const struct cw_block *block, bool leaked)
{
    (void)data;
    (void)block;
    (void)leaked;
}

/* Whatever the registry does not know is the host's. */
static inline enum cw_verdict feed_check(struct feed *feed, struct cw_op *op)
{
    struct cw_finding finding;
    struct cw_question question;
    enum cw_verdict verdict;
    while ((verdict = cw_model_check(&feed->model, op, &finding, &question)) == CW_ASK)
        question.side->whereabouts = CW_HOST_MEMORY;
    if (verdict == CW_GUILTY)
        feed_found(feed, &finding);
    return verdict;
}

/* An op that CUDA accepts. Returns how many findings it gave. */
static inline unsigned feed_op(struct feed *feed, struct cw_op op, int lane)
{
    unsigned before = feed->finding_count;
    uint64_t began = feed->model.order.now;
    struct cw_effect effect;
    op.lane = lane;
    feed_check(feed, &op);
    if (op.kind == CW_OP_FREE)
        cw_model_mark_free(&feed->model, &op);
    op.outcome = CW_ACCEPTED;
    cw_model_apply(&feed->model, &op, began, &(struct cw_observer){feed_found, feed_ended, feed},
                   &effect);
    return feed->finding_count - before;
}

static inline struct cw_op allocation(enum cw_memory kind, uint64_t address, uint64_t bytes)
{
    return (struct cw_op){.kind = CW_OP_ALLOC, .memory = kind, .address = address, .bytes = bytes};
}

static inline struct cw_op release(enum cw_memory kind, uint64_t address)
{
    return (struct cw_op){
        .kind = CW_OP_FREE, .memory = kind, .free.kinds = 1U << kind, .address = address};
}

static inline struct cw_op fill(uint64_t address, uint64_t bytes)
{
    return (struct cw_op){.kind = CW_OP_FILL,
                          .async = true,
                          .move.to.region = {.place = CW_ON_DEVICE, .address = address},
                          .move.extent = {bytes, 1, 1}};
}
