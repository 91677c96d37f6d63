#include <math.h>

#include "tests/analyzers/fixture.h"

static const json_t *first_row(struct script *s)
{
    script_finish(s);
    return item_of(s->summary->transfers, "by_site", 0);
}

static struct cw_trace_event enqueued_upload(void)
{
    struct cw_trace_event upload = script_upload(1, 1, 5000);
    upload.async = 1;
    upload.from_kind = CW_SIDE_PINNED;
    return upload;
}

static void assert_untimed(const json_t *row)
{
    assert_int_equal(cw_number_at(row, "count"), 1);
    assert_true(json_is_null(json_object_get(row, "bytes_per_second")));
    assert_true(json_is_null(json_object_get(row, "timed_by")));
}

SCRIPTED(a_blocking_call_gives_a_bandwidth)
{
    script_emit(
        s, (struct cw_trace_event){.type = CW_ON_FILL, .to_kind = CW_SIDE_DEVICE, .bytes = 5000});
    script_emit(s, script_upload(1, 1, 5000));
    const json_t *row = first_row(s);
    assert_string_equal(cw_text_at(row, "timed_by"), "call");
    assert_true(cw_real_at(row, "bytes_per_second") == 5e9);
}

SCRIPTED(enqueue_time_is_no_bandwidth)
{
    script_emit(s, enqueued_upload());
    assert_untimed(first_row(s));
}

SCRIPTED(nor_is_the_time_of_a_plain_copy_within_a_device)
{
    struct cw_trace_event copy = script_upload(1, 1, 5000);
    copy.direction = CW_DEVICE_TO_DEVICE;
    script_emit(s, copy);
    assert_untimed(first_row(s));
}

SCRIPTED(nor_is_a_wait_for_a_kernel)
{
    s->kernels++;
    script_emit(s, script_download(1, 1, 5000));
    assert_untimed(first_row(s));
}

SCRIPTED(nor_is_a_wait_for_an_earlier_copy)
{
    struct cw_trace_event earlier = enqueued_upload();
    earlier.bytes = 1000;
    script_emit(s, earlier);
    script_emit(s, script_download(2, 1, 5000));
    assert_untimed(first_row(s));
}

SCRIPTED(device_times_give_the_bandwidth_of_the_copies_that_have_them)
{
    uint64_t timed = script_emit(s, enqueued_upload());
    script_emit(s, enqueued_upload());
    script_emit(s,
                (struct cw_trace_event){.type = CW_ON_DEVICE_TIME, .of = timed, .duration = 250});
    script_emit(
        s, (struct cw_trace_event){.type = CW_ON_DEVICE_TIME, .of = timed + 65536, .duration = 9});
    const json_t *row = first_row(s);
    assert_string_equal(cw_text_at(row, "timed_by"), "device");
    assert_string_equal(cw_text_at(row, "host_memory"), "pinned");
    assert_int_equal(cw_number_at(row, "bytes"), 10000);
    assert_int_equal(cw_number_at(row, "timed_count"), 1);
    assert_true(cw_real_at(row, "bytes_per_second") == 20e9);
}

SCRIPTED(a_refused_copy_moves_nothing)
{
    struct cw_trace_event refused = script_upload(1, 1, 5000);
    refused.status = 1;
    script_emit(s, refused);
    assert_null(first_row(s));
    assert_int_equal(script_process(s, 0)->totals.calls, 1);
}

SCRIPTED(history_and_lanes_are_bounded_and_lose_no_byte)
{
    const uint64_t copies = 100000;
    for (uint64_t i = 0; i < copies; i++) {
        struct cw_trace_event upload = script_upload(1, 1, 3);
        upload.stream = 256 * (i % 40);
        script_emit(s, upload);
    }
    script_finish(s);
    uint64_t in_history = 0, in_lanes = 0, bars = 0;
    CW_EACH (slot, json_object_get(s->summary->transfers, "history"))
        in_history += cw_number_at(slot, "host_to_device");
    CW_EACH (lane, json_object_get(script_process(s, 0)->lanes, "streams")) {
        bars += size_of(lane, "bars");
        CW_EACH (bar, json_object_get(lane, "bars"))
            in_lanes += (uint64_t)json_integer_value(json_array_get(bar, 3));
    }
    assert_int_equal(in_history, 3 * copies);
    assert_int_equal(in_lanes, 3 * copies);
    assert_in_range(size_of(s->summary->transfers, "history"), 256, 512);
    assert_in_range(bars, 1000, 6000);
}

SCRIPTED(a_sites_spans_are_bounded_and_hold_the_copies_of_their_time)
{
    const uint64_t copies = 100000;
    for (uint64_t i = 0; i < copies; i++) {
        uint64_t copy = script_emit(s, script_upload(1 + i % 2, 1, 3));
        script_emit(s, (struct cw_trace_event){.type = CW_ON_DEVICE_TIME,
                                               .of = copy > 100 ? copy - 40 : 0,
                                               .duration = 7});
    }
    script_finish(s);
    assert_int_equal(size_of(script_process(s, 0)->lanes, "by_site"), 2);
    CW_EACH (row, json_object_get(script_process(s, 0)->lanes, "by_site")) {
        assert_in_range(size_of(row, "spans"), 300, 1025);
        uint64_t counted = 0;
        CW_EACH (span, json_object_get(row, "spans")) {
            double first, last, call_seconds, timed_seconds;
            json_int_t count, bytes, timed_bytes;
            assert_int_equal(json_unpack(span, "[FFIIFIF]", &first, &last, &count, &bytes,
                                         &call_seconds, &timed_bytes, &timed_seconds),
                             0);
            assert_int_equal(count, 1 + llround((last - first) * 1e6) / 2);
            assert_int_equal(bytes, 3 * count);
            if (span_index && span_index + 2 < size_of(row, "spans"))
                assert_int_equal(timed_bytes, bytes);
            counted += (uint64_t)count;
        }
        assert_int_equal(counted, copies / 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocking_call_gives_a_bandwidth),
        cmocka_unit_test(enqueue_time_is_no_bandwidth),
        cmocka_unit_test(nor_is_the_time_of_a_plain_copy_within_a_device),
        cmocka_unit_test(nor_is_a_wait_for_a_kernel),
        cmocka_unit_test(nor_is_a_wait_for_an_earlier_copy),
        cmocka_unit_test(device_times_give_the_bandwidth_of_the_copies_that_have_them),
        cmocka_unit_test(a_refused_copy_moves_nothing),
        cmocka_unit_test(history_and_lanes_are_bounded_and_lose_no_byte),
        cmocka_unit_test(a_sites_spans_are_bounded_and_hold_the_copies_of_their_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
