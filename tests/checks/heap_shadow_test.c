#include "shim/heap_shadow.h"
#include "tests/unit.h"

/* Both sides of each class's limit, and one that spans several regions. */
static const uint64_t sizes[] = {0,       1,       24,       255,      256,     16383,     16384,
                                 1048575, 1048576, 67108863, 67108864, 5 << 26, 1ULL << 34};

static uint64_t spacing(uint64_t bytes)
{
    return bytes < 24 ? 32 : (bytes + 8 + 15) / 16 * 16;
}

static void finds_each_of_two_neighbours(uint64_t address, uint64_t bytes, uint64_t next_bytes)
{
    struct cw_shadow_block blocks[] = {
        {address, bytes, 0, NULL, NULL},
        {address + spacing(bytes), next_bytes, CW_SHADOW_FREED, NULL, NULL}};
    struct cw_shadow_block found;
    assert_true(cw_shadow_put(&blocks[0]) && cw_shadow_put(&blocks[1]));
    for (const struct cw_shadow_block *block = blocks; block < blocks + 2; block++) {
        uint64_t end = block->address + block->bytes;
        assert_true(cw_shadow_at(block->address, &found));
        assert_int_equal(found.bytes, block->bytes);
        assert_int_equal(found.flags, block->flags);
        assert_false(cw_shadow_at(block->address + 16, &found));
        assert_true(cw_shadow_around(end + 7, 8, &found));
        assert_int_equal(found.address, block->address);
        assert_false(cw_shadow_around(end, 0, &found));
        assert_int_equal(cw_shadow_around(end - 1, 0, &found), block->bytes > 0);
    }
    cw_shadow_remove(&blocks[0]);
    cw_shadow_remove(&blocks[1]);
    assert_false(cw_shadow_around(address, 8, &found));
}

static void neighbours_of_every_size(void **state)
{
    (void)state;
    const uint64_t region_end = UINT64_C(1) << 40;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (size_t j = 0; j < sizeof sizes / sizeof *sizes; j++) {
            finds_each_of_two_neighbours(region_end - 16, sizes[i], sizes[j]);
            finds_each_of_two_neighbours(region_end + 32, sizes[i], sizes[j]);
        }
    }
}

static void addresses_that_no_heap_has(void **state)
{
    (void)state;
    struct cw_shadow_block found;
    assert_false(cw_shadow_around(0, 8, &found));
    assert_false(cw_shadow_around(UINT64_MAX, 8, &found));
    assert_false(cw_shadow_put(&(struct cw_shadow_block){.address = UINT64_C(1) << 60}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(neighbours_of_every_size),
                                       cmocka_unit_test(addresses_that_no_heap_has)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
