/* Happens-before, against a graph in which every op keeps the whole set of ops before it. */
#include <malloc.h>

#include "tests/model/feed.h"

enum {
    OPS = 512,
    STREAMS_MAX = 100,
    EVENTS = 4,
    BASE = 1 << 20,
    SLOT = 64
};

struct set {
    uint64_t bits[OPS / 64];
};

/* Stream 0 is the legacy stream, and every third one is blocking. */
struct graph {
    int stream_count, op_count;
    struct set streams[STREAMS_MAX], events[EVENTS], finished;
    struct cw_moment moments[OPS];
    uint64_t slots[OPS];
};

static void unite(struct set *set, const struct set *other)
{
    for (int i = 0; i < OPS / 64; i++)
        set->bits[i] |= other->bits[i];
}

static bool has(const struct set *set, int op)
{
    return set->bits[op / 64] >> op % 64 & 1;
}

static bool is_blocking(int stream)
{
    return stream % 3 == 0;
}

static int lane_of(struct cw_order *order, uint64_t stream)
{
    return cw_order_open(order, (struct cw_stream_key){.handle = stream ? 100 + stream : 1},
                         (struct cw_stream_facts){1, 0, is_blocking((int)(stream % 3))});
}

/* What the stream's next op comes after. */
static struct set *front(struct graph *graph, int stream)
{
    struct set *set = &graph->streams[stream];
    for (int other = 0; other < graph->stream_count && is_blocking(stream); other++) {
        if (is_blocking(other) && (!stream || !other))
            unite(set, &graph->streams[other]);
    }
    unite(set, &graph->finished);
    return set;
}

static void order_at_random(struct graph *graph, struct cw_order *order)
{
    int stream = (int)below(graph->stream_count), lane = lane_of(order, stream);
    uint64_t event = below(EVENTS), choice = below(100);
    if (choice < 45) {
        graph->events[event] = *front(graph, stream);
        cw_order_record(order, 1 + event, lane);
    } else if (choice < 90) {
        unite(front(graph, stream), &graph->events[event]);
        cw_order_wait(order, lane, 1 + event);
        cw_order_issue(order, lane, CW_PLAIN_WORK);
    } else if (choice < 94) {
        unite(&graph->finished, front(graph, stream));
        cw_order_host_waited(order, lane, order->now);
    } else if (choice < 99) {
        unite(&graph->finished, &graph->events[event]);
        cw_order_host_waited_event(order, 1 + event, order->now);
    } else {
        for (int i = 0; i < graph->stream_count; i++)
            unite(&graph->finished, &graph->streams[i]);
        cw_order_host_waited_device(order, 0, order->now);
    }
}

static void add_op(struct graph *graph, int stream)
{
    front(graph, stream)->bits[graph->op_count / 64] |= UINT64_C(1) << graph->op_count % 64;
    graph->op_count++;
}

/* Returns how many pairs of ops the clocks order though the graph does not. */
static unsigned compare_clocks(struct cw_order *order, int stream_count, unsigned *unordered)
{
    struct graph graph = {.stream_count = stream_count};
    unsigned added = 0;
    cw_order_clear(order);
    while (graph.op_count < OPS) {
        while (below(3))
            order_at_random(&graph, order);
        int stream = (int)below(stream_count), lane = lane_of(order, stream);
        const struct set *before = front(&graph, stream);
        graph.moments[graph.op_count] = cw_order_issue(order, lane, CW_PLAIN_WORK);
        for (int op = 0; op < graph.op_count; op++) {
            bool precedes = cw_order_precedes(order, graph.moments[op], lane);
            assert_true(precedes || !has(before, op));
            added += precedes && !has(before, op);
            *unordered += !precedes;
        }
        add_op(&graph, stream);
    }
    return added;
}

static void clocks_are_exact_while_every_stream_has_a_lane(void **state)
{
    unsigned unordered = 0;
    for (int round = 0; round < 100; round++)
        assert_int_equal(
            compare_clocks(&((struct feed *)*state)->model.order, 2 + round % 20, &unordered), 0);
    assert_true(unordered > 10000);
}

static void more_streams_than_lanes_lose_no_order(void **state)
{
    unsigned unordered = 0;
    for (int round = 0; round < 30; round++)
        compare_clocks(&((struct feed *)*state)->model.order, STREAMS_MAX, &unordered);
    assert_true(unordered > 10000);
}

static bool would_race(struct graph *graph, int stream, uint64_t slot)
{
    struct set untouched = graph->streams[stream], before = *front(graph, stream);
    graph->streams[stream] = untouched;
    for (int op = 0; op < graph->op_count; op++) {
        if (graph->slots[op] == slot && !has(&before, op))
            return true;
    }
    return false;
}

/* Runs of neighbouring slots make the model merge accesses, and many make it forget some. */
static void a_program_is_told_of_a_race_only_when_it_has_one(void **state)
{
    struct feed *feed = *state;
    unsigned planted = 0, found = 0;
    for (int round = 0; round < 1000; round++) {
        struct graph graph = {.stream_count = 2 + round % 7};
        uint64_t slot_count = round % 2 ? 8 : 64, slot = 0;
        int stream = 0, last = 50 + (int)below(200);
        cw_model_clear(&feed->model);
        feed_op(feed, allocation(CW_MEMORY_DEVICE, BASE, slot_count * SLOT), CW_NO_LANE);
        for (bool races = false; !races && graph.op_count < OPS;) {
            if (!below(3))
                order_at_random(&graph, &feed->model.order);
            stream = below(8) ? stream : (int)below(graph.stream_count);
            slot = below(8) ? (slot + 1) % slot_count : below(slot_count);
            races = would_race(&graph, stream, slot);
            if (races && graph.op_count < last) {
                races = false;
                continue;
            }
            unsigned findings =
                feed_op(feed, fill(BASE + slot * SLOT, SLOT), lane_of(&feed->model.order, stream));
            assert_true(races || !findings);
            planted += races;
            found += findings && feed->finding.rule == CW_RULE_STREAM_RACE;
            graph.slots[graph.op_count] = slot;
            add_op(&graph, stream);
        }
    }
    print_message("found %u of %u races\n", found, planted);
    assert_true(planted > 900 && found > planted * 3 / 4);
}

static void a_wait_covers_only_what_came_before_it_began(void **state)
{
    struct cw_order *order = &((struct feed *)*state)->model.order;
    int lane = lane_of(order, 1);
    struct cw_moment before = cw_order_issue(order, lane, CW_PLAIN_WORK);
    uint64_t began = order->now;
    struct cw_moment meanwhile = cw_order_issue(order, lane, CW_PLAIN_WORK);
    cw_order_host_waited(order, lane, began);
    cw_order_host_waited_device(order, 0, began);
    assert_true(cw_order_precedes(order, before, CW_NO_LANE));
    assert_false(cw_order_precedes(order, meanwhile, CW_NO_LANE));
}

/* New addresses, streams and events all the time, and no synchronisation. */
static void state_is_bounded_over_millions_of_ops(void **state)
{
    enum {
        ROUNDS = 600000
    };
    struct feed *feed = *state;
    struct cw_order *order = &feed->model.order;
    size_t settled = 0;
    for (uint64_t i = 0; i < ROUNDS; i++) {
        int lane = lane_of(order, i / 16);
        feed_op(feed, allocation(CW_MEMORY_POOL, BASE + i * SLOT, SLOT), lane);
        feed_op(feed, fill(BASE + i * SLOT, SLOT), lane);
        feed_op(feed, release(CW_MEMORY_POOL, BASE + i * SLOT), lane);
        cw_order_record(order, 1 + i, lane);
        if (i == ROUNDS / 4)
            settled = mallinfo2().uordblks;
    }
    assert_int_equal(feed->finding_count, 0);
    assert_int_equal(feed->model.registry.freed_count, CW_FREED_KEPT);
    assert_in_range(mallinfo2().uordblks, 0, settled + settled / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FED_TEST(clocks_are_exact_while_every_stream_has_a_lane),
        FED_TEST(more_streams_than_lanes_lose_no_order),
        FED_TEST(a_program_is_told_of_a_race_only_when_it_has_one),
        FED_TEST(a_wait_covers_only_what_came_before_it_began),
        FED_TEST(state_is_bounded_over_millions_of_ops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
