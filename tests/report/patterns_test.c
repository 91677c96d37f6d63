#include <string.h>

#include "report/filter.h"
#include "tests/unit.h"

static char error[256];

static bool parse(struct cw_patterns *patterns, const char *text)
{
    return cw_patterns_parse(patterns, text, strlen(text), "f.supp", "rule", error, sizeof error);
}

static void patterns_match_as_in_the_sanitizers(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"load", "upload(Image&)", true},
        {"^load", "upload(Image&)", false},
        {"^upload", "upload(Image&)", true},
        {"^upload$", "upload(Image&)", false},
        {"&)$", "upload(Image&)", true},
        {"^up*Image*$", "upload(Image&)", true},
        {"Image*up", "upload(Image&)", false},
        {"^ab*bc$", "abc", false},
        {"a$", "a a", true},
        {"operator[]", "Pool::operator[](int)", true},
        {"^a much longer start", "a", false},
        {"*", "anything", true},
        {"*", "", false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (cw_pattern_matches(cases[i].pattern, cases[i].text) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].text);
}

static void a_path_also_matches_by_its_name(void **state)
{
    (void)state;
    assert_true(cw_pattern_matches_path("^io.cu$", "/src/io.cu"));
    assert_false(cw_pattern_matches_path("^io.cu$", "/src/audio.cu"));
}

static void an_untidy_file_reads_like_a_clean_one(void **state)
{
    (void)state;
    struct cw_patterns patterns;
    assert_true(
        parse(&patterns,
              "\xef\xbb\xbf# note\r\n\r\nVersion: 1\r\n\t leak : ns::f(int, int) \xc2\xa0# why\r"
              "growth:{lambda()#1}"));
    assert_int_equal(patterns.count, 2);
    assert_string_equal(patterns.items[0].name, "leak");
    assert_string_equal(patterns.items[0].text, "ns::f(int, int)");
    assert_int_equal(patterns.items[0].line, 4);
    assert_string_equal(patterns.items[1].text, "{lambda()#1}");
    cw_patterns_clear(&patterns);
}

static void a_wrong_line_gets_its_place_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"leak:a\nupload\n", "f.supp:2: expected rule:pattern"},
        {"ns::upload\n", "f.supp:1: expected rule:pattern"},
        {"\r\n\r\nleak: # none", "f.supp:3: the pattern is empty; * matches everything"},
        {"version:2", "f.supp:1: version 2 needs a newer cuwarden; this one reads version 1"},
    };
    struct cw_patterns patterns;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_false(parse(&patterns, cases[i][0]));
        assert_string_equal(error, cases[i][1]);
    }
    assert_false(cw_patterns_parse(&patterns, "l\0e\0", 4, "f.supp", "rule", error, sizeof error));
    assert_non_null(strstr(error, "UTF-16"));
}

static void severities_are_checked(void **state)
{
    (void)state;
    struct cw_filter filter = {0};
    assert_true(
        cw_filter_set_severities(&filter, " Leak = Warning, growth=off,", error, sizeof error));
    assert_string_equal(filter.severities[CW_RULE_LEAK], "warning");
    assert_string_equal(filter.severities[CW_RULE_GROWTH], "off");
    assert_null(filter.severities[CW_RULE_DOUBLE_FREE]);
    assert_false(cw_filter_set_severities(&filter, "leaks=off", error, sizeof error));
    assert_false(cw_filter_set_severities(&filter, "leak", error, sizeof error));
}

static void invalid_utf8_becomes_replacement_characters(void **state)
{
    (void)state;
    json_t *text = cw_json_text("caf\xc3\xa9 \xff \xed\xa0\x80 \xc3");
    assert_string_equal(json_string_value(text), "caf\u00e9 \ufffd \ufffd\ufffd\ufffd \ufffd");
    json_decref(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_as_in_the_sanitizers),
        cmocka_unit_test(a_path_also_matches_by_its_name),
        cmocka_unit_test(an_untidy_file_reads_like_a_clean_one),
        cmocka_unit_test(a_wrong_line_gets_its_place_and_cause),
        cmocka_unit_test(severities_are_checked),
        cmocka_unit_test(invalid_utf8_becomes_replacement_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
