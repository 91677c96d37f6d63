#include <glib.h>

#include "cli/record/relay.h"
#include "tests/unit.h"

static void assert_address(const char *text, const char *host, unsigned control, unsigned data)
{
    struct cw_relay relay;
    assert_true(cw_relay_parse(text, &relay));
    assert_string_equal(relay.host, host);
    assert_int_equal(relay.control_port, control);
    assert_int_equal(relay.data_port, data);
    g_free(relay.host);
}

static void usual_forms_are_read(void **state)
{
    (void)state;
    assert_address("login-1.example", "login-1.example", 5342, 5343);
    assert_address("net://127.0.0.1:7000:7001/", "127.0.0.1", 7000, 7001);
    assert_address("host:7000", "host", 7000, 5343);
    assert_address("[::1]:7000:7001", "::1", 7000, 7001);
}

static void other_text_is_refused(void **state)
{
    (void)state;
    const char *wrong[] = {"",    ":1",  "host:",   "host:0", "host:70000",
                           "a b", "::1", "h:1:2:3", "\xff"};
    struct cw_relay relay;
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(cw_relay_parse(wrong[i], &relay));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_forms_are_read),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
