#include "tests/unit.h"

#include <string.h>

#include "process/options.h"

static struct cw_options options;
static char error[200];

static bool parse(const char *text)
{
    cw_options_clear(&options);
    *error = '\0';
    return cw_options_parse(&options, text, error, sizeof error);
}

static void defaults_hold_without_any_text(void **state)
{
    (void)state;
    assert_true(parse(NULL));
    assert_true(options.trace && !options.strict && !options.folder);
    assert_int_equal(options.quarantine, 256 << 20);
}

static void settings_read_as_people_type_them(void **state)
{
    (void)state;
    assert_true(parse(" quiet::exit_code=7\r\ntrace=No\tquarantine=2GiB log_file='a b:c'\\'d "));
    assert_true(options.quiet && !options.trace);
    assert_int_equal(options.exit_code, 7);
    assert_int_equal(options.quarantine, UINT64_C(2) << 30);
    assert_string_equal(options.log_file, "a b:c'd");
}

static void the_later_setting_wins(void **state)
{
    (void)state;
    assert_true(parse("folder=a:strict=1:folder=b:strict=0"));
    assert_string_equal(options.folder, "b");
    assert_false(options.strict);
}

static void guard_pages_include_strict(void **state)
{
    (void)state;
    assert_true(parse("guard_start=1"));
    assert_true(options.guard_pages && options.strict);
}

static void a_mistake_is_named_and_the_rest_is_kept(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"quite=1:quiet=1", "no option 'quite'"},
        {"exit_code=256:quiet=1", "0 to 255, not '256'"},
        {"exit_code=-1:quiet=1", "not '-1'"},
        {"strict=maybe:trace=perhaps:quiet=1", "strict needs 0 or 1"},
        {"quarantine=99999999999T:quiet=1", "quarantine needs a size"},
        {"folder:quiet=1", "folder needs a value"},
        {"quiet=1:folder='open", "quote is never closed"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_false(parse(cases[i][0]));
        assert_non_null(strstr(error, cases[i][1]));
        assert_true(options.quiet);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(defaults_hold_without_any_text),
                                       cmocka_unit_test(settings_read_as_people_type_them),
                                       cmocka_unit_test(the_later_setting_wins),
                                       cmocka_unit_test(guard_pages_include_strict),
                                       cmocka_unit_test(a_mistake_is_named_and_the_rest_is_kept)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
