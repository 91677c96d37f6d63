#include <math.h>
#include <string.h>

#include "analyzers/render/page.h"
#include "tests/analyzers/fixture.h"

static const json_t *memory(const struct script *s)
{
    return script_process(s, 0)->memory;
}

static void assert_holding(const json_t *holding, const char *where, uint64_t bytes,
                           uint64_t blocks)
{
    assert_string_equal(cw_text_at(holding, "where"), where);
    assert_int_equal(cw_number_at(holding, "bytes"), bytes);
    assert_int_equal(cw_number_at(holding, "blocks"), blocks);
}

SCRIPTED(the_peak_names_who_held_it_then)
{
    uint64_t first = script_alloc(s, 1, CW_MEMORY_DEVICE, 100);
    script_alloc(s, 1, CW_MEMORY_DEVICE, 100);
    script_free(s, script_alloc(s, 2, CW_MEMORY_POOL, 500));
    script_free(s, first);
    script_alloc(s, 3, CW_MEMORY_DEVICE, 550);
    script_alloc(s, 4, CW_MEMORY_PINNED, 9000);
    script_alloc(s, 5, CW_MEMORY_MAPPING, 70000);
    script_exit(s, "normal");
    script_finish(s);
    const json_t *device = item_of(memory(s), "usage", 0);
    assert_int_equal(size_of(memory(s), "usage"), 2);
    assert_int_equal(cw_number_at(device, "peak_bytes"), 700);
    assert_int_equal(cw_number_at(device, "final_bytes"), 650);
    assert_true(cw_real_at(device, "peak_seconds") == 3e-6);
    assert_int_equal(size_of(device, "at_peak"), 2);
    assert_holding(item_of(device, "at_peak", 0), "site2 test.py:2", 500, 1);
    assert_holding(item_of(device, "at_peak", 1), "site1 test.py:1", 200, 2);
    assert_int_equal(cw_number_at(memory(s), "leaked_bytes"), 9650);
    assert_int_equal(cw_number_at(memory(s), "leaked_blocks"), 4);
}

SCRIPTED(a_reset_frees_memory_but_hides_no_leak)
{
    uint64_t block = script_alloc(s, 1, CW_MEMORY_DEVICE, 100);
    script_emit(s, (struct cw_trace_event){
                       .type = CW_ON_FREE, .role = CW_ROLE_PART, .block = block, .leaked = 1});
    script_exit(s, "normal");
    script_finish(s);
    assert_int_equal(cw_number_at(item_of(memory(s), "usage", 0), "final_bytes"), 0);
    assert_holding(item_of(memory(s), "leaks", 0), "site1 test.py:1", 100, 1);
}

SCRIPTED(live_blocks_are_no_leaks_without_a_normal_exit)
{
    static const char *const endings[] = {NULL, "abrupt", "forked-exit", "context-lost"};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        restart(s, (struct cw_trace_filter){0});
        script_alloc(s, 1, CW_MEMORY_DEVICE, 100);
        if (endings[i])
            script_exit(s, endings[i]);
        script_finish(s);
        assert_int_equal(size_of(memory(s), "leaks"), 0);
        assert_holding(item_of(memory(s), "still_live", 0), "site1 test.py:1", 100, 1);
    }
}

SCRIPTED(a_span_of_time_has_its_own_peak_and_leaks)
{
    restart(s, (struct cw_trace_filter){.from = 3500, .until = 6500});
    script_alloc(s, 1, CW_MEMORY_DEVICE, 10);
    script_free(s, script_alloc(s, 2, CW_MEMORY_DEVICE, 9000));
    script_alloc(s, 3, CW_MEMORY_DEVICE, 200);
    uint64_t outlasts = script_alloc(s, 4, CW_MEMORY_DEVICE, 300);
    script_emit(s, script_upload(1, 1, 1));
    script_alloc(s, 5, CW_MEMORY_DEVICE, 7000);
    script_free(s, outlasts);
    script_exit(s, "normal");
    script_finish(s);
    const json_t *device = item_of(memory(s), "usage", 0);
    assert_int_equal(cw_number_at(device, "peak_bytes"), 510);
    assert_int_equal(cw_number_at(item_of(device, "history", 0), "bytes"), 10);
    assert_int_equal(cw_number_at(memory(s), "leaked_bytes"), 200);
}

SCRIPTED(a_range_takes_the_ranges_inside_it)
{
    restart(s, (struct cw_trace_filter){.range = "step*"});
    script_emit(s, (struct cw_trace_event){.type = CW_ON_RANGE, .id = 1, .text.name = "step 1"});
    script_emit(s, (struct cw_trace_event){
                       .type = CW_ON_RANGE, .id = 2, .parent = 1, .text.name = "inner"});
    script_emit(s, (struct cw_trace_event){.type = CW_ON_RANGE, .id = 3, .text.name = "load"});
    for (s->range = 0; s->range <= 3; s->range++)
        script_alloc(s, 1, CW_MEMORY_DEVICE, (uint64_t)1 << s->range);
    s->range = 0;
    script_free(s, 2);
    script_exit(s, "normal");
    script_finish(s);
    assert_int_equal(cw_number_at(item_of(memory(s), "usage", 0), "peak_bytes"), 2 + 4);
    assert_int_equal(cw_number_at(memory(s), "leaked_bytes"), 4);
}

enum {
    STEPS = 60000,
    SLOTS = 300
};

struct moment {
    uint64_t total, by_site[SITES + 1];
};

static unsigned site_number(const json_t *usage, const json_t *index)
{
    const char *label =
        json_string_value(item_of(usage, "sites", (size_t)json_integer_value(index)));
    return (unsigned)g_ascii_strtoull(label + sizeof "site" - 1, NULL, 10);
}

/* Step N ends at N microseconds. */
static struct moment *walk_at_random(struct script *s)
{
    struct moment *moments = g_new0(struct moment, STEPS + 1);
    struct {
        uint64_t block, bytes;
        unsigned site;
    } slots[SLOTS] = {0};
    g_autoptr(GRand) dice = g_rand_new_with_seed(5);
    for (int step = 1; step <= STEPS; step++) {
        int i = g_rand_int_range(dice, 0, SLOTS);
        uint64_t change = -slots[i].bytes;
        if (slots[i].block) {
            script_free(s, slots[i].block);
            slots[i].block = 0;
        } else {
            slots[i].site = (unsigned)g_rand_int_range(dice, 1, SITES + 1);
            change = slots[i].bytes = (uint64_t)1 << g_rand_int_range(dice, 0, 24);
            slots[i].block = script_alloc(s, slots[i].site, CW_MEMORY_DEVICE, change);
        }
        moments[step] = moments[step - 1];
        moments[step].total += change;
        moments[step].by_site[slots[i].site] += change;
    }
    return moments;
}

/* The bounds are exactly those of the steps that have no sample. */
static void check_merged(const json_t *merged, const struct moment *moments, size_t first,
                         size_t end)
{
    if (first >= end && end < STEPS)
        assert_null(merged);
    if (first >= end)
        return;
    /* The end of the history repeats its last step. */
    end += cw_number_at(merged, "count") > end - first && end == STEPS;
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t step = first; step < end; step++) {
        low = MIN(low, moments[step].total);
        high = MAX(high, moments[step].total);
    }
    assert_int_equal(cw_number_at(merged, "count"), end - first);
    assert_int_equal(llround(cw_real_at(merged, "from_seconds") * 1e6), first);
    assert_int_equal(cw_number_at(merged, "low_bytes"), low);
    assert_int_equal(cw_number_at(merged, "high_bytes"), high);
}

SCRIPTED(a_long_history_is_small_true_and_keeps_every_peak)
{
    g_autofree struct moment *moments = walk_at_random(s);
    script_finish(s);
    const json_t *usage = item_of(memory(s), "usage", 0);
    assert_in_range(size_of(usage, "history"), 500, 2048);
    size_t last_step = 0;
    uint64_t last_bytes = 0, highest = 0;
    CW_EACH (sample, json_object_get(usage, "history")) {
        size_t step = (size_t)llround(cw_real_at(sample, "seconds") * 1e6);
        uint64_t bytes = cw_number_at(sample, "bytes");
        assert_int_equal(bytes, moments[step].total);
        CW_EACH (site, json_object_get(sample, "sites"))
            assert_int_equal(json_integer_value(item_of(sample, "site_bytes", site_index)),
                             moments[step].by_site[site_number(usage, site)]);
        check_merged(json_object_get(sample, "merged"), moments, sample_index ? last_step + 1 : 0,
                     step);
        for (; last_step < step; last_step++)
            assert_true(moments[last_step].total <= MAX(bytes, last_bytes));
        last_bytes = bytes;
        highest = MAX(highest, bytes);
    }
    assert_int_equal(last_step, STEPS);
    assert_int_equal(cw_number_at(usage, "peak_bytes"), highest);
    const struct moment *peak = &moments[llround(cw_real_at(usage, "peak_seconds") * 1e6)];
    CW_EACH (holding, json_object_get(usage, "at_peak")) {
        assert_int_equal(cw_number_at(holding, "bytes"),
                         peak->by_site[cw_number_at(json_object_get(holding, "site"), "line")]);
        highest -= cw_number_at(holding, "bytes");
    }
    assert_int_equal(highest, 0);
}

SCRIPTED(the_page_of_many_long_processes_stays_under_10_mb)
{
    for (uint64_t pid = 1; pid <= 28; pid++) {
        script_begin(s, pid);
        for (unsigned site = 1; site <= SITES; site++)
            script_alloc(s, site, CW_MEMORY_DEVICE, (uint64_t)1 << 40);
        for (int i = 0; i < 4000; i++)
            script_free(s, script_alloc(s, 1, CW_MEMORY_DEVICE, pid));
    }
    script_finish(s);
    g_autofree char *page = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&page, &size);
    static const struct cw_policy policy;
    cw_page_write(out, &(struct cw_page){&s->request, s->summary, .policy = &policy});
    assert_int_equal(fclose(out), 0);
    assert_in_range(size, 1000000, 10000000);
    /* Of the charts, those of the highest peak are kept, and those of the lowest are not. */
    assert_non_null(strstr(page, "\"peak_bytes\":43980465111068,"));
    assert_null(strstr(page, "\"peak_bytes\":43980465111041,"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_peak_names_who_held_it_then),
        cmocka_unit_test(a_reset_frees_memory_but_hides_no_leak),
        cmocka_unit_test(live_blocks_are_no_leaks_without_a_normal_exit),
        cmocka_unit_test(a_span_of_time_has_its_own_peak_and_leaks),
        cmocka_unit_test(a_range_takes_the_ranges_inside_it),
        cmocka_unit_test(a_long_history_is_small_true_and_keeps_every_peak),
        cmocka_unit_test(the_page_of_many_long_processes_stays_under_10_mb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
