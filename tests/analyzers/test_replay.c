#include <string.h>

#include "analyzers/render/csv.h"
#include "tests/analyzers/fixture.h"

SCRIPTED(skipped_numbers_are_lost_events)
{
    script_alloc(s, 1, CW_MEMORY_DEVICE, 10);
    s->sequence += 7;
    script_alloc(s, 1, CW_MEMORY_DEVICE, 10);
    script_exit(s, "normal");
    script_finish(s);
    assert_int_equal(script_process(s, 0)->lost_events, 7);
    assert_false(cw_flag_at(script_process(s, 0)->memory, "leaks_judged"));
}

SCRIPTED(numbers_wrap_without_loss)
{
    s->sequence = UINT32_MAX - 3;
    script_emit(s, (struct cw_trace_event){.type = CW_ON_BEGIN});
    for (int i = 0; i < 8; i++)
        script_alloc(s, 1, CW_MEMORY_DEVICE, 10);
    script_finish(s);
    assert_int_equal(script_process(s, 1)->lost_events, 0);
    assert_int_equal(script_process(s, 1)->totals.calls, 8);
}

SCRIPTED(an_event_in_two_channels_counts_once)
{
    script_emit(s, script_upload(1, 1, 50));
    s->sequence--;
    script_emit(s, script_upload(1, 1, 50));
    script_finish(s);
    assert_int_equal(script_process(s, 0)->totals.transfers[CW_HOST_TO_DEVICE].bytes, 50);
}

SCRIPTED(exec_begins_a_new_process)
{
    script_alloc(s, 1, CW_MEMORY_DEVICE, 10);
    script_begin(s, s->pid);
    script_alloc(s, 1, CW_MEMORY_DEVICE, 30);
    script_finish(s);
    assert_int_equal(s->summary->processes->len, 2);
    assert_int_equal(script_process(s, 1)->totals.peak_bytes[CW_ACCOUNT_DEVICE], 30);
    assert_false(script_process(s, 1)->late);
}

SCRIPTED(an_event_without_a_pid_keeps_the_latest)
{
    script_begin(s, 0);
    script_finish(s);
    assert_int_equal(script_process(s, 1)->pid, script_process(s, 0)->pid);
}

SCRIPTED(a_late_session_is_told_of_live_blocks)
{
    script_emit(s, (struct cw_trace_event){
                       .type = CW_ON_ALLOC, .role = CW_ROLE_PART, .block = 1, .bytes = 70});
    script_free(s, 1);
    script_finish(s);
    assert_true(script_process(s, 0)->late);
    assert_int_equal(script_process(s, 0)->totals.calls, 1);
    assert_int_equal(script_process(s, 0)->totals.peak_bytes[CW_ACCOUNT_DEVICE], 70);
    assert_int_equal(script_process(s, 0)->totals.live_bytes[CW_ACCOUNT_DEVICE], 0);
}

SCRIPTED(a_newer_version_stops_the_replay)
{
    struct cw_trace_event begin = {.type = CW_ON_BEGIN, .version = CW_TRACE_VERSION + 1};
    assert_false(cw_replay_event(&s->replay, &begin));
    assert_int_equal(s->replay.newer_version, CW_TRACE_VERSION + 1);
    script_finish(s);
}

static void csv_cells_stay_text(void **state)
{
    (void)state;
    json_auto_t *rows = json_pack("[{ss si} {ss sn} {ss sf}]", "a", "=1+1", "b", -5, "a",
                                  "x,\"y\"\n;@z", "b", "a", " -2", "b", 0.5);
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    cw_csv_write(out, rows, (const char *[]){"a", "b", NULL});
    fclose(out);
    assert_string_equal(text,
                        "a,b\r\n\"'=1+1\",-5\r\n\"x,\"\"y\"\"\\x0a;'@z\",\r\n\" '-2\",0.5\r\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipped_numbers_are_lost_events),
        cmocka_unit_test(numbers_wrap_without_loss),
        cmocka_unit_test(an_event_in_two_channels_counts_once),
        cmocka_unit_test(exec_begins_a_new_process),
        cmocka_unit_test(an_event_without_a_pid_keeps_the_latest),
        cmocka_unit_test(a_late_session_is_told_of_live_blocks),
        cmocka_unit_test(a_newer_version_stops_the_replay),
        cmocka_unit_test(csv_cells_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
