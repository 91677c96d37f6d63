#include "tests/unit.h"

#include <pthread.h>

#include "process/shared_map.h"

enum {
    KEYS = 5000,
    ROUNDS = 200
};

static void keeps_every_key_as_it_grows(void **state)
{
    static struct cw_shared_map map;
    (void)state;
    assert_int_equal(cw_map_get(&map, 1), 0);
    for (uint64_t key = 1; key <= KEYS; key++)
        assert_true(cw_map_put(&map, key << 12, key));
    assert_true(cw_map_put(&map, 1 << 12, 7));
    assert_int_equal(cw_map_count(&map), KEYS);
    for (uint64_t key = 1; key <= KEYS; key++) {
        assert_int_equal(cw_map_get(&map, key << 12), key == 1 ? 7 : key);
        assert_int_equal(cw_map_get(&map, (key << 12) + 1), 0);
    }
    cw_map_clear(&map);
    assert_int_equal(cw_map_count(&map), 0);
    assert_int_equal(cw_map_get(&map, 1 << 12), 0);
}

static struct cw_shared_map changing;
static atomic_bool ended;

static void *fill_and_clear(void *unused)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        cw_map_clear(&changing);
        for (uint64_t key = 1 + round % 2; key <= KEYS; key += 2)
            cw_map_put(&changing, key, ~key);
    }
    ended = true;
    return unused;
}

static void never_gives_a_reader_another_keys_value(void **state)
{
    (void)state;
    pthread_t writer;
    uint64_t wrong = 0;
    assert_int_equal(pthread_create(&writer, NULL, fill_and_clear, NULL), 0);
    for (uint64_t key = 1; !ended; key = key % KEYS + 1) {
        uint64_t value = cw_map_get(&changing, key);
        wrong += value && value != ~key;
    }
    pthread_join(writer, NULL);
    assert_int_equal(wrong, 0);
    assert_int_equal(cw_map_get(&changing, KEYS), ~(uint64_t)KEYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_every_key_as_it_grows),
                                       cmocka_unit_test(never_gives_a_reader_another_keys_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
