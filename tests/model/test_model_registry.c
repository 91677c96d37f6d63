/* The registry, against one that has an entry for every byte. */
#include "tests/model/feed.h"

enum {
    ROUNDS = 200000,
    BASE = 1 << 20,
    ARENA = 2048,
    LARGEST = 60
};

static struct entry {
    uint64_t address, bytes; /* of the block that has this byte, or 0 */
    bool freed;
} naive[ARENA + LARGEST];

static enum cw_memory kind;

static void set_block(struct entry block, struct entry value)
{
    for (uint64_t at = 0; at < block.bytes; at++)
        naive[block.address - BASE + at] = value;
}

static void add_block(struct cw_registry *registry, uint64_t address, uint64_t bytes)
{
    for (uint64_t at = address; at < address + bytes; at++)
        set_block(naive[at - BASE], (struct entry){0});
    struct entry block = {address, bytes, false};
    set_block(block, block);
    assert_non_null(cw_registry_add(registry, kind, address, bytes));
}

static void assert_same(const struct cw_block *block, struct entry expected)
{
    assert_int_equal(block ? block->address : 0, expected.address);
    assert_int_equal(block ? block->bytes : 0, expected.bytes);
    assert_int_equal(block && block->life == CW_FREED, expected.freed);
}

static void compare_range(const struct cw_registry *registry, uint64_t first, uint64_t end)
{
    struct entry lowest = {0}, highest = {0};
    for (uint64_t at = first; at < end; at++) {
        highest = naive[at - BASE].address ? naive[at - BASE] : highest;
        lowest = lowest.address ? lowest : highest;
    }
    assert_same(cw_registry_first_in(registry, cw_memory_space(kind), first, end), lowest);
    assert_same(cw_registry_last_in(registry, cw_memory_space(kind), first, end), highest);
}

static void compare_neighbours(const struct cw_registry *registry, uint64_t address)
{
    uint64_t down = address, up = address;
    while (down >= BASE && naive[down - BASE].address != down)
        down--;
    while (up < BASE + ARENA && naive[up - BASE].address != up)
        up++;
    assert_same(cw_registry_at_or_below(registry, cw_memory_space(kind), address),
                down >= BASE ? naive[down - BASE] : (struct entry){0});
    assert_same(cw_registry_at_or_above(registry, cw_memory_space(kind), address),
                up < BASE + ARENA ? naive[up - BASE] : (struct entry){0});
}

static void count_bytes(struct cw_block *block, void *total)
{
    *(uint64_t *)total += block->bytes;
}

static void compare_live_bytes(struct cw_registry *registry)
{
    uint64_t visited = 0, live = 0;
    cw_registry_each(registry, count_bytes, &visited);
    for (size_t at = 0; at < ARENA + LARGEST; at++)
        live += naive[at].address && !naive[at].freed;
    assert_int_equal(visited, live);
}

static void compare_with_byte_map(void **state, enum cw_memory tested)
{
    kind = tested;
    memset(naive, 0, sizeof naive);
    struct cw_registry *registry = &((struct feed *)*state)->model.registry;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t address = BASE + below(ARENA), choice = below(5);
        struct entry entry = naive[address - BASE];
        struct cw_block *block = cw_registry_holding(registry, cw_memory_space(kind), address);
        assert_same(block, entry);
        assert_same(cw_registry_at(registry, cw_memory_space(kind), address),
                    entry.address == address ? entry : (struct entry){0});
        compare_range(registry, address, address + below(LARGEST));
        compare_neighbours(registry, address);
        if (!block || choice < 2) {
            add_block(registry, block && choice ? entry.address : address, 1 + below(LARGEST));
        } else if (choice < 4) {
            cw_registry_retire(registry, block);
            set_block(entry, (struct entry){entry.address, entry.bytes, true});
        } else {
            cw_registry_forget(registry, block);
            set_block(entry, (struct entry){0});
        }
        if (round % 1000 == 0)
            compare_live_bytes(registry);
    }
}

static void every_search_finds_what_a_byte_map_does(void **state)
{
    compare_with_byte_map(state, CW_MEMORY_DEVICE);
}

static void so_do_the_shortcuts_to_tensors(void **state)
{
    compare_with_byte_map(state, CW_MEMORY_TENSOR);
}

/* Few digits differ, anywhere in the word, so that paths are split and joined at every height. */
static uint64_t sparse_key(void)
{
    uint64_t key = below(16) << below(61) | below(4) << below(63);
    return below(2) ? key : ~key;
}

static uint64_t key_of(const struct cw_block *block, uint64_t otherwise)
{
    return block ? block->address : otherwise;
}

static void count_blocks(struct cw_block *block, void *count)
{
    (void)block;
    ++*(size_t *)count;
}

static void keys_are_ordered_over_all_64_bits(void **state)
{
    struct cw_registry *registry = &((struct feed *)*state)->model.registry;
    uint64_t keys[100] = {0, UINT64_MAX};
    size_t count = 2;
    cw_registry_add(registry, CW_MEMORY_DEVICE, 0, 1);
    cw_registry_add(registry, CW_MEMORY_DEVICE, UINT64_MAX, 1);
    for (int round = 0; round < ROUNDS / 4; round++) {
        uint64_t key = sparse_key(), down = 0, up = UINT64_MAX;
        for (size_t i = 0; i < count; i++) {
            down = keys[i] <= key && keys[i] > down ? keys[i] : down;
            up = keys[i] >= key && keys[i] < up ? keys[i] : up;
        }
        assert_int_equal(key_of(cw_registry_at_or_below(registry, CW_SPACE_ADDRESS, key), 1), down);
        assert_int_equal(key_of(cw_registry_at_or_above(registry, CW_SPACE_ADDRESS, key), 0), up);
        assert_int_equal(cw_registry_at(registry, CW_SPACE_ADDRESS, key) != NULL, down == key);
        if (down == key)
            continue;
        size_t slot = count < sizeof keys / sizeof *keys ? count++ : 2 + below(count - 2);
        if (keys[slot])
            cw_registry_forget(registry, cw_registry_at(registry, CW_SPACE_ADDRESS, keys[slot]));
        keys[slot] = cw_registry_add(registry, CW_MEMORY_DEVICE, key, 1)->address;
    }
    size_t visited = 0;
    cw_registry_each(registry, count_blocks, &visited);
    assert_int_equal(visited, count);
}

static void only_the_latest_freed_blocks_are_kept(void **state)
{
    struct cw_registry *registry = &((struct feed *)*state)->model.registry;
    struct cw_block *live = cw_registry_add(registry, CW_MEMORY_DEVICE, BASE - 1, 1);
    for (uint64_t i = 0; i <= CW_FREED_KEPT; i++)
        cw_registry_retire(registry, cw_registry_add(registry, CW_MEMORY_DEVICE, BASE + i, 1));
    assert_null(cw_registry_holding(registry, CW_SPACE_ADDRESS, BASE));
    assert_non_null(cw_registry_holding(registry, CW_SPACE_ADDRESS, BASE + 1));
    assert_ptr_equal(cw_registry_holding(registry, CW_SPACE_ADDRESS, BASE - 1), live);
}

/* One thread's free is still on its way back when another is given the same address. */
static void a_late_free_spares_the_next_owner(void **state)
{
    struct feed *feed = *state;
    struct cw_op late = release(CW_MEMORY_DEVICE, BASE);
    struct cw_effect effect;
    feed_op(feed, allocation(CW_MEMORY_DEVICE, BASE, 100), CW_NO_LANE);
    cw_model_mark_free(&feed->model, &late);
    feed_op(feed, allocation(CW_MEMORY_DEVICE, BASE, 200), CW_NO_LANE);
    late.outcome = CW_ACCEPTED;
    late.lane = CW_NO_LANE;
    cw_model_apply(&feed->model, &late, 0, &(struct cw_observer){feed_found, feed_ended, feed},
                   &effect);
    assert_int_equal(feed->model.totals.live_bytes[CW_ACCOUNT_DEVICE], 200);
    assert_int_equal(feed_op(feed, fill(BASE, 200), CW_NO_LANE), 0);
    assert_int_equal(feed_op(feed, fill(BASE, 201), CW_NO_LANE), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FED_TEST(every_search_finds_what_a_byte_map_does),
        FED_TEST(so_do_the_shortcuts_to_tensors),
        FED_TEST(keys_are_ordered_over_all_64_bits),
        FED_TEST(only_the_latest_freed_blocks_are_kept),
        FED_TEST(a_late_free_spares_the_next_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
