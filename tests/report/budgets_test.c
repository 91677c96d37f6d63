#include "report/offline/budgets.h"
#include "tests/unit.h"

static int64_t limit_of(const char *text)
{
    g_autoptr(json_t) budgets = json_array();
    return cw_budgets_parse(budgets, text, NULL)
               ? (int64_t)cw_number_at(json_array_get(budgets, 0), "limit")
               : -1;
}

static void limits_take_the_usual_units(void **state)
{
    (void)state;
    assert_int_equal(limit_of("leaked=0"), 0);
    assert_int_equal(limit_of("peak-device=2G"), 2LL << 30);
    assert_int_equal(limit_of(" peak-pinned = 1.5 MiB "), 3 << 19);
    assert_int_equal(limit_of("transfer-bytes=2kB"), 2000);
    assert_int_equal(limit_of("device-to-host-count=7"), 7);
}

static void doubtful_limits_are_refused(void **state)
{
    (void)state;
    static const char *const wrong[] = {"leaked",        "leaked=",         "leaked=-1",
                                        "leaked=1.500",  "leaked=1,500",    "leaked=G",
                                        "leaked=1.2.3M", "leaked=2X",       "transfer-count=1K",
                                        "peak=1G",       "sideways-bytes=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        if (limit_of(wrong[i]) != -1)
            fail_msg("accepted %s", wrong[i]);
}

static void a_budget_may_be_met_exactly(void **state)
{
    (void)state;
    g_autoptr(json_t) summary = json_pack("{s{s{si}s{si}}}", "transfers", "host_to_device", "count",
                                          3, "device_to_host", "count", 2);
    g_autoptr(json_t) budgets = json_array();
    assert_true(cw_budgets_parse(budgets, "transfer-count=5,host-to-device-count=2", NULL));
    cw_budgets_check(budgets, summary);
    assert_false(cw_flag_at(json_array_get(budgets, 0), "exceeded"));
    g_autofree char *text = cw_budget_text(json_array_get(budgets, 1));
    assert_string_equal(text, "host-to-device-count is 3, over its budget of 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_take_the_usual_units),
        cmocka_unit_test(doubtful_limits_are_refused),
        cmocka_unit_test(a_budget_may_be_met_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
