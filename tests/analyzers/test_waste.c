/* The savings' arithmetic, and the cases that a program cannot set up with certainty. */
#include <math.h>

#include "tests/analyzers/fixture.h"

static const json_t *advice(struct script *s, const char *kind)
{
    if (!s->summary) {
        script_exit(s, "normal");
        script_finish(s);
    }
    CW_EACH (item, s->summary->advice) {
        if (cw_text_is(item, "kind", kind))
            return item;
    }
    return NULL;
}

static long long saved_microseconds(const json_t *item)
{
    assert_non_null(item);
    return llround(cw_real_at(item, "saved_seconds") * 1e6);
}

static void hashed(struct script *s, struct cw_trace_event copy, uint64_t hash)
{
    uint64_t number = script_emit(s, copy);
    script_emit(s, (struct cw_trace_event){.type = CW_ON_PAYLOAD, .of = number, .hash = hash});
}

SCRIPTED(pinning_saves_down_to_the_measured_rate)
{
    struct cw_trace_event pinned = script_upload(1, 1, 50000000),
                          pageable = script_upload(2, 1, 50000000);
    pinned.from_kind = CW_SIDE_PINNED;
    pinned.duration = MILLISECOND;
    pageable.async = 1;
    pageable.duration = 4 * pinned.duration;
    script_emit(s, pinned);
    script_emit(s, pageable);
    assert_int_equal(saved_microseconds(advice(s, "pageable-async")), 3000);
}

SCRIPTED(a_wait_for_a_kernel_is_not_saved)
{
    struct cw_trace_event download = script_download(1, 1, 10000000);
    download.async = 1;
    download.duration = (uint64_t)900 * MILLISECOND;
    s->kernels++;
    script_emit(s, download);
    assert_in_range(saved_microseconds(advice(s, "pageable-async")), 1, 1000);
}

SCRIPTED(small_copies_from_many_lines_save_all_calls_but_one)
{
    for (unsigned site = 1; site <= SITES; site++)
        script_emit(s, script_upload(site, site, 1));
    assert_int_equal(saved_microseconds(advice(s, "small-copies")), SITES - 1);
    assert_string_equal(cw_text_at(advice(s, "small-copies"), "where"), "site1 test.py:1");
}

SCRIPTED(polling_is_no_run_of_small_copies)
{
    for (unsigned i = 0; i < 100; i++)
        script_emit(s, script_download(1, 8 + i % 2, 1));
    assert_null(advice(s, "small-copies"));
}

SCRIPTED(churn_saves_all_but_the_first_block)
{
    for (int i = 0; i < 50; i++)
        script_free(s, script_alloc(s, 1, CW_MEMORY_DEVICE, 100));
    assert_int_equal(saved_microseconds(advice(s, "allocation-churn")), 2 * 49);
}

static void upload_twice(struct script *s, uint64_t stream, struct cw_trace_event between)
{
    struct cw_trace_event upload =
        script_upload(2, ADDRESS(script_alloc(s, 1, CW_MEMORY_DEVICE, MIB)), MIB);
    upload.stream = stream;
    script_emit(s, upload);
    between.address = upload.to;
    script_emit(s, between);
    script_emit(s, upload);
}

SCRIPTED(a_running_kernel_may_read_an_upload_on_another_stream)
{
    s->kernels++;
    upload_twice(s, 0x5000, (struct cw_trace_event){.type = CW_ON_WAIT});
    assert_null(advice(s, "overwritten-upload"));

    restart(s, (struct cw_trace_filter){0});
    s->kernels++;
    script_emit(s,
                (struct cw_trace_event){.type = CW_ON_WAIT, .text.call = "cudaDeviceSynchronize"});
    upload_twice(s, 0x5000, (struct cw_trace_event){.type = CW_ON_WAIT});
    assert_int_equal(cw_number_at(advice(s, "overwritten-upload"), "saved_transfer_bytes"), MIB);
}

SCRIPTED(another_process_may_read_an_exported_block)
{
    upload_twice(s, 0, (struct cw_trace_event){.type = CW_ON_USE});
    assert_null(advice(s, "overwritten-upload"));
}

SCRIPTED(a_lost_event_may_have_been_the_use)
{
    script_alloc(s, 3, CW_MEMORY_DEVICE, MIB);
    s->sequence++;
    upload_twice(s, 0, (struct cw_trace_event){.type = CW_ON_WAIT});
    assert_null(advice(s, "overwritten-upload"));
    assert_null(advice(s, "unused-block"));
}

SCRIPTED(a_kernel_after_the_last_call_may_use_a_block)
{
    script_alloc(s, 1, CW_MEMORY_DEVICE, MIB);
    s->kernels++;
    assert_null(advice(s, "unused-block"));
}

SCRIPTED(a_graphs_kernels_may_lie_between_its_nodes)
{
    uint64_t input = ADDRESS(script_alloc(s, 1, CW_MEMORY_DEVICE, MIB));
    struct cw_trace_event upload = script_upload(2, input, MIB);
    script_emit(s, upload);
    upload.role = CW_ROLE_NODE;
    script_emit(s, upload);
    struct cw_trace_event node = {.type = CW_ON_ALLOC,
                                  .role = CW_ROLE_NODE,
                                  .block = 9,
                                  .bytes = MIB,
                                  .kind = CW_MEMORY_POOL};
    script_emit(s, node);
    node.type = CW_ON_FREE;
    script_emit(s, node);
    assert_null(advice(s, "overwritten-upload"));
    assert_null(advice(s, "unused-block"));
}

SCRIPTED(a_kernel_that_did_not_run_proves_no_round_trip)
{
    for (int stand_in = 0; stand_in < 2; stand_in++) {
        restart(s, (struct cw_trace_filter){0});
        s->analysis.stand_in = stand_in;
        script_begin(s, 200);
        hashed(s, script_upload(1, 8, MIB), 42);
        s->kernels++;
        hashed(s, script_download(2, 8, MIB), 42);
        assert_int_equal(!advice(s, "round-trip"), stand_in);
    }
}

SCRIPTED(the_greatest_share_comes_first)
{
    script_alloc(s, 1, CW_MEMORY_DEVICE, MIB);
    uint64_t used = ADDRESS(script_alloc(s, 2, CW_MEMORY_DEVICE, (uint64_t)9 * MIB));
    struct cw_trace_event upload = script_upload(3, used, MIB);
    upload.duration = MILLISECOND;
    hashed(s, upload, 7);
    upload.to += MIB;
    hashed(s, upload, 7);
    assert_int_equal(saved_microseconds(advice(s, "repeated-upload")), 1000);
    assert_int_equal(json_array_size(s->summary->advice), 2);
    assert_ptr_equal(json_array_get(s->summary->advice, 1), advice(s, "unused-block"));
    assert_true(cw_real_at(advice(s, "unused-block"), "share") == 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pinning_saves_down_to_the_measured_rate),
        cmocka_unit_test(a_wait_for_a_kernel_is_not_saved),
        cmocka_unit_test(small_copies_from_many_lines_save_all_calls_but_one),
        cmocka_unit_test(polling_is_no_run_of_small_copies),
        cmocka_unit_test(churn_saves_all_but_the_first_block),
        cmocka_unit_test(a_running_kernel_may_read_an_upload_on_another_stream),
        cmocka_unit_test(another_process_may_read_an_exported_block),
        cmocka_unit_test(a_lost_event_may_have_been_the_use),
        cmocka_unit_test(a_kernel_after_the_last_call_may_use_a_block),
        cmocka_unit_test(a_graphs_kernels_may_lie_between_its_nodes),
        cmocka_unit_test(a_kernel_that_did_not_run_proves_no_round_trip),
        cmocka_unit_test(the_greatest_share_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
