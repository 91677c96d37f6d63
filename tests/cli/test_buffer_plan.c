#include "cli/record/lttng_session.h"
#include "tests/unit.h"

static const uint64_t mebibyte = 1 << 20;

static void a_small_machine_gets_the_largest_packets(void **state)
{
    (void)state;
    struct cw_buffers buffers = cw_plan_buffers(2, 16384 * mebibyte, 1);
    assert_int_equal(buffers.packet_size, mebibyte);
    assert_int_equal(buffers.process_bytes, 18 * mebibyte);
    assert_false(buffers.in_files);
}

static void a_container_uses_files(void **state)
{
    (void)state;
    assert_true(cw_plan_buffers(128, 64 * mebibyte, 1).in_files);
    assert_true(cw_plan_buffers(2, 64 * mebibyte, 1).in_files);
    assert_false(cw_plan_buffers(128, 65536 * mebibyte, 1).in_files);
}

static void ranks_together_leave_most_of_shared_memory_alone(void **state)
{
    (void)state;
    for (unsigned cpus = 1; cpus <= 1024; cpus *= 2) {
        for (uint64_t space = mebibyte; space <= 65536 * mebibyte; space *= 4) {
            for (unsigned ranks = 1; ranks <= 64; ranks *= 8) {
                struct cw_buffers buffers = cw_plan_buffers(cpus, space, ranks);
                assert_true(buffers.shared_memory_limit * ranks <= space / 4);
                assert_true(buffers.in_files ||
                            16 * buffers.process_bytes <= buffers.shared_memory_limit);
                assert_in_range(buffers.packet_size, 64 << 10, mebibyte);
                assert_int_equal(buffers.packet_size & (buffers.packet_size - 1), 0);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_machine_gets_the_largest_packets),
        cmocka_unit_test(a_container_uses_files),
        cmocka_unit_test(ranks_together_leave_most_of_shared_memory_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
